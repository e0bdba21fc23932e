"""One game, stepped from Python."""

from __future__ import annotations

import copy
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from bonny_env import actions
from bonny_env.components import NOBODY, Phase
from bonny_env.engine import Positions, SingleGame, reward, with_rules
from bonny_env.errors import IllegalActionError
from bonny_env.formats import position
from bonny_env.history import Event
from bonny_env.knowledge import CardHistory, Knowledge
from bonny_env.observation import as_floats
from bonny_env.render import text
from bonny_env.render.recorder import EventRecorder, words_for
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Floats, Json, Mask, checks

if TYPE_CHECKING:
    from PIL.Image import Image

_OVER, _ROLL_OFF = Phase.OVER, Phase.ROLL_OFF


class Game:
    """Plays one game from its deal to its end.

    `print(game)` and a notebook show it with all hands open.

    Args:
        rules: By default they are `Rules()`.
        seed: This number from 0 to 2**64 - 1 fixes how all dice and cards fall. None takes a fresh one.
        explicit_chance: If true, the game stops at every throw, draw and theft, and waits for `apply_chance`.
        record: If true, the game keeps its events, for `history` and for replays.
    """

    _recorder: EventRecorder | None
    _start: Json | None

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        explicit_chance: bool = False,
        record: bool = False,
    ) -> None:
        rules = as_rules(rules)
        games = Positions.blank(rules)
        games.seeds[0] = checks.seed_or_fresh(seed)
        self._open(raw := games.records.tobytes(), rules, explicit_chance)
        self._single.set_up()
        if record:
            self._recorder = EventRecorder(raw, rules.num_players, explicit_chance, is_new=True)

    @classmethod
    def from_dict(
        cls, data: Mapping[str, object], seed: int | None = None, *, explicit_chance: bool = False, record: bool = False
    ) -> Game:
        """Take up a position. A seed replaces any that it has, and `ValueError` names a key that is wrong."""
        return cls.from_positions(position.read(data, seed), explicit_chance=explicit_chance, record=record)

    @classmethod
    def from_positions(cls, games: Positions, *, explicit_chance: bool = False, record: bool = False) -> Game:
        """Internal: a copy of the one game in the engine's `Positions`."""
        game, raw = object.__new__(cls), games.records.tobytes()
        game._open(raw, games.rules, explicit_chance)
        if record:
            game._recorder = EventRecorder(raw, games.rules.num_players, explicit_chance)
            game._start = game.to_dict()
        return game

    def to_positions(self) -> Positions:
        """Internal: a copy, as the engine's `Positions`."""
        return Positions(np.frombuffer(bytearray(self._single.raw), self._single.record.dtype), self._rules.num_players)

    @classmethod
    def from_observation(
        cls, observation: ArrayLike, rules: Rules, seed: int | None = None, *, explicit_chance: bool = False
    ) -> Game:
        """Return a determinization: a game that agrees with an observation, with the unseen cards dealt anew.

        The observer is seat 0, and the turn count starts at 0.
        """
        games = Positions.seen_in([as_floats(observation)], as_rules(rules))
        return cls.from_positions(games, explicit_chance=explicit_chance).resample(0, seed)

    # Reading

    @property
    def rules(self) -> Rules:
        """These are the game's `Rules`."""
        return self._rules

    @property
    def to_act(self) -> int | None:
        """This seat must choose. It is None at the end, and while the game waits for chance."""
        return self._single.status.to_act

    @property
    def is_over(self) -> bool:
        """This says whether somebody has won, or the game was truncated."""
        return self._single.status.phase is _OVER

    @property
    def is_chance(self) -> bool:
        """This says whether the game waits for `apply_chance`."""
        return self._single.status.phase > _OVER

    @property
    def is_rolling_off(self) -> bool:
        """Internal: whether it waits for a die that decides who begins."""
        return self._single.status.phase is _ROLL_OFF

    @property
    def is_recorded(self) -> bool:
        return self._recorder is not None

    @property
    def winner(self) -> int | None:
        """This seat has won. It is None until then, and in a truncated game."""
        seat = int(self._single.record["winner"][0])
        return None if seat == NOBODY else seat

    @property
    def rewards(self) -> list[float]:
        """The winner gets 1, and each other seat -1/(n-1). Without a winner, all get 0."""
        return [float(reward(self._single.record[0], seat)) for seat in range(self._rules.num_players)]

    def legal_actions(self) -> list[int]:
        """Return the legal ids in rising order. There are none when no seat is to act."""
        return list(self._single.status.legal)

    def action_mask(self) -> Mask:
        """Return the legal actions as 70 flags."""
        return self._single.status.mask.copy()

    def winning_actions(self) -> list[int]:
        """Return the legal actions that win at once, whatever chance or a rival does."""
        return [] if self.to_act is None else np.flatnonzero(self.to_positions().winning_actions()).tolist()

    def observe(self, seat: int) -> Floats:
        """Return what any seat sees now, as 160 floats."""
        if type(seat) is not int or not 0 <= seat < self._rules.num_players:
            seat = self._seat(seat)
        return self._single.observe(seat)

    def state(self, seat: int | None = None) -> Floats:
        """Return 242 floats: an observation, by default that of the seat to act, and then all hands and the deck."""
        if seat is None:
            seat = self._single.event_context().active if self.to_act is None else self.to_act
        return np.asarray(self.to_positions().states(np.array([self._seat(seat)]))[0])

    def view(self, seat: int | None) -> Json:
        """Return what a seat sees as JSON values: a position with `hand`, `hand_sizes` and `deck_size` for `hands`.

        The seat None is an onlooker, whose `hand` is None.
        """
        return position.hide(position.write(self.to_positions()), None if seat is None else self._seat(seat))

    def to_dict(self) -> Json:
        """Return the position as JSON values, with every hand and the seed."""
        self._refuse_chance("to_dict")
        return position.write(self.to_positions())

    def history(self, seat: int | None, *, since: int = 0) -> list[Event]:
        """Return the events from `since` on, as a seat or with None an onlooker saw them. It needs `record=True`."""
        seat = None if seat is None else self._seat(seat)
        return [event.seen_by(seat) for event in self.events(since=since)]

    def events(self, *, since: int = 0) -> list[Event]:
        """Return the events from index `since` on, with nothing hidden. It needs `record=True`."""
        if self._recorder is None:
            raise ValueError("this game keeps no history: make it with record=True")
        return self._recorder.events()[since:]

    @property
    def start(self) -> Json | None:
        """This is the position at which the events begin, or None if they begin with the deal."""
        return copy.deepcopy(self._start)

    # Words

    def describe(self, action: SupportsIndex) -> str:
        """Return an action in words, such as "bomb player_2" or "reroll the red die"."""
        chosen = checks.whole_number("action", action, 0, actions.NUM_ACTIONS - 1)
        return words_for(chosen, self._single.event_context(), self._rules.num_players)

    def find_action(self, words: str) -> int:
        """Return the legal action to which `describe` gives these words, in any letter case."""
        named = {checks.spelled(self.describe(action)): action for action in self._single.status.legal}
        try:
            return named[checks.spelled(words)]
        except KeyError:
            raise self.refusal(words) from None

    def to_text(self, seat: int | None, *, open_hands: bool = False) -> str:
        """Show the table as a seat sees it. The seat None sees no hand, and `open_hands` shows all of them."""
        return text.table(*self._shown(seat, open_hands))

    def to_image(self, seat: int | None, *, open_hands: bool = False) -> Image:
        """Draw what `to_text` shows, as a Pillow image."""
        from bonny_env.render import picture

        return picture.draw(*self._shown(seat, open_hands))

    def __str__(self) -> str:
        return self.to_text(None, open_hands=True)

    def _repr_png_(self) -> bytes | None:
        return self.to_image(None, open_hands=True)._repr_png_()

    def _shown(self, seat: int | None, open_hands: bool) -> tuple[dict[str, object], list[list[str] | None], int]:
        """What text and pictures are made from."""
        seats = range(self._rules.num_players)
        hands = {each: self.view(each)["hand"] for each in (seats if open_hands else [seat])}
        return self.view(None), [hands.get(each) for each in seats], self._rules.target_coins

    def __repr__(self) -> str:
        view = self.view(None)
        return f"<Game, coins {view['coins']}, {text.headline(view)}>"

    # Moving

    def step(self, action: SupportsIndex) -> None:
        """Play an action. An illegal one raises `IllegalActionError`, which names the legal ones."""
        chosen = action if type(action) is int else as_action(action)
        if chosen not in self._single.status.legal:
            raise self.refusal(action, "; find_action turns words into an id" if isinstance(action, str) else "")
        self._single.act(chosen)
        if self._recorder is not None:
            self._recorder.ids.append(chosen)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """Return what can happen now, as pairs of an id and its probability. There are none unless `is_chance`.

        Dice fall one at a time, from the lowest slot on. The ids 0 to 3 are the members of `Face`, and 4 to 10 are
        those of `Card`.
        """
        return list(self._single.chances().items())

    def possible_outcomes(self) -> list[int]:
        """Internal: the ids among `chance_outcomes`."""
        return list(self._single.chances())

    def apply_chance(self, outcome: SupportsIndex) -> None:
        """Supply one of `chance_outcomes`. Any other raises `IllegalActionError`."""
        chosen = outcome if type(outcome) is int else as_action(outcome)
        possible = self._single.chances()
        if chosen not in possible:
            reason = f"the possible ones are {list(possible)}" if possible else "the game is not waiting for chance"
            raise IllegalActionError(f"outcome {checks.shown(outcome)} cannot happen: {reason}")
        self._single.take_outcome(chosen)
        if self._recorder is not None:
            self._recorder.ids.append(chosen)

    # Copies

    def clone(self) -> Game:
        """Return an exact copy. It has the real hands and the real future, so a fair planner uses `resample`."""
        return self.__copy__()

    def resample(self, seat: int, seed: int | None = None) -> Game:
        """Return a game that `seat` cannot tell from this one, with the unseen cards dealt anew and a new seed.

        With `record=True`, the cards also agree with all that the seat has seen, so a thief still holds what it stole.
        """
        world = self.knowledge(seat).worlds([checks.seed_or_fresh(seed)])
        return self.from_positions(world, explicit_chance=not self._single.draws_chance)

    def knowledge(self, seat: int) -> Knowledge:
        """Internal: what a seat knows of the hidden cards."""
        self._refuse_chance("resample")
        seat = self._seat(seat)
        start, events = self._start and position.hide(self._start, seat), self.history(seat) if self.is_recorded else ()
        return Knowledge(self.to_positions(), seat, CardHistory(events, self._rules, seat, start))

    def __copy__(self) -> Game:
        twin = object.__new__(type(self))
        twin._open(bytes(self._single.raw), self._rules, not self._single.draws_chance)
        twin._recorder, twin._start = self._recorder and self._recorder.copy(), self._start
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Game:
        return self.__copy__()

    def __getstate__(self) -> tuple[object, ...]:
        events = None if self._recorder is None else self.events()
        return bytes(self._single.raw), self._rules, not self._single.draws_chance, events, self._start

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        raw, rules, explicit_chance, events, start = state
        raw = with_rules(raw, rules)
        self._open(raw, rules, explicit_chance)
        if events is not None:
            self._recorder, self._start = EventRecorder(raw, rules.num_players, explicit_chance, events), start

    # Inside

    def _open(self, raw: bytes, rules: Rules, explicit_chance: bool) -> None:
        self._single, self._rules = SingleGame(raw, not explicit_chance), rules
        self._recorder = self._start = None

    def _seat(self, seat: object) -> int:
        return checks.whole_number("seat", seat, 0, self._rules.num_players - 1)

    def _refuse_chance(self, method: str) -> None:
        if self.is_chance:
            raise ValueError(f"{method} is not possible while the game waits for chance: call apply_chance first")

    def refusal(self, action: object, hint: str = "") -> IllegalActionError:
        """Internal: the error for an action that is not legal here."""
        chosen = as_action(action)
        attempt = checks.shown(action if chosen < 0 else chosen)
        if 0 <= chosen < actions.NUM_ACTIONS:
            attempt += f" ({actions.name(chosen)})"
        if self.is_over:
            reason = "the game is over"
        elif self.is_chance:
            reason = "the game waits for apply_chance"
        else:
            reason = "the legal actions are " + ", ".join(
                f"{each} ({self.describe(each)})" for each in self._single.status.legal
            )
        return IllegalActionError(f"action {attempt} is not legal: {reason}{hint}")


def as_action(action: Any) -> int:
    """A Python, NumPy or Torch integer as an int. Anything else is -1, which is never legal."""
    if isinstance(action, bool) or getattr(action, "ndim", 0) > 0:
        return -1
    try:
        return operator.index(action)
    except TypeError:
        return -1
