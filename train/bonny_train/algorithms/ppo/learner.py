"""A network in training, with all that its next update depends on."""

import copy
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from bonny_agents import PolicyFile
from bonny_agents.storage.tensor_file import Arrays
from bonny_env import Policy
from bonny_train.algorithms.optimizer import optimizers
from bonny_train.algorithms.ppo import update as ppo
from bonny_train.algorithms.ppo.rollout import Collector
from bonny_train.algorithms.ppo.targets import estimate
from bonny_train.networks.mlp import Mlp, TorchPolicy
from bonny_train.run.config import PAST, Config, count_value_heads, schedules
from bonny_train.run.team import Team


class Learner:
    """Every random number comes from the seed, the worker and the update's number, so none need be stored."""

    def __init__(self, config: Config, network: nn.Module | None, team: Team, opponents: Sequence[Policy]) -> None:
        self.config, self.team = config, team
        self.steps = self.updates = 0
        self.seconds = 0.0
        self.network = (build_network(config) if network is None else network).to(config.device).eval()
        self.optimizers = optimizers(self.network, config)
        self.pool = nn.ModuleList(
            copy.deepcopy(self.network) for _ in range(config.pool_size * (PAST in config.opponents))
        )
        past = [TorchPolicy(version, config.rules, PAST, temperature=1.0) for version in self.pool]
        weights = np.array([1.0] * len(opponents) + [config.opponents.count(PAST) / config.pool_size] * len(past))
        self.collector = Collector(config, [*opponents, *past], (weights / (weights.sum() or 1)).tolist(), self._rng(0))

    @property
    def progress(self) -> float:
        return self.config.progress(self.steps, self.seconds)

    def improve(self) -> dict[str, float]:
        """Collect, estimate, update. Returns the metrics."""
        config, rng, start = self.config, self._rng(self.updates + 1), time.perf_counter()
        torch.manual_seed(int(rng.integers(2**63)))  # for a user's module that has dropout
        learning_rate, entropy_weight = schedules(config, self.progress)
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate

        rollout = self.collector.collect(self.network.eval(), rng)
        collected = time.perf_counter()
        targets = estimate(rollout, config.td_lambda, config.bootstrap == "own_seat")
        counts = self.team.gather(len(targets.rows))
        minibatches = min(min(counts), max(1, round(min(counts) / config.minibatch)))
        losses = {}
        if minibatches:
            losses = ppo.update(
                self.network.train(),
                self.optimizers,
                rollout,
                targets,
                config,
                entropy_weight,
                minibatches,
                rng,
                self.team.share_gradients,
            )
        self.network.eval()

        self.updates += 1
        self.steps += sum(counts)
        if self.pool and self.updates % config.pool_every == 0:
            self.pool[self.updates // config.pool_every % len(self.pool)].load_state_dict(self.network.state_dict())
        seconds = self.team.gather(time.perf_counter() - start)[0]
        self.seconds += seconds
        return losses | {
            "luck_share": targets.luck_share,
            "steps_per_second": sum(counts) / seconds,
            "collect_share": (collected - start) / seconds,
            "learning_rate": learning_rate,
            "entropy_weight": entropy_weight,
        }

    def start_from(self, stored: PolicyFile) -> None:
        for network in (self.network, *self.pool):
            assert isinstance(network, Mlp)
            network.take_weights(stored)

    def snapshot(self) -> Arrays:
        """All the arrays of a checkpoint. Every worker must call this, for each has games of its own."""
        tensors = _prefixed("network", self.network.state_dict()) | _prefixed("pool", self.pool.state_dict())
        for index, optimizer in enumerate(self.optimizers):
            for parameter, state in optimizer.state_dict()["state"].items():
                tensors |= _prefixed(f"optimizer.{index}.{parameter}", state)
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        for rank, games in enumerate(self.team.gather(self.collector.snapshot())):
            arrays |= _prefixed(f"games.{rank}", games)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        def tensors(prefix: str) -> dict[str, Any]:
            return {name: torch.from_numpy(array.copy()) for name, array in _under(prefix, arrays).items()}

        self.network.load_state_dict(tensors("network"))
        self.pool.load_state_dict(tensors("pool"))
        for index, optimizer in enumerate(self.optimizers):
            saved = optimizer.state_dict()
            states = {each: tensors(f"optimizer.{index}.{each}") for each in saved["param_groups"][0]["params"]}
            optimizer.load_state_dict(saved | {"state": {each: state for each, state in states.items() if state}})
        self.collector.restore(_under(f"games.{self.team.rank}", arrays))

    def _rng(self, update: int) -> np.random.Generator:
        return np.random.default_rng([self.config.seed, self.team.rank, update])


def build_network(config: Config) -> Mlp:
    """With random weights."""
    torch.manual_seed(config.seed)
    network = Mlp(config.rules.num_players, config.hidden, count_value_heads(config))
    if config.standardize:
        network.standardize(config.rules, config.seed)
    return network


def _prefixed(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in values.items()}


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
