"""Positions and actions in words. Everything here works from a view, so it cannot show a hidden card."""

from collections import Counter
from collections.abc import Sequence

from bonny_env.actions import MOVES, Kind
from bonny_env.components import seat_name
from bonny_env.history import Event
from bonny_env.support import Json, counted

_PLAIN = {
    Kind.ROLL: "roll",
    Kind.STOP: "stop",
    Kind.ROTATE_NEXT: "rotate the dice to the next seat",
    Kind.ROTATE_PREVIOUS: "rotate the dice to the previous seat",
}
_PASSES = {"bust": "accept the bust", "respond": "allow the attack", "after_roll": "end the turn"}
NOBODY_WINS = "Out of turns: nobody wins"
_ORDINALS = ("first", "second", "third", "fourth")


def describe(view: Json, action: int) -> str:
    """An action in words. No two legal actions of a position have the same words."""
    return action_words(action, view["phase"], view["active"], len(view["coins"]), view["dice"][view["active"]])


def action_words(action: int, phase: str, active: int, seats: int, colours: list[str]) -> str:
    """`colours` are those of the active seat's dice."""
    move = MOVES[action]
    if move.kind == Kind.PASS:
        return _PASSES.get(phase, "pass")
    if move.kind == Kind.REROLL:
        dice = [_die(colours, slot) for slot in move.slots]
        return f"reroll the {listed(dice)} {'die' if len(dice) == 1 else 'dice'}"
    if move.target is None:
        return _PLAIN.get(move.kind, f"play {move.kind.word}")
    target = seat_name((active + move.target) % seats) if move.target < seats else "an empty seat"
    if move.give is not None and move.take is not None:
        return f"swap a {move.give.word} die for a {move.take.word} die of {target}"
    verbs = {Kind.BOMB: "bomb", Kind.STEAL_CARD: "steal a card from", Kind.SWAP_ALL: "swap all dice with"}
    return f"{verbs[move.kind]} {target}"


def in_plain_words(event: Event, seats: int) -> Event:
    """With words for an action whose position is not at hand."""
    if event.kind != "action" or event.id is None:
        return event
    move = MOVES[event.id]
    if move.kind == Kind.REROLL:
        return event._replace(words=f"reroll {counted(len(move.slots), 'die', 'dice')}")
    return event._replace(words=action_words(event.id, "", event.seat, seats, []))


def percent(chance: float) -> str:
    """In whole points. Only what is certain reads 0% or 100%."""
    return "<1%" if 0 < chance <= 0.005 else ">99%" if 0.995 <= chance < 1 else f"{chance:.0%}"


def headline(view: Json) -> str:
    """Where the game stands, in one line."""
    if view["phase"] == "over":
        return NOBODY_WINS if view["winner"] is None else f"{seat_name(view['winner'])} wins"
    active = seat_name(view["active"])
    if view["pending"] is not None and view["phase"] == "respond":
        return f"{active} tries to {describe(view, view['pending'])}; {seat_name(view['to_act'])} is to answer"
    return f"{active}: {view['phase'].replace('_', ' ')}"


def turn_number(view: Json) -> int:
    """From 1. In a game that was cut off, the last that was played."""
    return int(view["turn"]) + (view["phase"] != "over" or view["winner"] is not None)


def table(view: Json, hands: Sequence[list[str] | None], target_coins: int) -> str:
    """The whole table. `hands` has None for each hand that is hidden."""
    lines = [f"Turn {turn_number(view)}. {headline(view)}"]
    for seat, hand in enumerate(hands):
        cards = f"{view['hand_sizes'][seat]} hidden" if hand is None else tally(hand)
        marker = ">" if seat == view["to_act"] else " "
        dice = " ".join(view["dice"][seat])
        lines.append(
            f"{marker} {seat_name(seat)}  {view['coins'][seat]:2}/{target_coins} coins  {dice:23}  cards: {cards}"
        )
    if view["faces"]:
        dice = ", ".join(
            f"{colour} {face}" + (" (reserved)" if view["thrown"] and slot not in view["thrown"] else "")
            for slot, (colour, face) in enumerate(zip(view["dice"][view["active"]], view["faces"], strict=True))
        )
        lines.append(f"  showing: {dice}")
    notes = [f"deck: {view['deck_size']}", f"discards: {tally(view['discard'])}"]
    if view["bombs"]:
        notes.append(f"bombs to aim: {view['bombs']}")
    if view["card_played"]:
        notes.append("allowance spent")
    if view["shielded"]:
        notes.append(f"shielded: {listed([seat_name(seat) for seat in view['shielded']])}")
    return "\n".join([*lines, "  " + "; ".join(notes)])


def tally(cards: list[str]) -> str:
    return ", ".join(card if n == 1 else f"{card} x{n}" for card, n in Counter(cards).items()) or "none"


def _die(colours: list[str], slot: int) -> str:
    colour = colours[slot]
    return colour if colours.count(colour) == 1 else f"{_ORDINALS[colours[:slot].count(colour)]} {colour}"


def listed(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
