"""What a move did, as lines for a log: every coin, card and die that moved has one.

It reads views and events as one seat saw them, and so can tell no secret. The tense is the past, whose verbs are
the same for "you".
"""

from collections.abc import Iterator, Sequence

from bonny_env.actions import MOVES, NUM_ATTACKS, Kind, Move
from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, Card, Face, seat_name
from bonny_env.engine import skulls_payout
from bonny_env.history import Event
from bonny_env.render.teaching import TITLES, is_shield
from bonny_env.render.text import NOBODY_WINS, listed
from bonny_env.rules import Rules
from bonny_env.support import Json, counted

_PASSED = {"bust": "took the bust", "respond": "let it happen", "after_roll": "ended the turn"}
_HAD_TO_PASS = {
    "bust": "could not escape the bust",
    "respond": "had no Forbidden card to stop it",
    "after_roll": "had no card that could be played",
}


def of_the_set_up(events: Sequence[Event], view: Json) -> list[str]:
    lines = []
    for seat in range(len(view["coins"])):
        dealt = [event for event in events if event.kind == "deal" and event.seat == seat]
        if dealt:
            cards = counted(len(dealt), "card") if dealt[0].id is None else listed([_card(each) for each in dealt])
            lines.append(f"{seat_name(seat)} drew {cards}.")
    thrown = [event for event in events if event.kind == "roll_off"]
    for first in range(0, len(thrown), DICE_PER_SEAT):
        coins = [event.id for event in thrown[first : first + DICE_PER_SEAT]].count(Face.COIN)
        lines.append(f"In the roll-off, {seat_name(thrown[first].seat)} threw {counted(coins, 'coin')}.")
    if thrown:
        lines.append(f"{seat_name(view['active'])} won the roll-off.")
    return [*lines, *_what_follows(None, view)]


def of_a_move(before: Json, events: Sequence[Event], after: Json, rules: Rules, had_no_choice: bool) -> list[str]:
    """`events` are an action and its chance. Only who sees the mover's hand can know that it `had_no_choice`."""
    action, *chance = events
    assert action.id is not None
    move = MOVES[action.id]
    return [
        f"{seat_name(action.seat)} {_action(before, move, chance, rules, had_no_choice)}.",
        *_coins(before, after),
        *_cards(before, move, chance, after),
        *_dice(before, after),
        *_misses(before, move, chance, after),
        *_lost_draws(before, move, chance, after, rules),
        *_what_follows(before, after),
    ]


def headline(view: Json) -> str:
    """Where the game stands, for whoever looks on."""
    active = seat_name(view["active"])
    match view["phase"]:
        case "over" if view["winner"] is None:
            return NOBODY_WINS
        case "over":
            return f"The treasure goes to {active}!"
        case "bust":
            return f"{view['faces'].count('skull')} skulls: a bust for {active}!"
        case "respond":
            return f"{active} {_attack(view, MOVES[view['pending']])}"
    doing = {"before_roll": "to roll", "keep": "to stop or reroll", "bomb": "to aim a bomb"}
    return f"{active} {doing.get(view['phase'], 'to play a card or end the turn')}"


def unusual_ending(last: Json, forfeit: int | None, truncated: bool) -> str | None:
    """What ended a recorded game, unless a seat reached the target."""
    if forfeit is not None:
        return f"{seat_name(forfeit)} forfeited with an illegal action"
    if truncated:
        return "The limit on steps cut the game off: nobody wins"
    if last["phase"] != "over":
        return "The game was left here, unfinished"
    return NOBODY_WINS if last["winner"] is None else None


def unanswered(invalid_rate: float) -> str:
    """How often a language model's move was the default, and not its own."""
    return f"no legal answer at {invalid_rate:.1%} of its choices"


def _action(before: Json, move: Move, chance: Sequence[Event], rules: Rules, had_no_choice: bool) -> str:
    faces = ", ".join(Face(event.id or 0).word for event in chance if event.kind == "throw")
    match move.kind:
        case Kind.ROLL:
            return f"rolled {faces}"
        case Kind.REROLL:
            return f"rerolled {listed([before['faces'][slot] for slot in move.slots])}, and got {faces}"
        case Kind.STOP:
            return ("could reroll no more, and " * had_no_choice) + f"stopped on {', '.join(before['faces'])}"
        case Kind.PASS:
            return (_HAD_TO_PASS if had_no_choice else _PASSED)[before["phase"]]
        case Kind.FORBIDDEN if is_shield(before, rules):
            return "played Forbidden, and stayed out of the rotation"
        case Kind.FORBIDDEN:
            return "played Forbidden, and blocked it"
        case Kind.COIN | Kind.SKULLS:
            return f"played {TITLES[move.kind.word]}"
    return _attack(before, move)


def _attack(view: Json, move: Move) -> str:
    if move.target is None:
        return f"played Rotate, to pass all dice to the {'next' if move.kind == Kind.ROTATE_NEXT else 'previous'} seat"
    target = seat_name((view["active"] + move.target) % len(view["coins"]))
    if move.card is None:
        return f"threw a bomb at {target}"
    trade = "" if move.give is None or move.take is None else f": a {move.give.word} for a {move.take.word}"
    return f"played {TITLES[move.card.word]} on {target}{trade}"


def _coins(before: Json, after: Json) -> Iterator[str]:
    for seat, (then, now) in enumerate(zip(before["coins"], after["coins"], strict=True)):
        if now != then:
            verb = "gained" if now > then else "lost"
            yield f"{seat_name(seat)} {verb} {counted(abs(now - then), 'coin')}: now {now}."


def _cards(before: Json, move: Move, chance: Sequence[Event], after: Json) -> Iterator[str]:
    if len(after["discard"]) < len(before["discard"]) + (move.card is not None):
        yield "The discards were shuffled into the deck."
    for event in chance:
        if event.kind == "draw":
            yield f"{seat_name(event.seat)} drew {_card(event)}."
        elif event.victim is not None:
            yield f"{seat_name(event.seat)} stole {_card(event)} from {seat_name(event.victim)}."


def _dice(before: Json, after: Json) -> Iterator[str]:
    for seat, (then, now) in enumerate(zip(before["dice"], after["dice"], strict=True)):
        if now != then:
            yield f"New dice for {seat_name(seat)}: {', '.join(now)}."


def _misses(before: Json, move: Move, chance: Sequence[Event], after: Json) -> Iterator[str]:
    """Where something was to move, and nothing did."""
    is_allowed = before["phase"] == "respond" and move.kind == Kind.PASS
    attack = MOVES[before["pending"]] if is_allowed else move
    has_changed = chance or any(before[key] != after[key] for key in ("coins", "dice"))
    if attack.kind < NUM_ATTACKS and after["phase"] != "respond" and not has_changed:
        lacking = {Kind.BOMB: "There was no coin to take.", Kind.STEAL_CARD: "There was no card to take."}
        yield lacking.get(attack.kind, "The dice were alike, so nothing changed.")


def _lost_draws(before: Json, move: Move, chance: Sequence[Event], after: Json, rules: Rules) -> Iterator[str]:
    collects = move.kind == Kind.STOP or (move.kind == Kind.SKULLS and skulls_payout(rules)[1])
    owed = before["faces"].count("card") if collects else int(before["phase"] == "bust" and move.kind == Kind.PASS)
    if rules.has_cards and after["winner"] is None and len(chance) < owed:
        yield "There was no card left to draw."


def _what_follows(before: Json | None, after: Json) -> Iterator[str]:
    if after["phase"] == "bust":
        yield f"That made {after['faces'].count('skull')} skulls: a bust."
    if after["phase"] == "over":
        yield "That was the last turn: nobody won." if after["winner"] is None else f"{seat_name(after['winner'])} won."
    elif before is None or before["turn"] != after["turn"]:
        yield f"Turn {after['turn'] + 1}: {seat_name(after['active'])}"


def _card(event: Event) -> str:
    return "a card" if event.id is None else TITLES[Card(event.id - FIRST_CARD_OUTCOME).word]
