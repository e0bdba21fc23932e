"""A recorded game stores only the ids that it is given. Its events are worked out, and worded, on demand."""

import functools
from collections.abc import Iterable

from bonny_env.components import Colour, Phase
from bonny_env.encoding.tables import COLOUR_IN_SLOT
from bonny_env.engine import EventContext, SingleGame
from bonny_env.history import Event
from bonny_env.render import text


class EventRecorder:
    """`raw` is the record after `events`, or with `is_new` one that has yet to be set up."""

    def __init__(
        self, raw: bytes, seats: int, explicit_chance: bool, events: Iterable[Event] = (), is_new: bool = False
    ) -> None:
        #: The actions since then, and with explicit chance the outcomes among them.
        self.ids: list[int] = []
        self._raw, self._events, self._is_new = raw, list(events), is_new
        self._seats, self._explicit_chance = seats, explicit_chance

    def events(self) -> list[Event]:
        """The recorder's own list, brought up to date by playing the ids again."""
        if self.ids or self._is_new:
            game, events = SingleGame(self._raw, draws_chance=False), list[Event]()
            if self._is_new:
                game.set_up()
                events += self._draw_chance(game)
            for each in self.ids:
                events.append(self._take(game, game.event_context(), each))
                events += self._draw_chance(game)
            self._raw, self.ids, self._is_new = bytes(game.raw), [], False
            self._events += events
        return self._events

    def copy(self) -> "EventRecorder":
        twin = EventRecorder(self._raw, self._seats, self._explicit_chance, self._events, self._is_new)
        twin.ids = self.ids.copy()
        return twin

    def _draw_chance(self, game: SingleGame) -> Iterable[Event]:
        while game.status.phase > Phase.OVER and not self._explicit_chance:
            now = game.event_context()
            yield self._take(game, now, now.outcome)

    def _take(self, game: SingleGame, now: EventContext, what: int) -> Event:
        (game.act if now.phase < Phase.OVER else game.take_outcome)(what)
        return _event(what, now, self._seats)


def words_for(action: int, now: EventContext, seats: int) -> str:
    colours = [Colour(colour).word for colour in COLOUR_IN_SLOT[now.greens, now.blacks]]
    return text.action_words(action, Phase(now.phase).word, now.active, seats, colours)


@functools.lru_cache(maxsize=2**15)
def _event(what: int, now: EventContext, seats: int) -> Event:
    if now.phase < Phase.OVER:
        return Event("action", now.to_act, what, words=words_for(what, now, seats))
    if now.phase == Phase.THEFT:
        return Event("theft", now.active, what, victim=now.to_act)
    return Event(Phase(now.phase).word, now.to_act, what)
