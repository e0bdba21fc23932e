"""A network in training, with all that its next update depends on."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from bonny_agents import PolicyFile
from bonny_agents.policies.loading import read_network
from bonny_agents.storage.tensor_file import Arrays
from bonny_env.engine import running_time
from bonny_env.policy import AnyPolicy
from bonny_env.support import checks
from bonny_train.algorithms.optimizer import by_name, optimizers, set_learning_rate
from bonny_train.algorithms.ppo.collector import Collector, Opponent
from bonny_train.algorithms.ppo.minibatches import Splitter
from bonny_train.algorithms.ppo.on_device import Kernels
from bonny_train.algorithms.ppo.update import METRICS, Objective, update as take_steps
from bonny_train.algorithms.rollout import Rollout
from bonny_train.algorithms.targets import Targets, estimate
from bonny_train.networks.gru import Gru
from bonny_train.networks.likeness import Likeness
from bonny_train.networks.mlp import Mlp
from bonny_train.networks.modules import TorchPolicy, device_of, frozen_copy
from bonny_train.networks.state import Parts, arrays_of, load_arrays, prefixed, under
from bonny_train.networks.symmetric import Symmetric
from bonny_train.run.config import PAST, Config
from bonny_train.run.team import Team


class Ppo:
    """A `Learner`. Its randomness comes from the seed, the worker and the update's number, so none need be stored."""

    def __init__(
        self, config: Config, opponents: Sequence[AnyPolicy], team: Team | None = None, network: nn.Module | None = None
    ) -> None:
        self._config, self._team = config, team or Team()
        self.network = (build_network(config) if network is None else network).to(config.device).eval()
        self._optimizers = optimizers(self.network, config.optimizer, config.learning_rate)
        self._pull, is_new = config.rivals_alike, network is None and config.init is None
        if self._pull and is_new and isinstance(self.network, Mlp) and config.rules.num_players > 2:
            likeness = Likeness(self.network)
            self._optimizers[-1].register_step_post_hook(lambda *_: likeness.draw(self._pull))
        versions = config.pool_size if PAST in config.opponents else 0
        self._pool = nn.ModuleList(copy.deepcopy(self.network) for _ in range(versions))
        self._splitter = Splitter(self.network, Kernels(config.rules, device_of(self.network)), config.learn_share)
        self.collector = Collector(
            self.network,
            config.rules,
            self._opponents(opponents),
            self._rng(0),
            games=config.games,
            moves=config.rollout,
            opponent_share=config.opponent_share,
            with_luck=config.dice_odds,
            with_haste=config.haste > 0,
            threads=checks.thread_count(config.threads),
        )

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        """Collect, estimate, update."""
        config, rng, start = self._config, self._rng(update + 1), running_time()
        torch.manual_seed(int(rng.integers(2**63)))  # for a user's module that has dropout
        learning_rate, entropy_weight = config.schedules(done)
        set_learning_rate(self._optimizers, learning_rate)
        self._pull = config.rivals_alike * (1 - done)

        rollout = self.collector.collect(rng, config.opponent_share_at(done))
        collected = running_time()
        own_seat = config.bootstrap == "own_seat"
        targets = estimate(rollout.ledger, rollout.choices.value_logits, config.td_lambda, own_seat, config.haste)
        counts = self._team.gather(len(targets.rows))
        losses = {}
        if fewest := min(counts):  # every worker takes the same number of steps
            objective = Objective(config.clip, config.value_weight, entropy_weight)
            losses = self._learn(rollout, targets, max(1, round(fewest / config.minibatch)), objective, rng)

        joined, since = divmod(update + 1, config.pool_every)
        if self._pool and since == 0:
            self._pool[joined % len(self._pool)].load_state_dict(self.network.state_dict())
        return sum(counts), losses | {
            "luck_share": targets.luck_share,
            "collect_share": (collected - start) / max(running_time() - start, 1e-9),
            "learning_rate": learning_rate,
            "entropy_weight": entropy_weight,
        }

    def policy(self) -> PolicyFile | TorchPolicy:
        if isinstance(self.network, Gru):
            return self.network.to_file(self._config.rules)
        return TorchPolicy(frozen_copy(self.network), self._config.rules)

    def snapshot(self) -> Arrays:
        """Every worker must call this, for each has games of its own."""
        arrays = arrays_of(self._parts())
        for rank, games in enumerate(self._team.gather(self.collector.snapshot())):
            arrays |= prefixed(f"games.{rank}", games)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        load_arrays(self._parts(), arrays)
        self.collector.restore(under(f"games.{self._team.rank}", arrays))

    def _learn(
        self, rollout: Rollout, targets: Targets, count: int, objective: Objective, rng: np.random.Generator
    ) -> dict[str, float]:
        split = self._splitter.chains if isinstance(self.network, Gru) else self._splitter.shuffled
        minibatches = (each for _ in range(self._config.epochs) for each in split(rollout, targets, count, rng))
        self.network.train()
        measured = take_steps(
            self.network, self._optimizers, rollout.choices, targets, minibatches, objective, self._team.share_gradients
        )
        self.network.eval()
        if not measured.isfinite().all():
            raise FloatingPointError("the loss or its gradient is NaN or infinite")
        return dict(zip(METRICS, measured.mean(dim=0).tolist(), strict=False))

    def _parts(self) -> Parts:
        return {"network": self.network, "pool": self._pool, **by_name(self._optimizers)}

    def _opponents(self, named: Sequence[AnyPolicy]) -> list[Opponent]:
        config, heads = self._config, value_heads(self._config)
        names = [name for name in config.opponents if name != PAST]
        fixed = [Opponent(policy, 1.0, heads[name]) for name, policy in zip(names, named, strict=True)]
        share = config.opponents.count(PAST) / config.pool_size
        return fixed + [Opponent(self._sampling(version), share, heads[PAST]) for version in self._pool]

    def _sampling(self, network: nn.Module) -> AnyPolicy:
        if isinstance(network, Gru):
            return network.as_policy(PAST, temperature=1.0)
        return TorchPolicy(network, self._config.rules, PAST, temperature=1.0)

    def _rng(self, update: int) -> np.random.Generator:
        return np.random.default_rng([self._config.seed, self._team.rank, update])


def value_heads(config: Config) -> dict[str, int]:
    """The value head that judges games against each opponent. Head 0 is that of self-play, and the one that is kept."""
    return {name: head * config.opponent_values for head, name in enumerate(dict.fromkeys(config.opponents), 1)}


def count_value_heads(config: Config) -> int:
    return 1 + max(value_heads(config).values(), default=0)


def build_network(config: Config) -> Mlp | Symmetric:
    """With the weights of `init`, or else random ones."""
    torch.manual_seed(config.seed)
    shape = (config.hidden, count_value_heads(config))
    network: Mlp | Symmetric
    if config.architecture == "gru":
        network = Gru(config.rules, *shape)
    else:
        network = (Mlp if config.architecture == "mlp" else Symmetric)(config.rules.num_players, *shape)
    if config.standardize:
        network.standardize(config.rules, config.seed)
    if config.init is not None:
        network.take_weights(read_network(config.init, config.rules))
    return network
