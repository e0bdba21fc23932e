"""A batch of games as one learner meets them: opponents play until it has a choice."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from bonny_env import observation
from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.adapters import options
from bonny_env.batch import BatchEnv, BatchStep
from bonny_env.errors import IllegalActionError
from bonny_env.policy import Floats, Mask, PolicyLike, ask, resolve
from bonny_env.rules import Rules, as_rules
from bonny_env.support import checks

Opponents: TypeAlias = PolicyLike | Sequence[PolicyLike]


class Transition(NamedTuple):
    observation: Floats
    reward: Floats
    terminated: Mask
    truncated: Mask


def single_spaces() -> tuple[spaces.Space[Any], spaces.Space[Any]]:
    return spaces.Box(0, 1, (observation.SIZE,), np.float32), spaces.Discrete(NUM_ACTIONS)


class SingleSeatBatch:
    """The arguments are those of `bonny_env.adapters.gymnasium.BonnyEnv`. A finished game waits for `restart`."""

    def __init__(
        self,
        num_games: int,
        rules: Rules | None = None,
        *,
        opponents: Opponents = "heuristic-v0",
        seat: int | None = None,
        shaping: float = 0.0,
        gamma: float = 1.0,
        illegal_action: str = "raise",
        threads: int | None = None,
        **fields: Any,
    ) -> None:
        self.rules = as_rules(rules, **fields)
        self.batch = BatchEnv(num_games, self.rules, 0, threads, skip_forced=True, autoreset=False)
        self._fixed_seat = None if seat is None else checks.whole_number("seat", seat, 0, self.rules.num_players - 1)
        self._shaping, self._gamma = checks.number("shaping", shaping, 0), checks.number("gamma", gamma, 0, 1)
        self._on_illegal = options.on_illegal(illegal_action)
        self.rng = np.random.default_rng()
        self.seats = np.zeros(num_games, np.int64)
        self._rows = np.arange(num_games)
        self._result = np.zeros(num_games, np.float32)  # the learner's reward, from a game's end until it is paid
        self._potential = np.zeros(num_games, np.float32)
        self._done = np.ones(num_games, bool)
        self._out: BatchStep | None = None
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Opponents) -> None:
        """Games in progress draw from the new pool too."""
        listed: Any = opponents if isinstance(opponents, list | tuple) else [opponents]
        if not listed:
            raise ValueError("opponents must name at least one policy")
        self._pool = [resolve(each, self.rules) for each in listed]
        self._opponent = self.rng.integers(len(self._pool), size=len(self._rows))

    @property
    def out(self) -> BatchStep:
        if self._out is None:
            raise RuntimeError("call reset() first")
        return self._out

    def masks(self) -> Mask:
        """The learner's legal actions. Where the game is over, that is `PASS` alone."""
        masks = self.out.action_mask & ~self._done[:, None]
        masks[:, PASS] |= self._done | (self.out.to_act < 0)
        return masks

    def restart(self, where: Mask | None = None, position: Any = None) -> Floats:
        """Begin new games, and return the observations of all."""
        where = np.ones(len(self._rows), bool) if where is None else where
        count = int(where.sum())
        luck = self.rng.integers(2**63, size=count)
        games = None if position is None else [options.game_at(position, self.rules, 0)] * count
        if games and games[0].is_over:
            raise ValueError("phase: a game cannot start from a position that is over")
        self._out = self.batch.reset(seeds=luck, games=games, where=where, out=self._out)
        self.seats[where] = (
            self.rng.integers(self.rules.num_players, size=count) if self._fixed_seat is None else self._fixed_seat
        )
        self._opponent[where] = self.rng.integers(len(self._pool), size=count)
        self._result[where], self._done[where] = 0, False
        # A game's first step is the only one that the batch does not skip when it is forced.
        forced = where & (self.out.action_mask.sum(axis=1) == 1)
        if forced.any():
            self._move(self.out.action_mask.argmax(axis=1), forced)
        self._let_opponents_play(where)
        seen = self.batch.observe(self.seats)
        self._potential[where] = self._potential_of(seen)[where]
        return seen

    def step(self, actions: ArrayLike, where: Mask | None = None) -> Transition:
        """The learner's moves, and all that follows until its next choice."""
        chosen, masks = np.asarray(actions), self.masks()
        where = np.ones(len(self._rows), bool) if where is None else where
        if chosen.shape != self._rows.shape or chosen.dtype.kind not in "iu":
            raise IllegalActionError(
                f"expected one integer action for each of {len(masks)} games, not {checks.shown(actions)}"
            )
        if (self._done & where).any():
            raise IllegalActionError("the game is over, or an opponent has failed: call reset()")
        illegal = where & ~((chosen >= 0) & (chosen < NUM_ACTIONS) & masks[self._rows, chosen.clip(0, NUM_ACTIONS - 1)])
        if illegal.any() and self._on_illegal == "raise":
            row = int(illegal.argmax())
            raise IllegalActionError(
                f"game {row}: action {chosen[row]} is not legal: "
                f"the legal actions are {np.flatnonzero(masks[row]).tolist()}. "
                'For an agent that ignores masks, pass illegal_action="forfeit" or "default"'
            )
        forfeit = illegal & (self._on_illegal == "forfeit") & (self.out.to_act >= 0)
        self._move(np.where(illegal, masks.argmax(axis=1), chosen.astype(np.int64)), where & ~forfeit)
        self._let_opponents_play(where & ~forfeit)

        seen = self.batch.observe(self.seats)
        terminated, truncated = where & (self.out.terminated | forfeit), where & self.out.truncated
        potential = self._potential_of(seen) * ~terminated
        reward = where * (self._result - forfeit + self._gamma * potential - self._potential)
        self._potential[where] = potential[where]
        self._done |= terminated | truncated
        return Transition(seen, reward.astype(np.float32), terminated, truncated)

    def _let_opponents_play(self, where: Mask) -> None:
        out, actions = self.out, np.zeros(len(self._rows), np.int64)
        self._done |= where  # if an opponent fails, its move and its mask must not fall to the learner
        while (waiting := where & (out.to_act >= 0) & (out.to_act != self.seats)).any():
            for index, opponent in enumerate(self._pool):
                rows = np.flatnonzero(waiting & (self._opponent == index))
                if len(rows):
                    actions[rows] = ask(opponent, out.observation[rows], out.action_mask[rows], self.rng, self.rules)
            self._move(actions, waiting)
        self._done &= ~where

    def _move(self, actions: NDArray[Any], where: Mask) -> None:
        self._result += self.batch.step(actions, where=where, out=self.out).rewards[self._rows, self.seats]

    def _potential_of(self, seen: Floats) -> Floats:
        """The learner's lead over its richest rival, as a share of the target, times `shaping`."""
        if not self._shaping:
            return np.zeros(len(seen), np.float32)
        coins = observation.fields(seen)["seats"]["coins"]
        return np.asarray(self._shaping * (coins[:, 0] - coins[:, 1:].max(axis=1)))
