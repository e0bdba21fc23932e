"""A replay as one seat saw it, or with `seat=None` with all hands open."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bonny_env import Event, Game, Replay, actions
from bonny_env.components import seat_name
from bonny_env.render import move_log
from bonny_env.support import Json, checks, files

MAX_GIF_MOVES = 2000


class Scene(NamedTuple):
    game: Game
    #: The move that led here, in words.
    lines: list[str]
    view: Json
    #: None for each hand that is hidden.
    hands: list[list[str] | None]


def scene(game: Game, lines: list[str], seat: int | None) -> Scene:
    hands = [game.view(each)["hand"] if seat in (None, each) else None for each in range(game.rules.num_players)]
    return Scene(game, lines, game.view(None), hands)


def told(before: Game | None, events: list[Event], after: Game, seat: int | None) -> list[str]:
    """A move's lines for the log, or with no game before it those of the set-up."""
    seen = events if seat is None else [event.seen_by(seat) for event in events]
    if before is None:
        return move_log.of_the_set_up(seen, after.view(None))
    is_public = seat in (None, before.to_act) or events[0].id != actions.PASS
    had_no_choice = is_public and len(before.legal_actions()) == 1
    return move_log.of_a_move(before.view(None), seen, after.view(None), after.rules, had_no_choice)


def scenes(replay: Replay, seat: int | None) -> Iterator[Scene]:
    if seat is not None:
        checks.whole_number("seat", seat, 0, replay.rules.num_players - 1)
    before = None
    for number, (events, game) in enumerate(replay.frames(), 1):
        lines = told(before, events, game, seat)
        if number == 1:
            rates = enumerate(replay.invalid_rates)
            lines[:0] = [
                f"{seat_name(each)} gave {move_log.unanswered(rate)}." for each, rate in rates if rate is not None
            ]
        if number == len(replay.moves) and (reason := early_end(replay, game)):
            lines.append(f"{reason}.")
        yield scene(game, lines, seat)
        before = game


def early_end(replay: Replay, last: Game) -> str | None:
    return None if last.is_over else move_log.unusual_ending(last.view(None), replay.forfeit, replay.truncated)


def save_gif(replay: Replay, seat: int | None, path: Path) -> None:
    from bonny_env.render import picture

    if len(replay.moves) > MAX_GIF_MOVES:
        raise ValueError(f"a GIF holds at most {MAX_GIF_MOVES:,} moves, and this replay has {len(replay.moves):,}")
    models = sum(rate is not None for rate in replay.invalid_rates)  # the first lines give their rates
    first, *rest = (
        picture.draw(
            each.view,
            each.hands,
            replay.rules.target_coins,
            replay.names,
            " ".join(each.lines[: 2 if move else models]),
        ).quantize(128)
        for move, each in enumerate(scenes(replay, seat))
    )
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=[700] * len(rest) + [4000], loop=0)
    files.write_atomically(path, data.getvalue())
