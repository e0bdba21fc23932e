"""One game, stepped from Python."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env import actions
from bonny_env.actions import FIRST_SWAP_DIE, NUM_ACTIONS, slots_in
from bonny_env.components import FIRST_CARD_OUTCOME, NUM_OUTCOMES, SIDES, Phase
from bonny_env.engine import kernels, layout, records
from bonny_env.engine.decode import decode
from bonny_env.engine.dice import colour_in_slot
from bonny_env.engine.jit import bind
from bonny_env.engine.kernels import ACT, CHANCE, LOOK, SET_UP
from bonny_env.engine.state import LOWEST_BIT, NOBODY, STATE, States
from bonny_env.engine.turn import reward
from bonny_env.errors import IllegalActionError
from bonny_env.formats import position
from bonny_env.history import Event, action_event
from bonny_env.render import text
from bonny_env.rules import Rules, as_rules
from bonny_env.support import checks

if TYPE_CHECKING:
    from PIL.Image import Image


class _Status(NamedTuple):
    """What callers ask after every step. Reading it from the record would cost more than the step."""

    phase: Phase
    to_act: int | None
    legal: tuple[int, ...]
    mask: NDArray[np.int8]


@functools.lru_cache(maxsize=2**16)
def _status(phase: int, to_act: int, legal: int, swaps: int) -> _Status:
    ids = slots_in(int(legal) | int(swaps) << FIRST_SWAP_DIE)
    mask = np.zeros(NUM_ACTIONS, np.int8)
    mask[list(ids)] = 1
    return _Status(Phase(phase), int(to_act) if phase < Phase.OVER else None, ids, mask)


@functools.cache
def _bound_kernels() -> tuple[Callable[..., Any], Callable[..., Any]]:
    games = np.zeros(1, STATE)
    return bind(kernels.advance, games, 0, 0, True), bind(kernels.observe_one, games, 0, np.zeros(1, layout.VIEW))


class Game:
    """A game from its deal to its end.

    Args:
        rules: the defaults if left out.
        seed: 0 to 2**64 - 1. It fixes all the game's luck. None takes a fresh one.
        explicit_chance: stop at every throw, draw and theft, and wait for `apply_chance`.
        record: keep the events, for `history` and for replays. Steps are much slower then.
    """

    _status: _Status
    #: The position at which the events begin, if not at the deal.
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
        games = records.blank(rules)
        games["seed"] = checks.seed_or_fresh(seed)
        self._open(games, rules, explicit_chance, [] if record else None)
        self._move(SET_UP, 0)

    @classmethod
    def from_dict(
        cls, data: Mapping[str, Any], seed: int | None = None, *, explicit_chance: bool = False, record: bool = False
    ) -> Game:
        """Take up a position. A seed replaces any stored luck. `ValueError` names a key that is wrong."""
        game = cls._of(*position.read(data, seed), explicit_chance)
        if record:
            game._events, game._start = [], game.to_dict()
        return game

    @classmethod
    def from_observation(
        cls, observation: ArrayLike, rules: Rules, seed: int | None = None, *, explicit_chance: bool = False
    ) -> Game:
        """A world that agrees with an observation: unseen cards are dealt anew, and the luck is new.

        The observer is seat 0, and the turn count starts at 0.
        """
        rules = as_rules(rules)
        return cls._of(decode([observation], rules), rules, explicit_chance).resample(0, seed)

    # Reading

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def to_act(self) -> int | None:
        """The seat that must choose; None at the end and while chance is awaited."""
        return self._status.to_act

    @property
    def is_over(self) -> bool:
        return self._status.phase is _OVER

    @property
    def is_chance(self) -> bool:
        return self._status.phase > _OVER

    @property
    def winner(self) -> int | None:
        """None until somebody wins, and in a truncated game."""
        seat = int(self._games["winner"][0])
        return None if seat == NOBODY else seat

    @property
    def rewards(self) -> list[float]:
        """+1 for the winner and -1/(n-1) for the others; zeros where there is no winner."""
        return [float(reward(self._games[0], seat)) for seat in range(self._rules.num_players)]

    def legal_actions(self) -> list[int]:
        """Ascending ids. Empty when no seat is to act."""
        return list(self._status.legal)

    def action_mask(self) -> NDArray[np.bool_]:
        """The legal actions as 70 flags."""
        return self._status.mask.astype(bool)

    def observe(self, seat: int) -> NDArray[np.float32]:
        """The observation of any seat, at any time."""
        if type(seat) is not int or not 0 <= seat < self._rules.num_players:
            seat = self._seat(seat)
        self._observe(self._games, seat, self._views)
        return self._observation.copy()

    def state(self, seat: int | None = None) -> NDArray[np.float32]:
        """An observation followed by all hands and the deck. By default that of the seat to act."""
        if seat is None:
            seat = int(self._games["active"][0]) if self.to_act is None else self.to_act
        state = np.zeros(layout.STATE_SIZE, np.float32)
        state[: layout.SIZE] = self.observe(seat)
        kernels.reveal(self._games, np.array([seat], np.uint8), state.view(layout.OPEN_VIEW), 0, 1)
        return state

    def view(self, seat: int | None) -> dict[str, Any]:
        """What a seat sees, as JSON values: a position with `hand`, `hand_sizes` and `deck_size` for `hands`.

        None gives an onlooker's view, whose `hand` is None.
        """
        return position.hide(position.write(self._games, self._rules), None if seat is None else self._seat(seat))

    def to_dict(self) -> dict[str, Any]:
        """The position as JSON values, with every hand and the luck to come."""
        self._refuse_chance("to_dict")
        return position.write(self._games, self._rules)

    def history(self, seat: int | None) -> list[Event]:
        """The events so far as a seat, or with None an onlooker, saw them. Needs `record=True`."""
        seat = None if seat is None else self._seat(seat)
        return [event.seen_by(seat) for event in self.events()]

    def events(self) -> list[Event]:
        """The events so far, with nothing hidden. Needs `record=True`."""
        if self._events is None:
            raise ValueError("this game keeps no history: make it with record=True")
        return list(self._events)

    # Words

    def describe(self, action: SupportsIndex) -> str:
        """An action in words, such as "bomb player_2" or "reroll the red die"."""
        return text.describe(self.view(None), checks.whole_number("action", action, 0, NUM_ACTIONS - 1))

    def find_action(self, words: str) -> int:
        """The legal action that `describe` gives these words, in any letter case."""
        named = {self.describe(action): action for action in self._status.legal}
        try:
            return named[" ".join(words.lower().split())]
        except KeyError:
            raise self._illegal(words) from None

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
        if chosen not in self._status.legal:
            raise self._illegal(action, "; find_action turns words into an id" if isinstance(action, str) else "")
        if self._events is None:
            self._status = _status(*self._advance(self._games, ACT, chosen, not self._explicit_chance))
        else:
            self._events.append(action_event(self.view(None), chosen))
            self._move(ACT, chosen)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """What can happen now, as (id, probability), ascending. Empty unless `is_chance`."""
        if not self.is_chance:
            return []
        game = self._games[0]
        if self._status.phase in (Phase.THROW, Phase.ROLL_OFF):
            first, counts = 0, SIDES[colour_in_slot(game, game.active, LOWEST_BIT[game.falling])]
        else:
            pile = game.hands[game.to_act] if self._status.phase == Phase.THEFT else game.deck
            first, counts = FIRST_CARD_OUTCOME, pile.tolist()
        return [(first + index, count / sum(counts)) for index, count in enumerate(counts) if count]

    def apply_chance(self, outcome: SupportsIndex) -> None:
        """Supply one of `chance_outcomes`. Any other raises `IllegalActionError`."""
        possible = [each for each, _ in self.chance_outcomes()]
        if as_action(outcome) not in possible:
            reason = f"the possible ones are {possible}" if possible else "the game is not waiting for chance"
            raise IllegalActionError(f"outcome {checks.shown(outcome)} cannot happen: {reason}")
        self._take_outcome(checks.whole_number("outcome", operator.index(outcome), 0, NUM_OUTCOMES - 1))

    # Copies

    def clone(self) -> Game:
        """An exact copy. It knows the real hands and the real future: a fair planner uses `resample`."""
        return self.__copy__()

    def resample(self, seat: int, seed: int | None = None) -> Game:
        """A game that `seat` cannot tell from this one, with unseen cards dealt anew and new luck."""
        self._refuse_chance("resample")
        games = records.take(self._games, [0])
        kernels.redeal_all(games, self._seat(seat), np.array([checks.seed_or_fresh(seed)], np.uint64))
        return self._of(games, self._rules, self._explicit_chance)

    def __copy__(self) -> Game:
        twin = object.__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Game:
        return self.__copy__()

    def __getstate__(self) -> tuple[Any, ...]:
        return self._games.tobytes(), self._rules, self._explicit_chance, self._events, self._start

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        raw, rules, explicit_chance, events, start = state
        self._open(np.frombuffer(bytearray(raw), STATE), rules, explicit_chance, None if events is None else [*events])
        self._start = start

    # Inside

    @classmethod
    def _of(cls, games: States, rules: Rules, explicit_chance: bool = False) -> Game:
        game = object.__new__(cls)
        game._open(games, rules, explicit_chance, None)
        return game

    def _open(self, games: States, rules: Rules, explicit_chance: bool, events: list[Event] | None) -> None:
        self._games, self._rules, self._explicit_chance, self._events = games, rules, explicit_chance, events
        self._start = None
        self._advance, self._observe = _bound_kernels()
        self._observation = np.empty(layout.SIZE, np.float32)
        self._views = np.frombuffer(self._observation.data, layout.VIEW)
        self._status = _status(*self._advance(games, LOOK, 0, False))

    def _move(self, job: int, argument: int) -> None:
        at_once = self._events is None and not self._explicit_chance
        self._status = _status(*self._advance(self._games, job, argument, at_once))
        while self.is_chance and not self._explicit_chance:
            self._take_outcome(int(kernels.next_outcome(self._games)))

    def _take_outcome(self, outcome: int) -> None:
        if self._events is not None:
            phase, active, seat = self._status.phase, int(self._games["active"][0]), int(self._games["to_act"][0])
            is_theft = phase == Phase.THEFT
            self._events.append(Event(phase.word, active if is_theft else seat, outcome, seat if is_theft else None))
        self._status = _status(*self._advance(self._games, CHANCE, outcome, False))

    def _seat(self, seat: Any) -> int:
        return checks.whole_number("seat", seat, 0, self._rules.num_players - 1)

    def _refuse_chance(self, method: str) -> None:
        if self.is_chance:
            raise ValueError(f"{method} is not possible while the game waits for chance: call apply_chance first")

    def _illegal(self, action: Any, hint: str = "") -> IllegalActionError:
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
                f"{each} ({self.describe(each)})" for each in self._status.legal
            )
        return IllegalActionError(f"action {attempt} is not legal: {reason}{hint}")


_OVER = Phase.OVER


def as_action(action: Any) -> int:
    """A Python, NumPy or Torch integer as an int. Anything else is -1, which is never legal."""
    if isinstance(action, bool) or getattr(action, "ndim", 0) > 0:
        return -1
    try:
        return operator.index(action)
    except TypeError:
        return -1
