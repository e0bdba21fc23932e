"""The search's simulations."""

from bonny_agents.policies.bot_moves import heuristic_move
from bonny_env.components import Phase
from bonny_env.engine.blocks import copy_record
from bonny_env.engine.encode import encode
from bonny_env.engine.jit import kernel, wide
from bonny_env.engine.kernels import Array, play
from bonny_env.engine.legal import write_mask
from bonny_env.engine.state import States
from bonny_env.engine.worlds import redeal


@kernel
def try_actions(
    roots: States, rows: Array, seeds: Array, actions: Array, worlds: States, start: int, stop: int
) -> None:
    """Imagine a world for each simulation, and play its first action there."""
    for index in range(start, stop):
        copy_record(worlds[index], roots[rows[index]])
        redeal(worlds[index], worlds[index].to_act, seeds[index])
        play(worlds[index], actions[index], True)


@kernel
def play_on(worlds: States, rows: Array, actions: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        play(worlds[rows[index]], actions[index], True)


@kernel
def look(worlds: States, rows: Array, views: Array, masks: Array, start: int, stop: int) -> None:
    for index in range(start, stop):
        world = worlds[rows[index]]
        encode(world, world.to_act, views[index])
        write_mask(world, masks[index])


@kernel
def play_out(
    worlds: States,
    views: Array,
    masks: Array,
    plans: Array,
    seats: int,
    target_coins: int,
    skulls_card_is_free: bool,
    start: int,
    stop: int,
) -> None:
    """Let the heuristic play every seat to the end. A thread keeps its observation in scratch row `start`."""
    for index in range(start, stop):
        world = worlds[index]
        while world.phase != Phase.OVER:
            encode(world, world.to_act, views[start])
            write_mask(world, masks[start])
            move = heuristic_move(views[start], masks[start], plans, seats, target_coins, skulls_card_is_free)
            play(world, wide(move), True)
