"""Splits a rollout into minibatches."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bonny_env import observation
from bonny_env.support import Array
from bonny_train.algorithms.ppo.collector import DeviceOps, Samples
from bonny_train.algorithms.rollout import NONE, RolloutBuffer
from bonny_train.algorithms.targets import Targets
from bonny_train.networks.recurrent import Sequences
from bonny_train.run.settings.config import Config

#: A decision is drawn as if its advantage were this many times the mean one larger, so that none is left out.
FLOOR = 0.25
#: The byte of a compact observation that has this.
_NUM_PLAYERS = int(observation.fields(np.arange(observation.COMPACT_SIZE, dtype=np.uint8))["num_players"])


class Minibatch(NamedTuple):
    """A loss learns from this. Each tensor has a row for each of B decisions, and lies on the network's device.

    In the mover's order, the seat that decided comes first, and the others follow in order of play.
    """

    #: The seat saw these (B, 160) floats. With `vary`, the 44 `rule_features` follow.
    observation: Tensor
    #: These (B, 70) bools mark the legal actions.
    action_mask: Tensor
    #: This action was played.
    action: Tensor
    #: The action had this log-probability when it was played.
    log_probability: Tensor
    #: The mover's chance to win rose by so much, normalised over the rollout.
    advantage: Tensor
    #: These (B, players) targets are each seat's chance to win, in the mover's order.
    value_target: Tensor
    #: Each row has this share of the minibatch. Take means as `values @ weight`, since with `learn_share` the rows do
    #: not count alike.
    weight: Tensor
    #: This is the run's `Config`.
    config: Config
    #: This share of the run is done.
    done: float
    #: With `keep_hands`, these (B, 5, 7) floats count each seat's cards, in the mover's order. No policy gets them.
    hands: Tensor | None
    #: With `vary`, this is the size of each row's table. The values then have the columns of the largest table, so in a
    #: value loss of your own, mask the absent seats before the softmax.
    num_players: Tensor | None
    #: With `opponent_values`, this is the index of the row's value head. Self-play comes first, if the run has any.
    head: Tensor
    #: Internal: for a recurrent network, its other inputs. The rows then lie as in Torch's `PackedSequence`.
    memory: Sequences | None
    #: For Bonny's own networks, this is the last hidden layer, with its gradient. For yours it is None.
    features: Tensor | None = None
    #: With `habit_weight`, these (B, 4, 38) floats are the rivals' habits, as `SelfPlayEnv.habits` gives them.
    habits: Tensor | None = None

    @property
    def entropy_weight(self) -> float:
        """The schedule from `entropy` to `final_entropy` stands here."""
        return self.config.schedules(self.done)[1]


@dataclass
class Rollout:
    """All that an update learns from."""

    buffer: RolloutBuffer
    samples: Samples
    #: Each decision's value head.
    heads: Tensor
    targets: Targets
    ops: DeviceOps
    #: These two are only passed on to the loss.
    config: Config
    done: float
    #: Whether a minibatch must hold each seat's decisions in their order.
    through_time: bool = False

    @functools.cached_property
    def _advantage(self) -> Tensor:
        advantage = self.targets.advantage
        return (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)

    def minibatches(self, count: int, epochs: int, learn_share: float, rng: np.random.Generator) -> Iterator[Minibatch]:
        """`count` of them for each epoch."""
        for _ in range(epochs):
            if self.through_time:
                yield from self._chains(count, rng)
            else:
                yield from self._shuffled(count, learn_share, rng)

    def _shuffled(self, count: int, share: float, rng: np.random.Generator) -> Iterator[Minibatch]:
        drawn, weights = _drawn(self._advantage, share, count, rng)
        order = self.ops.sent(rng.permutation(len(drawn)))
        for picked, weight in zip(drawn[order].tensor_split(count), weights[order].tensor_split(count), strict=True):
            yield self._minibatch(picked, weight / len(weight), [len(picked)])

    def _chains(self, count: int, rng: np.random.Generator) -> Iterator[Minibatch]:
        """A recurrent network learns through time, along each seat's decisions in one series.

        A minibatch is a run of such chains, in a random order. A chain that it cuts begins from its stored state.
        """
        chains = _chain_of_each_decision(self.buffer)[self.targets.rows.cpu().numpy()]
        shuffled = rng.permutation(chains.max() + 1)[chains]
        for part in np.array_split(np.argsort(shuffled, kind="stable"), count):
            picked, batch_sizes = _packed(part, shuffled[part])
            weight = self._advantage.new_full([len(picked)], 1 / len(picked))
            yield self._minibatch(self.ops.sent(picked), weight, batch_sizes)

    def _sequences(self, rows: Tensor, batch_sizes: list[int]) -> Sequences | None:
        if (memory := self.samples.memory) is None:
            return None
        firsts = rows[: batch_sizes[0]]
        return Sequences(
            memory.events.at(rows.cpu().numpy()), memory.state[firsts], memory.is_first[firsts], batch_sizes
        )

    def _minibatch(self, picked: Tensor, weight: Tensor, batch_sizes: list[int]) -> Minibatch:
        """`picked` are indices into the targets."""
        samples, rows = self.samples, self.targets.rows[picked]
        compact = samples.observation.index_select(0, rows)
        context = None if samples.context is None else samples.context.index_select(0, rows)
        return Minibatch(
            observation=self.ops.floats(compact, context),
            action_mask=samples.action_mask.index_select(0, rows),
            action=samples.action.index_select(0, rows),
            log_probability=samples.log_probability.index_select(0, rows),
            advantage=self._advantage.index_select(0, picked),
            value_target=self.targets.value.index_select(0, picked),
            weight=weight,
            config=self.config,
            done=self.done,
            hands=None if samples.hands is None else samples.hands.index_select(0, rows).float(),
            num_players=compact[:, _NUM_PLAYERS].long() if self.ops.is_mixed else None,
            head=self.heads.index_select(0, rows),
            memory=self._sequences(rows, batch_sizes),
            habits=None if samples.habits is None else samples.habits.index_select(0, rows).float(),
        )


def _drawn(advantage: Tensor, share: float, least: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
    """A share of the decisions, in proportion to their advantages' size, with the weights that make up for that."""
    if share == 1:
        return torch.arange(len(advantage), device=advantage.device), torch.ones_like(advantage)
    size = advantage.abs()
    size += FLOOR * size.mean() + 1e-12
    size /= size.mean()
    count = max(least, round(share * len(size)))
    points = (torch.arange(count, device=size.device) + rng.random()) * (len(size) / count)  # systematic sampling
    drawn = torch.searchsorted(size.cumsum(dim=0), points).clamp_(max=len(size) - 1)
    return drawn, 1 / size[drawn]


def _chain_of_each_decision(buffer: RolloutBuffer) -> Array:
    """A number for each seat of each series. Only the last decisions of a chain can be without a target."""
    chains, games, is_decision = buffer.seat, buffer.decision.shape[1], buffer.decision != NONE
    episodes = (buffer.series_ended.cumsum(axis=0) - buffer.series_ended) * games + np.arange(games)
    chains[buffer.decision[is_decision]] += episodes[is_decision] * buffer.seats
    return chains


def _packed(part: Array, chains: Array) -> tuple[Array, list[int]]:
    """From chain by chain to step by step, longest chain first, with how many chains are alive at each step."""
    _, firsts, lengths = np.unique(chains, return_index=True, return_counts=True)
    steps = np.arange(len(part)) - firsts.repeat(lengths)
    order = np.lexsort((chains, -lengths.repeat(lengths), steps))
    return part[order], np.bincount(steps).tolist()
