"""Collects moves: the network plays every seat, except where a frozen opponent sits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from bonny_agents.policies.network import sample
from bonny_env import BatchEnv, Policy, actions, observation
from bonny_env.policy import Floats, ask
from bonny_train.algorithms.ppo import dice_odds
from bonny_train.networks.mlp import device_of, from_head
from bonny_train.run.config import PAST, Config, value_heads

SELF_PLAY = -1


@dataclass
class Rollout:
    """Arrays of (moves, games, ...). The last move is not played: it only has a value to bootstrap from."""

    observation: Floats
    action_mask: NDArray[np.bool_]
    to_act: NDArray[np.int64]
    #: Whether the network was to act, and not an opponent.
    is_learner: NDArray[np.bool_]
    action: NDArray[np.int64]
    log_probability: Floats
    #: The value head that judges this game.
    head: NDArray[np.int64]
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
            to_act=array(np.int64),
            is_learner=array(bool),
            action=array(np.int64),
            log_probability=array(np.float32),
            head=array(np.int64),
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
        heads = value_heads(config)
        named = [heads[name] for name in config.opponents if name != PAST]
        # For each opponent, and last, where SELF_PLAY points, for none.
        self._heads = np.array([*named, *[heads.get(PAST, 0)] * (len(opponents) - len(named)), 0])
        self._opponent = np.full(config.games, SELF_PLAY)
        self._learner_seat = np.zeros(config.games, np.int64)
        self._seat_opponents(np.arange(config.games), rng)

    @torch.no_grad()
    def collect(self, network: nn.Module, rng: np.random.Generator) -> Rollout:
        """The next moves. The arrays are overwritten by the next call."""
        rollout, out = self._rollout, self._out
        for move in range(self._config.rollout):
            self._look(network, move, rng)
            for index, opponent in enumerate(self._opponents):
                rows = np.flatnonzero((self._opponent == index) & ~rollout.is_learner[move])
                if len(rows):
                    rollout.action[move, rows] = ask(
                        opponent, out.observation[rows], out.action_mask[rows], rng, self._config.rules
                    )
            if self._config.dice_odds:
                dice_odds.luck_of(self._batch, rollout.action[move], rollout.value[move], rollout.luck[move])
            self._batch.step(rollout.action[move], out=out)
            rollout.ended[move] = out.terminated | out.truncated
            rollout.outcome[move] = out.rewards > 0
            if out.truncated.any():  # not a loss: the game is worth what its last position is
                last = self._batch.observe(rollout.to_act[move], final=True, where=out.truncated)
                rollout.outcome[move, out.truncated] = self._evaluate(network, last, move, out.truncated)[1]
            self._seat_opponents(np.flatnonzero(rollout.ended[move]), rng)
        self._look(network, self._config.rollout, rng)
        return rollout

    def _look(self, network: nn.Module, move: int, rng: np.random.Generator) -> None:
        """Store the positions, with the network's move and value wherever it is to act."""
        rollout, out = self._rollout, self._out
        rollout.observation[move], rollout.action_mask[move], rollout.to_act[move] = out[:3]
        rollout.is_learner[move] = (self._opponent == SELF_PLAY) | (out.to_act == self._learner_seat)
        rollout.head[move] = self._heads[self._opponent]
        rows = np.flatnonzero(rollout.is_learner[move]) if self._opponents else slice(None)
        rollout.value[move] = rollout.value[move - 1]  # where an opponent acts
        logits, rollout.value[move, rows] = self._evaluate(network, out.observation[rows], move, rows)
        rollout.action[move, rows], rollout.log_probability[move, rows] = sample(logits, out.action_mask[rows], rng)
        if np.isnan(rollout.log_probability[move]).any():
            raise FloatingPointError("the network's policy is NaN")

    def _evaluate(self, network: nn.Module, floats: Floats, move: int, rows: Any) -> tuple[Floats, Floats]:
        """Action logits, and chances by seat, for what the movers of these games observe."""
        seats, observers, device = self._config.rules.num_players, self._rollout.to_act[move, rows], device_of(network)
        logits, values = network(torch.from_numpy(floats).to(device))
        head = torch.from_numpy(self._rollout.head[move, rows]).to(device)
        chances = from_head(values, head, seats).T.softmax(dim=0).T.cpu().numpy()
        if np.isnan(chances).any():
            raise FloatingPointError("the network's value is NaN")
        return logits.cpu().numpy(), np.take_along_axis(
            chances, (np.arange(seats) - observers[:, None]) % seats, axis=1
        )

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
