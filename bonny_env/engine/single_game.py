"""One game, moved from Python at the least cost for each call."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bonny_env.actions import FIRST_SWAP_DIE, NUM_ACTIONS, slots_in
from bonny_env.compiler import BYTE, bound, byte, kernel, wide
from bonny_env.components import NUM_FACES, NUM_OUTCOMES, Colour, Phase
from bonny_env.encoding.layout import SIZE
from bonny_env.engine.record.state import STATE, States
from bonny_env.engine.scalar_rules.chance import drawn_outcome, ways_to
from bonny_env.engine.scalar_rules.legal import find_legal
from bonny_env.engine.scalar_rules.play import apply_action, apply_chance, draw_chance
from bonny_env.engine.scalar_rules.setup import set_up
from bonny_env.engine.views.forms import FLOATS, write_view
from bonny_env.support import Array, Floats, Mask

_LOOK, _ACT, _CHANCE, _SET_UP = range(4)


class Status(NamedTuple):
    """What callers ask after every step. Reading it from the record would cost more than the step."""

    phase: Phase
    to_act: int | None
    legal: tuple[int, ...]
    mask: Mask
    #: While a die falls, the probability of each face. Not to be changed, for it is shared.
    faces: dict[int, float] | None


class EventContext(NamedTuple):
    """What it takes to put the next event in words."""

    phase: int
    active: int
    #: While chance is awaited, the seat that throws, draws or is robbed.
    to_act: int
    greens: int
    blacks: int
    #: What the game's seed gives next, if it waits for chance.
    outcome: int


class SingleGame:
    """`record` is an array of one. Without `draws_chance`, the game stops at each chance event."""

    def __init__(self, raw: bytes, draws_chance: bool) -> None:
        self.raw, self.draws_chance = bytearray(raw), draws_chance
        self.record: States = np.frombuffer(self.raw, STATE)
        self._advance, self._observe, self._event_context, self._count_ways = _bound_kernels()
        self.status = _status(*self._advance(self.record, _LOOK, 0, False))

    def set_up(self) -> None:
        self.status = _status(*self._advance(self.record, _SET_UP, 0, self.draws_chance))

    def act(self, action: int) -> None:
        self.status = _status(*self._advance(self.record, _ACT, action, self.draws_chance))

    def take_outcome(self, outcome: int) -> None:
        self.status = _status(*self._advance(self.record, _CHANCE, outcome, False))

    def observe(self, seat: int) -> Floats:
        numbers = np.empty(SIZE, np.float32)
        self._observe(self.record, seat, numbers, FLOATS.marker)
        return numbers

    def event_context(self) -> EventContext:
        return EventContext(*map(int, self._event_context(self.record)))

    def chances(self) -> dict[int, float]:
        """The probability of each outcome that is possible now. Not to be changed, for it is shared."""
        if faces := self.status.faces:
            return faces
        ways = bytearray(NUM_OUTCOMES)
        self._count_ways(self.record, ways)
        return _chances(bytes(ways))


@functools.lru_cache(maxsize=2**16)
def _status(phase: int, to_act: int, legal: int, swaps: int) -> Status:
    faces = None
    if phase > Phase.OVER and legal:
        faces, legal = _chances(int(legal).to_bytes(NUM_FACES, "little")), 0
    ids = slots_in(int(legal) | int(swaps) << FIRST_SWAP_DIE)
    mask = np.zeros(NUM_ACTIONS, bool)
    mask[list(ids)] = True
    return Status(Phase(phase), int(to_act) if phase < Phase.OVER else None, ids, mask, faces)


@functools.lru_cache(maxsize=2**12)
def _chances(ways: bytes) -> dict[int, float]:
    total = sum(ways)
    return {outcome: count / total for outcome, count in enumerate(ways) if count}


@functools.cache
def _bound_kernels() -> tuple[Callable[..., Any], ...]:
    games = np.zeros(1, STATE)
    return (
        bound(_advance, None, games, 0, 0, True),
        bound(_observe, None, games, 0, FLOATS.empty(1)[0], FLOATS.marker),
        bound(_event_context, None, games),
        bound(_count_ways, None, games, bytearray(NUM_OUTCOMES)),
    )


@kernel
def _advance(games: States, job: int, argument: int, draws_chance: bool) -> tuple[int, int, int, int]:
    """Returns the phase, the seat to act and the two words of the legal actions.

    While a die falls, the first of those words has a byte with the sides of each face.
    """
    game = games[0]
    if job == _ACT:
        apply_action(game, byte(argument))
    elif job == _CHANCE:
        apply_chance(game, argument)
    elif job == _SET_UP:
        set_up(game, game.seed)
    if draws_chance:
        draw_chance(game, None)
    else:
        find_legal(game)
    first_word = wide(game.legal[0])
    if game.phase > Phase.OVER:
        for face in range(NUM_FACES):
            first_word |= ways_to(game, face) << BYTE * face
    return game.phase, game.to_act, first_word, game.legal[1]


@kernel
def _observe(games: States, seat: int, numbers: Array, marker: Array) -> None:
    write_view(games[0], byte(seat), numbers, marker)


@kernel
def _event_context(games: States) -> tuple[int, ...]:
    game = games[0]
    greens, blacks = game.dice[game.active, Colour.GREEN], game.dice[game.active, Colour.BLACK]
    outcome = drawn_outcome(game) if game.phase > Phase.OVER else -1
    return game.phase, game.active, game.to_act, greens, blacks, outcome


@kernel
def _count_ways(games: States, ways: bytearray) -> None:
    for outcome in range(NUM_OUTCOMES):
        ways[outcome] = ways_to(games[0], outcome)
