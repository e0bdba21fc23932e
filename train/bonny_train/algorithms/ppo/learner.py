"""A network in training, with all that its next update depends on."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from bonny_agents import PolicyFile
from bonny_env import SelfPlayEnv, observation
from bonny_env.compiler import running_time
from bonny_env.policy import PolicyLike
from bonny_env.support import Arrays
from bonny_train.algorithms.later_games import Discounting, LaterGames
from bonny_train.algorithms.optimizer import by_name, optimizers, set_learning_rate
from bonny_train.algorithms.ppo.checked_loss import CheckedLoss
from bonny_train.algorithms.ppo.collector import Collecting, DeviceOps, Samples, collect, joined
from bonny_train.algorithms.ppo.loss import Loss, ppo_loss
from bonny_train.algorithms.ppo.minibatches import Rollout
from bonny_train.algorithms.ppo.past import PastVersions
from bonny_train.algorithms.ppo.update import update as take_steps
from bonny_train.algorithms.rollout import NONE, RolloutBuffer, restored
from bonny_train.algorithms.targets import estimate, log_chances_of
from bonny_train.networks.modules import ModulePolicy, TorchPolicy, device_of, from_head, frozen_copy, initial_states
from bonny_train.networks.recurrent import is_recurrent, learns_through_time
from bonny_train.networks.state import Parts, arrays_of, load_arrays, prefixed, under
from bonny_train.networks.trainable import Trainable, is_bonnys, module_of, sample_observations
from bonny_train.run.process_group import ProcessGroup
from bonny_train.run.settings.config import Config, part_of
from bonny_train.run.settings.config_values import PAST, Named

#: Moves of all games in a row without one decision.
MAX_IDLE_MOVES = 1000


class Ppo:
    """A `Learner`. Its own randomness comes from the seed, the worker and the update's number.

    In a `coalition`, that many seats in a row play against the opponents, and share their wins.
    """

    env_class = SelfPlayEnv

    def __init__(
        self,
        config: Config,
        opponents: Sequence[PolicyLike],
        group: ProcessGroup | None = None,
        network: nn.Module | None = None,
        loss: Loss = ppo_loss,
        coalition: int = 1,
    ) -> None:
        self._config = config
        self._group = group or ProcessGroup()
        self._coalition = coalition
        self._range = config.rule_range
        rules = config.draw_rules(self._group.rank)

        module: Any = build_network(config, coalition) if network is None else network
        self.network = module.to(config.device).eval()
        self._ops = DeviceOps(rules, device_of(self.network), coalition)
        has_memory = is_recurrent(self.network)
        self._remembers_series = has_memory and config.series > 1
        self._loss = CheckedLoss(loss)
        self._optimizers = optimizers(self.network, config.optimizer, config.learning_rate)
        self._symmetrize_rate = config.rivals_alike
        is_new = network is None and config.init is None and coalition == 1
        if config.rivals_alike and is_new and (symmetrize := self.network.symmetrizer()):
            self._optimizers[-1].register_step_post_hook(lambda *_: symmetrize(self._symmetrize_rate))
        for part in self._loss.parts.values():
            networks = set(self.network.parameters())
            if own := [each for each in part.to(config.device).parameters() if each not in networks]:
                self._optimizers.append(torch.optim.Adam(own, config.learning_rate))

        self._later_games = self._later_games_critic() if config.series_discount else None

        versions = config.pool_size if PAST in config.opponents else 0
        self._past = PastVersions(self.network, versions, self._range, self._remembers_series)
        seated, weights = self._use_opponents(config.opponents, opponents, [1] * len(config.opponents))
        self.env = self.env_class(
            config.games,
            rules,
            int(self._rng(0).integers(2**63)),
            opponents=seated,
            opponent_weights=weights,
            opponent_share=config.opponent_share,
            observation="compact",
            threads=config.threads,
            initial_state=functools.partial(initial_states, self.network) if has_memory else None,
            luck=config.dice_odds,
            draw_rules=self._range.is_varied,
            coalition=coalition,
            series=config.series,
        )
        self._decisions = self.env.reset()
        self._idle_moves = 0

    def set_opponents(self, names: Sequence[Named], frozen: Sequence[PolicyLike], weights: Sequence[float]) -> None:
        """`frozen` are the policies for those of the names that are not "past"."""
        self.env.set_opponents(*self._use_opponents(names, frozen, weights))
        self._decisions = self.env.restore(self.env.snapshot())  # as a resumed run would get them

    def _use_opponents(
        self, names: Sequence[Named], frozen: Sequence[PolicyLike], weights: Sequence[float]
    ) -> tuple[list[PolicyLike], list[float]]:
        """Note their value heads. Returns the env's opponents and their weights."""
        versions = self._past.opponents if PAST in names else []
        weighted = list(zip(names, weights, strict=True))
        of_past = sum(weight for name, weight in weighted if name == PAST)
        entries = [entry for entry in weighted if entry[0] != PAST] + [
            (PAST, of_past / len(versions)) for _ in versions
        ]
        heads = value_heads(self._config) if self._config.opponent_values else {}
        #: By a game's opponent. The last, where -1 points, is that of self-play.
        self._heads = np.array([*(heads[name] if heads else 0 for name, _ in entries), 0])
        return [*frozen, *versions], [weight for _, weight in entries]

    def _later_games_critic(self) -> LaterGames:
        torch.manual_seed(self._config.seed)
        state_size = initial_states(self.network, 1).size if is_recurrent(self.network) else 0
        return LaterGames(observation.SIZE + state_size, part_of(self._config, Discounting), self._ops.device)

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        """Collect, estimate, update."""
        start = running_time()
        rng = self._rng(update + 1)
        torch.manual_seed(int(rng.integers(2**63)))  # for a user's module that has dropout
        scheduled = self._follow_schedules(done)

        buffer = self._collect(rng)
        samples = joined(buffer.samples)
        collecting = running_time() - start

        rollout = self._estimate(buffer, samples, done)
        steps, losses = self._update(rollout, rng)
        self._renew_pool(update)

        collect_share = collecting / max(running_time() - start, 1e-9)
        return steps, losses | {"luck_share": rollout.targets.luck_share, "collect_share": collect_share} | scheduled

    def _follow_schedules(self, done: float) -> dict[str, float]:
        learning_rate, entropy_weight = self._config.schedules(done)
        set_learning_rate(self._optimizers, learning_rate)
        self._symmetrize_rate = self._config.rivals_alike * (1 - done)
        self.env.opponent_share = self._config.opponent_share_at(done)
        return {"learning_rate": learning_rate, "entropy_weight": entropy_weight}

    def _collect(self, rng: np.random.Generator) -> RolloutBuffer:
        settings = part_of(self._config, Collecting)
        buffer, self._decisions = collect(self.network, self.env, self._decisions, settings, self._ops, rng)
        self._idle_moves = 0 if (buffer.decision != NONE).any() else self._idle_moves + settings.rollout
        if self._idle_moves > MAX_IDLE_MOVES:
            raise ValueError("under these rules no seat ever has a choice, so there is nothing to learn")
        return buffer

    def _estimate(self, buffer: RolloutBuffer, samples: Samples, done: float) -> Rollout:
        config = self._config
        heads = self._ops.sent(self._heads[buffer.opponent])
        value_logits = from_head(samples.value_logits, heads, buffer.seats)
        num_players = self._ops.sent(self._ops.seats(buffer.rules_index)) if self._range.is_varied else None
        allies = self._allies(samples.context)
        targets = estimate(
            buffer,
            value_logits,
            config.td_lambda,
            own_seat=config.bootstrap == "own_seat",
            haste=config.haste,
            num_players=num_players,
            allies=allies,
        )
        if self._later_games is not None:
            chances = log_chances_of(value_logits, num_players).exp().index_copy(1, targets.rows, targets.value.T)
            inputs = [self._ops.floats(samples.observation)]
            if samples.memory is not None:
                inputs.append(samples.memory.next_state.reshape(len(inputs[0]), -1).float())
            own = chances[0] if allies is None else (chances * allies).sum(dim=0)
            later = self._later_games.advantages(buffer, torch.cat(inputs, dim=1), own, self._group)
            targets = targets._replace(advantage=targets.advantage + later[targets.rows])
        return Rollout(buffer, samples, heads, targets, self._ops, config, done, learns_through_time(self.network))

    def _update(self, rollout: Rollout, rng: np.random.Generator) -> tuple[int, dict[str, float]]:
        """Returns the decisions of all workers, and the loss's metrics. Each worker takes as many steps as the rest."""
        config = self._config
        counts = self._group.gather(len(rollout.targets.rows))
        if not min(counts):
            return sum(counts), {}
        count = max(1, round(min(counts) / config.minibatch))
        minibatches = rollout.minibatches(count, config.epochs, config.learn_share, rng)
        means = take_steps(self.network.train(), self._optimizers, minibatches, self._loss, self._group)
        self.network.eval()
        return sum(counts), self._loss.as_numbers(means)

    def _renew_pool(self, update: int) -> None:
        version, since = divmod(update + 1, self._config.pool_every)
        if self._past.modules and since == 0:
            self._past.replace(version % len(self._past.modules), self.network)

    def policy(self) -> PolicyFile | ModulePolicy:
        is_ours = is_bonnys(self.network)
        network = self.network if is_ours else frozen_copy(self.network)
        policy: ModulePolicy = TorchPolicy(
            network, self._range.rules, rule_range=self._range, remembers_series=self._remembers_series
        )
        return policy.to_file() if is_ours else policy

    def snapshot(self) -> Arrays:
        """Every worker must call this, for each has games of its own."""
        arrays = arrays_of(self._parts())
        for rank, games in enumerate(self._group.gather(self.env.snapshot())):
            arrays |= prefixed(f"games.{rank}", games)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        load_arrays(self._parts(), arrays)
        self._past.refresh()
        self._decisions = restored(self.env, under(f"games.{self._group.rank}", arrays))

    def _parts(self) -> Parts:
        parts = {"network": self.network, "pool": self._past.modules, **by_name(self._optimizers), **self._loss.parts}
        if self._later_games is not None:
            parts |= {"later_games": self._later_games, "later_games_optimizer": self._later_games.optimizer}
        return parts

    def _allies(self, places: Any) -> torch.Tensor | None:
        """(seats, decisions), counted from the mover, who has this place in the coalition."""
        if self._coalition == 1:
            return None
        seats = self._ops.most_seats
        return (torch.arange(seats, device=places.device)[:, None] + places) % seats < self._coalition  # type: ignore[no-any-return]

    def _rng(self, update: int) -> np.random.Generator:
        return np.random.default_rng([self._config.seed, self._group.rank, update])


def value_heads(config: Config) -> dict[Named, int]:
    """The value head that judges games against each opponent.

    The policy's file keeps head 0. That is the head of self-play, or in a run without any the first opponent's.
    """
    heads = {name: head * config.opponent_values for head, name in enumerate(dict.fromkeys(config.opponents), 1)}
    has_self_play = min(config.opponent_share_at(0), config.opponent_share_at(1)) < 1
    return heads if has_self_play or not heads else heads | {config.opponents[0]: 0}


def count_value_heads(config: Config) -> int:
    return 1 + len(set(config.opponents)) * config.opponent_values


def build_network(config: Config, coalition: int = 1, module: Any = None) -> Trainable:
    """With the weights of `init`, or else random ones. `module` is a class in place of the architecture's."""
    torch.manual_seed(config.seed)
    module = module or module_of(config.architecture)
    network: Trainable = module(config.rule_range, config.hidden, count_value_heads(config))
    if config.standardize:
        network.standardize(sample_observations(config.rule_range.for_env(256, config.seed), config.seed))
    if config.init is not None:
        network.take_weights(PolicyFile.load(config.init, config.rules))
    if coalition > 1:
        network.share_among(coalition)
    return network
