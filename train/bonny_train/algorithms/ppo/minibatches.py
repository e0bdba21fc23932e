"""Splits a rollout into minibatches, and runs the network on each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bonny_agents.policies.recurrent import News
from bonny_env.engine import Array
from bonny_train.algorithms.ppo.on_device import Kernels
from bonny_train.algorithms.rollout import NONE, Rollout
from bonny_train.algorithms.targets import Targets

#: A choice is drawn as if its advantage were this many times the mean one larger, so that none is left out.
FLOOR = 0.25


class Minibatch(NamedTuple):
    #: Indices into the targets.
    picked: Tensor
    #: How many choices each stands for, as a share of the minibatch. They sum to about 1.
    weight: Tensor
    logits: Tensor
    value_logits: Tensor


class Splitter:
    """`share` is that of the choices to learn from. A network with memory learns from all."""

    def __init__(self, network: Any, kernels: Kernels, share: float) -> None:
        self._network, self._kernels, self._share = network, kernels, share

    def shuffled(self, rollout: Rollout, targets: Targets, count: int, rng: np.random.Generator) -> Iterator[Minibatch]:
        drawn, weights = self._drawn(targets.advantage, count, rng)
        order = self._sent(rng.permutation(len(drawn)))
        for picked, weight in zip(drawn[order].tensor_split(count), weights[order].tensor_split(count), strict=True):
            seen = self._kernels.floats(rollout.choices.observation.index_select(0, targets.rows[picked]))
            yield Minibatch(picked, weight / len(weight), *self._network(seen))

    def chains(self, rollout: Rollout, targets: Targets, count: int, rng: np.random.Generator) -> Iterator[Minibatch]:
        """For a network with memory, which learns through time along each seat's choices in one game.

        A minibatch is a run of such chains, in a random order. A chain that it cuts begins from its stored state.
        """
        numbers = targets.rows.cpu().numpy()
        chains = _chain_of_each_choice(rollout)[numbers]
        shuffled = rng.permutation(chains.max() + 1)[chains]
        states = np.concatenate(rollout.recollections.states)
        news = News(*map(np.concatenate, zip(*rollout.recollections.news, strict=True)))
        for part in np.array_split(np.argsort(shuffled, kind="stable"), count):
            picked, alive = _packed(part, shuffled[part])
            rows = numbers[picked]
            seen = self._kernels.floats(rollout.choices.observation[self._sent(rows)])
            logits, values, _ = self._network.unroll(states[rows[: alive[0]]], seen, _news_at(news, rows), alive)
            yield Minibatch(self._sent(picked), logits.new_full([len(rows)], 1 / len(rows)), logits, values)

    def _drawn(self, advantage: Tensor, least: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Choices in proportion to their advantages' size, with the weights that make up for that."""
        if self._share == 1:
            return torch.arange(len(advantage), device=advantage.device), torch.ones_like(advantage)
        size = (advantage - advantage.mean()).abs()
        size += FLOOR * size.mean() + 1e-12
        size /= size.mean()
        count = max(least, round(self._share * len(size)))
        comb = (torch.arange(count, device=size.device) + rng.random()) * (len(size) / count)
        drawn = torch.searchsorted(size.cumsum(dim=0), comb).clamp_(max=len(size) - 1)
        return drawn, 1 / size[drawn]

    def _sent(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._kernels.device)


def _chain_of_each_choice(rollout: Rollout) -> Array:
    """A number for each seat of each game. Only the last choices of a chain can be without a target."""
    ledger, chains = rollout.ledger, np.zeros(len(rollout.choices.action), np.int64)
    _, seats, _, games = ledger.surprise.shape
    games_ended_before = ledger.ended.cumsum(axis=0) - ledger.ended
    by_cell = (games_ended_before * games + np.arange(games)) * seats + ledger.to_act
    is_choice = ledger.choice != NONE
    chains[ledger.choice[is_choice]] = by_cell[is_choice]
    return chains


def _packed(part: Array, chains: Array) -> tuple[Array, list[int]]:
    """From chain by chain to the order of `Gru.unroll`, with how many chains are alive at each step."""
    _, firsts, lengths = np.unique(chains, return_index=True, return_counts=True)
    steps = np.arange(len(part)) - firsts.repeat(lengths)
    order = np.lexsort((chains, -lengths.repeat(lengths), steps))
    return part[order], np.bincount(steps).tolist()


def _news_at(news: News, rows: Array) -> News:
    starts, ends = np.searchsorted(news.rows, rows), np.searchsorted(news.rows, rows, side="right")
    lengths = ends - starts
    owners = np.arange(len(rows)).repeat(lengths)
    within_row = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    return News(owners, news.pairs[starts[owners] + within_row])
