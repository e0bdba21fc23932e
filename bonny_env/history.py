"""What has happened in a game, and how much of it each seat saw."""

import itertools
from collections.abc import Iterable
from typing import Any, NamedTuple

from bonny_env.components import DICE_PER_SEAT, FIRST_CARD_OUTCOME, Card, Face, seat_name
from bonny_env.render import text


class Event(NamedTuple):
    """One action or one chance outcome."""

    #: "action", or the kind of chance: "deal", "roll_off", "throw", "draw" or "theft".
    kind: str
    #: Who acts, throws, draws or steals.
    seat: int
    #: The action's or the outcome's id, or None for a card that the viewer did not see.
    id: int | None
    #: The seat that is robbed in a theft.
    victim: int | None = None
    #: An action in words.
    words: str = ""

    def seen_by(self, seat: int | None) -> "Event":
        """The event as one seat, or with None an onlooker, saw it."""
        is_private = self.kind in ("deal", "draw", "theft")
        knows = seat is not None and seat in (self.seat, self.victim)
        return self._replace(id=None) if is_private and not knows else self

    def __str__(self) -> str:
        who = seat_name(self.seat)
        if self.kind == "action":
            return f"{who}: {self.words}"
        if self.id is not None and self.id < FIRST_CARD_OUTCOME:
            return f"{who} throws a {Face(self.id).word}"
        card = "a card" if self.id is None else Card(self.id - FIRST_CARD_OUTCOME).word
        return f"{who} draws {card}" if self.victim is None else f"{who} steals {card} from {seat_name(self.victim)}"


def narrate(events: Iterable[Event]) -> list[str]:
    """A line for each event, except that dice which fall together share one."""
    lines = []
    for (kind, seat), group in itertools.groupby(events, lambda event: event[:2]):
        if kind in ("throw", "roll_off"):
            faces = [Face(event.id or 0).word for event in group]
            for first in range(0, len(faces), DICE_PER_SEAT):
                verb = "throws" if kind == "throw" else "rolls off with"
                lines.append(f"{seat_name(seat)} {verb} {', '.join(faces[first : first + DICE_PER_SEAT])}")
        else:
            lines += map(str, group)
    return lines


def action_event(view: dict[str, Any], action: int) -> Event:
    return Event("action", view["to_act"], action, words=text.describe(view, action))
