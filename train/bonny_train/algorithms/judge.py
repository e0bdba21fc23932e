"""Trains a judge: TD(λ) on games between frozen policies, from every position with all hands open."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bonny_agents import PolicyFile
from bonny_agents.networks.judge import judge_inputs
from bonny_env import SelfPlayEnv
from bonny_env.batch_rules import BatchRules
from bonny_env.policy import PolicyLike
from bonny_env.support import Arrays
from bonny_train.algorithms.optimizer import by_name, optimizers, set_learning_rate
from bonny_train.algorithms.rollout import RolloutBuffer, restored
from bonny_train.algorithms.targets import estimate, log_chances_of
from bonny_train.networks.state import Parts, arrays_of, load_arrays, prefixed, under
from bonny_train.networks.trainable import Trainable, module_of
from bonny_train.run.settings.config import Config


class JudgeLearner:
    """A `Learner`. Each seat of each row keeps one of the `opponents`, and a step is one position."""

    def __init__(self, config: Config, opponents: Sequence[PolicyLike]) -> None:
        self._config = config
        self._is_varied = config.rule_range.is_varied
        rng = np.random.default_rng([config.seed, 0])
        torch.manual_seed(config.seed)
        self._network: Trainable = module_of("judge")(config.rule_range, config.hidden, 1).to(config.device)
        self._optimizers = optimizers(self._network, config.optimizer, config.learning_rate)
        self._players = opponents
        rules = config.draw_rules()
        self._rules = BatchRules(rules, 1)
        self._env = SelfPlayEnv(
            config.games,
            rules,
            int(rng.integers(2**63)),
            observation="compact",
            threads=1,
            skip_forced=False,
            luck=config.dice_odds,
            draw_rules=self._is_varied,
        )
        self._lineups = rng.integers(len(opponents), size=(config.games, self._rules.most_seats))
        self._decisions = self._env.reset()
        if config.standardize:
            self._network.standardize(self._play(rng)[0])

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        config, rng = self._config, np.random.default_rng([self._config.seed, update + 1])
        learning_rate, _ = config.schedules(done)
        set_learning_rate(self._optimizers, learning_rate)
        inputs, buffer = self._play(rng)
        with torch.no_grad():
            logits = torch.cat([self._network(part) for part in inputs.split(config.minibatch)])
        sizes = torch.from_numpy(self._rules.seats[buffer.rules_index]).to(inputs.device) if self._is_varied else None
        targets = estimate(buffer, logits, config.td_lambda, own_seat=False, num_players=sizes)
        losses = []
        order = torch.from_numpy(rng.permutation(len(targets.rows))).to(inputs.device)
        for picked in order.tensor_split(max(1, round(len(order) / config.minibatch))):
            rows = targets.rows[picked]
            log_chances = log_chances_of(
                self._network(inputs.index_select(0, rows)), None if sizes is None else sizes[rows]
            )
            loss = -(targets.value[picked].T * log_chances).sum() / len(picked)
            self._network.zero_grad()
            loss.backward()
            for optimizer in self._optimizers:
                optimizer.step()
            losses.append(loss.detach())
        if not (value_loss := torch.stack(losses).mean()).isfinite():
            raise FloatingPointError("the loss is NaN or infinite")
        metrics = {"value_loss": float(value_loss), "td_error": float(targets.advantage.square().mean().sqrt())}
        return len(order), metrics | {"luck_share": targets.luck_share, "learning_rate": learning_rate}

    def policy(self) -> PolicyFile:
        return self._network.to_file()

    def snapshot(self) -> Arrays:
        return arrays_of(self._parts()) | prefixed("games", self._env.snapshot())

    def restore(self, arrays: Arrays) -> None:
        load_arrays(self._parts(), arrays)
        self._decisions = restored(self._env, under("games", arrays), "opponent", "learner_seat")

    def _parts(self) -> Parts:
        return {"network": self._network, **by_name(self._optimizers)}

    def _play(self, rng: np.random.Generator) -> tuple[Tensor, RolloutBuffer]:
        """Every position on the way, forced moves included, and what happened between them."""
        env, config, seats = self._env, self._config, self._rules.most_seats
        buffer = RolloutBuffer(config.rollout, config.games, seats, config.dice_odds)
        for move in range(config.rollout + 1):
            inputs = judge_inputs(env.state(), env.expected_dice(), seats)
            if self._is_varied:
                inputs = np.concatenate([inputs, self._rules.features[self._decisions.rules_index]], axis=1)
            buffer.add_decisions(move, self._decisions, inputs)
            if move < config.rollout:
                movers, actions = self._lineups[self._decisions.game, self._decisions.seat], np.zeros(config.games, int)
                for index, player in enumerate(self._players):
                    actions[movers == index] = env.ask(player, rng, movers == index)
                self._decisions, result = env.step(actions)
                buffer.add_result(move, result)
                buffer.final[move, result.truncated] = buffer.decision[move, result.truncated]
        return torch.cat(list(map(torch.from_numpy, buffer.samples))).to(config.device), buffer
