"""A replay as one seat saw it, or with `seat=None` with all hands open."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bonny_env import Game, history
from bonny_env.formats import files
from bonny_env.replay import Replay
from bonny_env.support import checks

MAX_GIF_MOVES = 2000


class Scene(NamedTuple):
    game: Game
    #: The move that led here, in words.
    lines: list[str]
    view: dict[str, Any]
    #: None for each hand that is hidden.
    hands: list[list[str] | None]


def scene(game: Game, events: list[history.Event], seat: int | None) -> Scene:
    lines = history.narrate(events if seat is None else (event.seen_by(seat) for event in events))
    hands = [game.view(each)["hand"] if seat in (None, each) else None for each in range(game.rules.num_players)]
    return Scene(game, lines, game.view(None), hands)


def scenes(replay: Replay, seat: int | None) -> Iterator[Scene]:
    if seat is not None:
        checks.whole_number("seat", seat, 0, replay.rules.num_players - 1)
    return (scene(game, events, seat) for events, game in replay.frames())


def save_gif(replay: Replay, seat: int | None, path: Path) -> None:
    from bonny_env.render import picture

    if len(replay.moves) > MAX_GIF_MOVES:
        raise ValueError(f"a GIF holds at most {MAX_GIF_MOVES:,} moves, and this replay has {len(replay.moves):,}")
    first, *rest = (
        picture.draw(
            each.view, each.hands, replay.rules.target_coins, replay.names, ".  ".join(each.lines) if move else ""
        ).quantize(128)
        for move, each in enumerate(scenes(replay, seat))
    )
    data = io.BytesIO()
    first.save(data, "GIF", save_all=True, append_images=rest, duration=[700] * len(rest) + [4000], loop=0)
    files.write_atomically(path, data.getvalue())
