"""Splits a rollout into minibatches, and runs the network on each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bonny_agents.policies.recurrent import News
from bonny_env.engine import Array
from bonny_train.algorithms.ppo.rollout import Rollout
from bonny_train.algorithms.ppo.targets import Targets
from bonny_train.networks.modules import device_of


class Minibatch(NamedTuple):
    #: Indices into the targets.
    picked: Array
    logits: Tensor
    value_logits: Tensor


def by_move(array: Array) -> Array:
    """A rollout's (moves, games, ...) as (moves * games, ...)."""
    return array.reshape(-1, *array.shape[2:])


def shuffled_moves(
    network: Any, rollout: Rollout, targets: Targets, count: int, rng: np.random.Generator
) -> Iterator[Minibatch]:
    for picked in np.array_split(rng.permutation(len(targets.rows)), count):
        seen = by_move(rollout.observation).take(targets.rows[picked], axis=0)
        yield Minibatch(picked, *network(torch.from_numpy(seen).to(device_of(network))))


def chains_of_moves(
    network: Any, rollout: Rollout, targets: Targets, count: int, rng: np.random.Generator
) -> Iterator[Minibatch]:
    """For a network with memory, which learns through time along each seat's choices in one game.

    A minibatch is a run of such chains, in a random order. A chain that it cuts begins from its stored state.
    """
    chains = _chain_of_each_move(rollout)[targets.rows]
    shuffled = rng.permutation(chains.max() + 1)[chains]
    news = _all_news(rollout)
    for part in np.array_split(np.argsort(shuffled, kind="stable"), count):
        picked, alive = _packed(part, shuffled[part])
        rows = targets.rows[picked]
        first_states, seen = by_move(rollout.state)[rows[: alive[0]]], by_move(rollout.observation).take(rows, axis=0)
        logits, value_logits, _ = network.unroll(first_states, seen, _news_at(news, rows), alive)
        yield Minibatch(picked, logits, value_logits)


def _chain_of_each_move(rollout: Rollout) -> Array:
    """A number for each seat of each game. Only the last choices of a chain can be without a target."""
    _, games, seats = rollout.value.shape
    games_ended_before = rollout.ended.cumsum(axis=0) - rollout.ended
    return by_move((games_ended_before * games + np.arange(games)) * seats + rollout.to_act)


def _packed(part: Array, chains: Array) -> tuple[Array, list[int]]:
    """From chain by chain to the order of `Gru.unroll`, with how many chains are alive at each step."""
    _, firsts, lengths = np.unique(chains, return_index=True, return_counts=True)
    steps = np.arange(len(part)) - firsts.repeat(lengths)
    order = np.lexsort((chains, -lengths.repeat(lengths), steps))
    return part[order], np.bincount(steps).tolist()


def _all_news(rollout: Rollout) -> News:
    games = rollout.value.shape[1]
    rows = np.concatenate([move * games + news.rows for move, news in enumerate(rollout.news)])
    return News(rows, np.concatenate([news.pairs for news in rollout.news]))


def _news_at(news: News, rows: Array) -> News:
    starts, ends = np.searchsorted(news.rows, rows), np.searchsorted(news.rows, rows, side="right")
    lengths = ends - starts
    owners = np.arange(len(rows)).repeat(lengths)
    within_row = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    return News(owners, news.pairs[starts[owners] + within_row])
