"""Collects moves: the network plays every seat, except where a frozen opponent sits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from bonny_agents.network import sample
from bonny_env import BatchEnv, Policy, actions, observation
from bonny_env.components import MAX_PLAYERS
from bonny_env.policy import Floats, ask
from bonny_train import dice_odds
from bonny_train.config import Config
from bonny_train.network import device_of

SELF_PLAY = -1


@dataclass
class Rollout:
    """Arrays of (moves, games, ...). The last move is not played: it only has a value to bootstrap from."""

    observation: Floats
    action_mask: NDArray[np.bool_]
    #: (seats,): the seat at each place of the observation. The first is the one to act.
    order: NDArray[np.int64]
    #: Whether the network was to act, and not an opponent.
    is_learner: NDArray[np.bool_]
    action: NDArray[np.int64]
    log_probability: Floats
    #: Each seat's chance to win, by seat, as the network last saw it.
    value: Floats
    #: (measures, seats): what the move's throws did to those chances. It has no measures without `dice_odds`.
    luck: Floats
    #: Whether the move ended the game, and if so, each seat's share of the win.
    ended: NDArray[np.bool_]
    outcome: Floats

    @classmethod
    def empty(cls, moves: int, games: int, seats: int, measures: int) -> "Rollout":
        def array(dtype: Any, *shape: int) -> NDArray[Any]:
            return np.zeros((moves + 1, games, *shape), dtype)

        return cls(
            observation=array(np.float32, observation.SIZE),
            action_mask=array(bool, actions.NUM_ACTIONS),
            order=array(np.int64, seats),
            is_learner=array(bool),
            action=array(np.int64),
            log_probability=array(np.float32),
            value=array(np.float32, seats),
            luck=array(np.float32, measures, seats),
            ended=array(bool),
            outcome=array(np.float32, seats),
        )


class Collector:
    """The games in progress. `weights` is the chance of each opponent, where a game has one."""

    def __init__(
        self, config: Config, opponents: Sequence[Policy], weights: Sequence[float], rng: np.random.Generator
    ) -> None:
        self._config, self._opponents, self._weights = config, opponents, weights
        self._batch = BatchEnv(config.games, config.rules, int(rng.integers(2**63)), config.threads, skip_forced=True)
        self._out = self._batch.reset()
        self._rollout = Rollout.empty(
            config.rollout, config.games, config.rules.num_players, dice_odds.MEASURES * config.dice_odds
        )
        seats = np.arange(config.rules.num_players)
        self._in_turn = (seats[:, None] + seats) % len(seats)  # the order, for each seat to act
        self._opponent = np.full(config.games, SELF_PLAY)
        self._learner_seat = np.zeros(config.games, np.int64)
        self._seat_opponents(np.arange(config.games), rng)

    @torch.no_grad()
    def collect(self, network: nn.Module, rng: np.random.Generator) -> Rollout:
        """The next moves. The arrays are overwritten by the next call."""
        rollout, out = self._rollout, self._out
        for move in range(self._config.rollout):
            chosen = self._look(network, move, rng)
            for index, opponent in enumerate(self._opponents):
                rows = np.flatnonzero((self._opponent == index) & ~rollout.is_learner[move])
                if len(rows):
                    chosen[rows] = ask(opponent, out.observation[rows], out.action_mask[rows], rng, self._config.rules)
            if self._config.dice_odds:
                dice_odds.luck_of(self._batch, chosen, rollout.value[move], rollout.luck[move])
            self._batch.step(chosen, out=out)
            rollout.ended[move] = out.terminated | out.truncated
            rollout.outcome[move] = out.rewards > 0
            if out.truncated.any():  # not a loss: the game is worth what its last position is
                movers = rollout.order[move, :, 0]
                last = self._batch.observe(movers, final=True, where=out.truncated)
                order = self._in_turn[movers[out.truncated]]
                rollout.outcome[move, out.truncated] = self._evaluate(network, last, order)[1]
            self._seat_opponents(np.flatnonzero(rollout.ended[move]), rng)
        self._look(network, self._config.rollout, rng)
        return rollout

    def _look(self, network: nn.Module, move: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Store the positions, with the network's move and value wherever it is to act. Returns its moves."""
        rollout, out = self._rollout, self._out
        seen, order, is_learner = rollout.observation[move], rollout.order[move], rollout.is_learner[move]
        seen[:], rollout.action_mask[move], order[:] = out.observation, out.action_mask, self._in_turn[out.to_act]
        is_learner[:] = (self._opponent == SELF_PLAY) | (out.to_act == self._learner_seat)
        shuffled = np.flatnonzero(is_learner & out.action_mask[:, actions.FIRST_BOMB] & self._config.shuffle_rivals)
        places = _shuffle_rivals(seen, order, shuffled, rng)

        rows = np.flatnonzero(is_learner) if self._opponents else slice(None)
        rollout.value[move] = rollout.value[move - 1]  # where an opponent acts
        logits, rollout.value[move, rows] = self._evaluate(network, seen[rows], order[rows])
        rollout.action[move, rows], rollout.log_probability[move, rows] = sample(logits, out.action_mask[rows], rng)
        if np.isnan(rollout.log_probability[move]).any():
            raise FloatingPointError("the network gives NaN")
        chosen: NDArray[np.int64] = rollout.action[move].copy()
        before_bombs = actions.FIRST_BOMB - 1
        chosen[shuffled] = before_bombs + places[np.arange(len(shuffled)), chosen[shuffled] - before_bombs]
        return chosen

    def _evaluate(self, network: nn.Module, floats: Floats, order: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """The action logits, and the chances to win by seat."""
        logits, values = network(torch.from_numpy(floats).to(device_of(network)))
        chances = np.empty(order.shape, np.float32)
        np.put_along_axis(chances, order, values[:, : order.shape[1]].T.softmax(dim=0).T.cpu().numpy(), axis=1)
        return logits.cpu().numpy(), chances

    def _seat_opponents(self, rows: NDArray[np.intp], rng: np.random.Generator) -> None:
        if self._opponents and len(rows):
            drawn = rng.choice(len(self._opponents), len(rows), p=self._weights)
            self._opponent[rows] = np.where(rng.random(len(rows)) < self._config.opponent_share, drawn, SELF_PLAY)
            self._learner_seat[rows] = rng.integers(self._config.rules.num_players, size=len(rows))

    def snapshot(self) -> dict[str, NDArray[Any]]:
        return self._batch.snapshot() | {"opponent": self._opponent, "learner_seat": self._learner_seat}

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._out = self._batch.restore(arrays)
        self._opponent[:], self._learner_seat[:] = arrays["opponent"], arrays["learner_seat"]


def _shuffle_rivals(
    seen: Floats, order: NDArray[np.int64], rows: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.int64]:
    """Reorder the rivals in these rows of the observations and of `order`. Returns the true place of each new one."""
    seats = order.shape[1]
    places = np.tile(np.arange(seats), (len(rows), 1))
    places[:, 1:] = rng.permuted(places[:, 1:], axis=1)
    blocks = seen[:, observation.used_size(0) :].reshape(len(seen), MAX_PLAYERS, -1)
    blocks[rows, :seats], order[rows] = blocks[rows[:, None], places], order[rows[:, None], places]
    return places
