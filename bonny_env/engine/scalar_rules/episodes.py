"""How a game begins and ends as an episode. Every env takes its rewards and its flags from here."""

from bonny_env.compiler import rule
from bonny_env.components import NOBODY, Phase
from bonny_env.engine.record.event_ring import Log, clear_log, note_end
from bonny_env.engine.record.state import State
from bonny_env.engine.scalar_rules.chance import keyed
from bonny_env.engine.scalar_rules.play import draw_chance
from bonny_env.engine.scalar_rules.setup import set_up
from bonny_env.support import Bits


@rule
def episode_seed(batch_seed: int, row: int, episode: int) -> Bits:
    return keyed(keyed(batch_seed, row), episode)


@rule
def start_game(game: State, seed: int, log: Log, is_same_series: bool = False) -> None:
    if is_same_series:
        note_end(log, game)
    else:
        clear_log(log)
    set_up(game, seed)
    draw_chance(game, log)


@rule
def ending(game: State) -> tuple[bool, bool]:
    """Whether the game has terminated, which is by a win, and whether it was truncated at `max_turns`."""
    is_won = game.winner != NOBODY
    return is_won, game.phase == Phase.OVER and not is_won


@rule
def reward(game: State, seat: int) -> float:
    if game.winner == NOBODY:
        return 0.0
    return 1.0 if seat == game.winner else -1.0 / (game.num_players - 1)
