"""All that the browser is ever told about a game."""

from typing import Any

from bonny_agents import advice
from bonny_agents.advice import champion
from bonny_app import viewing
from bonny_app.sitting import PERSON, Sitting
from bonny_env import Event, Game, Policy, actions
from bonny_env.render import text
from bonny_env.replay import Replay

Json = dict[str, Any]


def live_frame(sitting: Sitting, events: list[Event], adviser: Policy) -> Json:
    """The table as the person sees it, with the legal moves and a hint if it is the person's move."""
    game, frame = sitting.game, _frame(viewing.scene(sitting.game, events, PERSON), sitting.moves)
    if game.to_act == PERSON:
        action, chance = sitting.hint(adviser)
        risks = advice.bust_risks(game)
        frame["legal"] = [_move(game, each) | {"risk": risks.get(each)} for each in game.legal_actions()]
        frame["hint"] = {"action": action, "chance": chance}
    return frame


def replay_frames(replay: Replay, seat: int | None) -> list[Json]:
    """Each has the champion's latest estimate of who wins: from the seat's own choices, or from everybody's."""
    judge, frames, seats = champion(replay.rules), [], replay.rules.num_players
    chances = [1 / seats] * seats
    for number, scene in enumerate(viewing.scenes(replay, seat)):
        chances = advice.win_chances(judge, scene.game, seat) or chances
        frames.append(_frame(scene, number) | {"chances": [round(chance, 3) for chance in chances]})
    return frames


def _frame(scene: viewing.Scene, number: int) -> Json:
    pending = scene.view["pending"]
    attack = None if pending is None else text.describe(scene.view, pending)
    return {
        "number": number,
        "view": scene.view,
        "hands": scene.hands,
        "log": scene.lines,
        "attack": attack,
        "legal": [],
    }


def _move(game: Game, action: int) -> Json:
    move = actions.MOVES[action]
    words = {
        name: None if (part := getattr(move, name)) is None else part.word for name in ("kind", "card", "give", "take")
    }
    # Only the active seat aims, so a target's distance from the person is its seat.
    return words | {"action": action, "words": game.describe(action), "target": move.target, "slots": move.slots}
