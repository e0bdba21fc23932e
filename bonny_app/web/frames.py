"""All that the browser is ever told about a game."""

import itertools
from collections.abc import Sequence

from bonny_agents import advice
from bonny_agents.analysis import hint
from bonny_agents.storage.shipped import STRANGERS
from bonny_app import viewing
from bonny_app.human_session import PERSON, HumanSession
from bonny_env import Game, Replay, actions
from bonny_env.components import DICE_PER_SEAT
from bonny_env.render import move_log, teaching, text
from bonny_env.support import Json


def live_frame(session: HumanSession, lines: list[str]) -> Json:
    """The table as the person sees it. At the person's move it has the legal ones, why others are not, and a hint."""
    game, frame = session.game, _frame(viewing.scene(session.game, lines, PERSON), session.moves)
    if game.to_act == PERSON:
        risks = advice.bust_risks(game)
        frame["legal"] = [
            _move(game, action) | {"effect": effect, "risk": risks.get(action)}
            for action, effect in session.offers().items()
        ]
        frame["hint"] = hint(game)._asdict()
        frame["refusals"] = _refusals(game, frame)
    return frame | {"revealed": session.revealed()}


def replay_frames(replay: Replay, seat: int | None) -> list[Json]:
    scenes = list(viewing.scenes(replay, seat))
    frames = [_frame(scene, number) for number, scene in enumerate(scenes)]
    frames[-1]["headline"] = viewing.early_end(replay, scenes[-1].game) or frames[-1]["headline"]
    return frames


def habits_of(names: Sequence[str]) -> list[str | None]:
    """By seat, that of a stranger who was chosen by name. A drawn one's is in the last frame of its game."""
    return [str(STRANGERS[name]) if name in STRANGERS else None for name in names]


def _frame(scene: viewing.Scene, number: int) -> Json:
    pending = scene.view["pending"]
    return {
        "number": number,
        "view": scene.view,
        "hands": scene.hands,
        "log": scene.lines,
        "attack": None if pending is None else text.describe(scene.view, pending),
        "headline": move_log.headline(scene.view),
        "turn": text.turn_number(scene.view),
        "legal": [],
    }


def _move(game: Game, action: int) -> Json:
    move = actions.MOVES[action]
    parts = {
        name: None if (part := getattr(move, name)) is None else part.word for name in ("kind", "card", "give", "take")
    }
    # Only the active seat aims, so a target's distance from the person is its seat.
    return parts | {"words": game.describe(action), "action": action, "target": move.target, "slots": move.slots}


def _refusals(game: Game, frame: Json) -> dict[str, str]:
    """By a card's name, or by the slots of a reroll with commas between them."""
    view, legal = frame["view"], frame["legal"]
    unplayable = set(frame["hands"][PERSON]) - {move["card"] for move in legal}
    refusals = {card: teaching.card_refusal(view, card, game.rules) for card in sorted(unplayable)}
    if view["phase"] == "keep":
        picks = itertools.chain(*(itertools.combinations(range(DICE_PER_SEAT), n + 1) for n in range(DICE_PER_SEAT)))
        allowed = {move["slots"] for move in legal}
        for slots in (each for each in picks if each not in allowed):
            refusals[",".join(map(str, slots))] = teaching.reroll_refusal(view, slots, game.rules)
    return refusals
