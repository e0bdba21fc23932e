"""One game, stepped from Python."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env import actions
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import Phase
from bonny_env.engine import NOBODY, Solo, States, blank, completed, records_seen_in, redealt, reward, states_of, take
from bonny_env.errors import IllegalActionError
from bonny_env.formats import position
from bonny_env.history import Event
from bonny_env.history_resampling import MAX_PASSES, CardHistory
from bonny_env.observation import as_floats
from bonny_env.render import text
from bonny_env.render.diary import Diary, words_for
from bonny_env.rules import Rules, as_rules
from bonny_env.support import checks

if TYPE_CHECKING:
    from PIL.Image import Image

_OVER = Phase.OVER


class Game:
    """A game from its deal to its end.

    Args:
        rules: the defaults if left out.
        seed: 0 to 2**64 - 1. It fixes all the game's luck. None takes a fresh one.
        explicit_chance: stop at every throw, draw and theft, and wait for `apply_chance`.
        record: keep the events, for `history` and for replays.
    """

    _diary: Diary | None
    _start: dict[str, Any] | None

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        explicit_chance: bool = False,
        record: bool = False,
    ) -> None:
        rules = as_rules(rules)
        games = blank(rules)
        games["seed"] = checks.seed_or_fresh(seed)
        self._open(games.tobytes(), rules, explicit_chance)
        self._solo.set_up()
        if record:
            self._diary = Diary(games.tobytes(), rules.num_players, explicit_chance, is_new=True)

    @classmethod
    def from_dict(
        cls, data: Mapping[str, Any], seed: int | None = None, *, explicit_chance: bool = False, record: bool = False
    ) -> Game:
        """Take up a position. A seed replaces any stored luck. `ValueError` names a key that is wrong."""
        games, rules = position.read(data, seed)
        return cls.from_record(games, rules, explicit_chance=explicit_chance, record=record)

    @classmethod
    def from_record(cls, games: States, rules: Rules, *, explicit_chance: bool = False, record: bool = False) -> Game:
        """For Bonny's own modules: a copy of the game in an engine's array of one record, which is not checked."""
        game = object.__new__(cls)
        game._open(games.tobytes(), rules, explicit_chance)
        if record:
            game._diary, game._start = Diary(games.tobytes(), rules.num_players, explicit_chance), game.to_dict()
        return game

    def to_record(self) -> States:
        """For Bonny's own modules: what `from_record` takes."""
        return np.frombuffer(bytearray(self._solo.raw), self._solo.record.dtype)

    @classmethod
    def from_observation(
        cls, observation: ArrayLike, rules: Rules, seed: int | None = None, *, explicit_chance: bool = False
    ) -> Game:
        """A world that agrees with an observation: unseen cards are dealt anew, and the luck is new.

        The observer is seat 0, and the turn count starts at 0.
        """
        rules = as_rules(rules)
        games = records_seen_in([as_floats(observation)], rules)
        return cls.from_record(games, rules, explicit_chance=explicit_chance).resample(0, seed)

    # Reading

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def to_act(self) -> int | None:
        """The seat that must choose; None at the end and while chance is awaited."""
        return self._solo.status.to_act

    @property
    def is_over(self) -> bool:
        return self._solo.status.phase is _OVER

    @property
    def is_chance(self) -> bool:
        return self._solo.status.phase > _OVER

    @property
    def is_recorded(self) -> bool:
        return self._diary is not None

    @property
    def winner(self) -> int | None:
        """None until somebody wins, and in a truncated game."""
        seat = int(self._solo.record["winner"][0])
        return None if seat == NOBODY else seat

    @property
    def rewards(self) -> list[float]:
        """+1 for the winner and -1/(n-1) for the others; zeros where there is no winner."""
        return [float(reward(self._solo.record[0], seat)) for seat in range(self._rules.num_players)]

    def legal_actions(self) -> list[int]:
        """Ascending ids. Empty when no seat is to act."""
        return list(self._solo.status.legal)

    def action_mask(self) -> NDArray[np.bool_]:
        """The legal actions as 70 flags."""
        return self._solo.status.mask.copy()

    def observe(self, seat: int) -> NDArray[np.float32]:
        """The observation of any seat, at any time."""
        if type(seat) is not int or not 0 <= seat < self._rules.num_players:
            seat = self._seat(seat)
        return self._solo.observe(seat)

    def state(self, seat: int | None = None) -> NDArray[np.float32]:
        """An observation followed by all hands and the deck. By default that of the seat to act."""
        if seat is None:
            seat = self._solo.glance().active if self.to_act is None else self.to_act
        return np.asarray(states_of(self._solo.record, np.array([self._seat(seat)]))[0])

    def view(self, seat: int | None) -> dict[str, Any]:
        """What a seat sees, as JSON values: a position with `hand`, `hand_sizes` and `deck_size` for `hands`.

        None gives an onlooker's view, whose `hand` is None.
        """
        return position.hide(position.write(self._solo.record, self._rules), None if seat is None else self._seat(seat))

    def to_dict(self) -> dict[str, Any]:
        """The position as JSON values, with every hand and the luck to come."""
        self._refuse_chance("to_dict")
        return position.write(self._solo.record, self._rules)

    def history(self, seat: int | None, *, since: int = 0) -> list[Event]:
        """The events so far as a seat, or with None an onlooker, saw them. Needs `record=True`."""
        seat = None if seat is None else self._seat(seat)
        return [event.seen_by(seat) for event in self.events(since=since)]

    def events(self, *, since: int = 0) -> list[Event]:
        """The events so far, with nothing hidden, from the index `since` on. Needs `record=True`."""
        if self._diary is None:
            raise ValueError("this game keeps no history: make it with record=True")
        return self._diary.events()[since:]

    @property
    def start(self) -> dict[str, Any] | None:
        """The position at which the events begin, or None if that is the deal."""
        return copy.deepcopy(self._start)

    # Words

    def describe(self, action: SupportsIndex) -> str:
        """An action in words, such as "bomb player_2" or "reroll the red die"."""
        chosen = checks.whole_number("action", action, 0, NUM_ACTIONS - 1)
        return words_for(chosen, self._solo.glance(), self._rules.num_players)

    def find_action(self, words: str) -> int:
        """The legal action that `describe` gives these words, in any letter case."""
        named = {checks.spelled(self.describe(action)): action for action in self._solo.status.legal}
        try:
            return named[checks.spelled(words)]
        except KeyError:
            raise self.refusal(words) from None

    def to_text(self, seat: int | None, *, open_hands: bool = False) -> str:
        """The table as a seat sees it, or with None an onlooker, who sees no hand. `open_hands` shows all."""
        return text.table(*self._shown(seat, open_hands))

    def to_image(self, seat: int | None, *, open_hands: bool = False) -> Image:
        """The same as a Pillow image."""
        from bonny_env.render import picture

        return picture.draw(*self._shown(seat, open_hands))

    def __str__(self) -> str:
        return self.to_text(None, open_hands=True)

    def _repr_png_(self) -> bytes | None:
        return self.to_image(None, open_hands=True)._repr_png_()

    def _shown(self, seat: int | None, open_hands: bool) -> tuple[dict[str, Any], list[list[str] | None], int]:
        """What text and pictures are made from."""
        seats = range(self._rules.num_players)
        hands = {each: self.view(each)["hand"] for each in (seats if open_hands else [seat])}
        return self.view(None), [hands.get(each) for each in seats], self._rules.target_coins

    def __repr__(self) -> str:
        view = self.view(None)
        return f"<Game, coins {view['coins']}, {text.headline(view)}>"

    # Moving

    def step(self, action: SupportsIndex) -> None:
        """Play an action. `IllegalActionError` names the legal ones, and leaves the game as it was."""
        chosen = action if type(action) is int else as_action(action)
        if chosen not in self._solo.status.legal:
            raise self.refusal(action, "; find_action turns words into an id" if isinstance(action, str) else "")
        self._solo.act(chosen)
        if self._diary is not None:
            self._diary.ids.append(chosen)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """What can happen now, as (id, probability), ascending. Empty unless `is_chance`."""
        return list(self._solo.chances().items())

    def apply_chance(self, outcome: SupportsIndex) -> None:
        """Supply one of `chance_outcomes`. Any other raises `IllegalActionError`."""
        chosen, possible = outcome if type(outcome) is int else as_action(outcome), self._solo.chances()
        if chosen not in possible:
            reason = f"the possible ones are {list(possible)}" if possible else "the game is not waiting for chance"
            raise IllegalActionError(f"outcome {checks.shown(outcome)} cannot happen: {reason}")
        self._solo.take_outcome(chosen)
        if self._diary is not None:
            self._diary.ids.append(chosen)

    # Copies

    def clone(self) -> Game:
        """An exact copy. It knows the real hands and the real future: a fair planner uses `resample`."""
        return self.__copy__()

    def resample(self, seat: int, seed: int | None = None) -> Game:
        """A game that `seat` cannot tell from this one, with unseen cards dealt anew and new luck.

        With `record=True`, the cards also agree with all that the seat has seen so far.
        """
        world = self.worlds(seat, [checks.seed_or_fresh(seed)])
        return self.from_record(world, self._rules, explicit_chance=not self._solo.with_luck)

    def worlds(self, seat: int, seeds: ArrayLike) -> States:
        """For Bonny's own modules: the records of many such games, one for each seed."""
        keys = np.asarray(seeds, np.uint64)
        return self.world_sampler(seat, int(keys[0]), len(keys))(keys)

    def world_sampler(self, seat: int, seed: int, count: int = MAX_PASSES) -> Callable[[ArrayLike], States]:
        """`worlds` for several calls, which share the work on the history. Each has about `count` seeds, or more."""
        self._refuse_chance("resample")
        seat, record = self._seat(seat), self.to_record()
        past = self.card_history(seat)
        passes = past.passes(count, np.random.default_rng([seed, 1])) if past.adds_to_the_view() else None

        def worlds(seeds: ArrayLike) -> States:
            keys = np.asarray(seeds, np.uint64)
            games = redealt(take(record, np.zeros(len(keys), int)), seat, keys)
            if passes is None:
                return games
            games["hands"][:, : self._rules.num_players] = past.sample_hands(
                passes, len(keys), np.random.default_rng(keys[0])
            )
            return completed(games)

        return worlds

    def card_history(self, seat: int) -> CardHistory:
        """For Bonny's own modules: how the seat saw the cards move. Without `record=True` it is empty."""
        start = self._start and position.hide(self._start, seat)
        return CardHistory(self.history(seat) if self.is_recorded else (), self._rules, seat, start)

    def __copy__(self) -> Game:
        twin = object.__new__(type(self))
        twin._open(bytes(self._solo.raw), self._rules, not self._solo.with_luck)
        twin._diary, twin._start = self._diary and self._diary.copy(), self._start
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Game:
        return self.__copy__()

    def __getstate__(self) -> tuple[Any, ...]:
        events = None if self._diary is None else self.events()
        return bytes(self._solo.raw), self._rules, not self._solo.with_luck, events, self._start

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        raw, rules, explicit_chance, events, start = state
        self._open(raw, rules, explicit_chance)
        if events is not None:
            self._diary, self._start = Diary(raw, rules.num_players, explicit_chance, events), start

    # Inside

    def _open(self, raw: bytes, rules: Rules, explicit_chance: bool) -> None:
        self._solo, self._rules = Solo(raw, not explicit_chance), rules
        self._diary = self._start = None

    def _seat(self, seat: Any) -> int:
        return checks.whole_number("seat", seat, 0, self._rules.num_players - 1)

    def _refuse_chance(self, method: str) -> None:
        if self.is_chance:
            raise ValueError(f"{method} is not possible while the game waits for chance: call apply_chance first")

    def refusal(self, action: Any, hint: str = "") -> IllegalActionError:
        """The error for an action that is not legal here."""
        chosen = as_action(action)
        attempt = checks.shown(action if chosen < 0 else chosen)
        if 0 <= chosen < NUM_ACTIONS:
            attempt += f" ({actions.name(chosen)})"
        if self.is_over:
            reason = "the game is over"
        elif self.is_chance:
            reason = "the game waits for apply_chance"
        else:
            reason = "the legal actions are " + ", ".join(
                f"{each} ({self.describe(each)})" for each in self._solo.status.legal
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
