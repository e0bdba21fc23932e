"""The reference of the benchmark's strangers track: `adaptive-v1`'s network, but told its rivals' true habits.

No policy can see those, so it plays in a `SelfPlayEnv`, which writes them into its state.
"""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

import bonny_train
from bonny_agents.kernels.bomb_events import bombs_in
from bonny_agents.networks.relational import RIVALS
from bonny_agents.policies.drawn.descriptions import KINDS, kinds_of
from bonny_agents.policies.network import likeliest
from bonny_agents.storage.shipped import DRAWN
from bonny_env import Decisions, Rules, SelfPlayEnv, history
from bonny_env.observation import rule_features
from bonny_env.policy import HABIT_SIZE, PolicyLike
from bonny_env.support import Ints, Mask
from bonny_train import Config
from bonny_train.algorithms.ppo.learner import Ppo, build_network
from bonny_train.networks.modules import initial_states
from bonny_train.networks.recurrent import event_numbers, table_sizes
from bonny_train.networks.relational import Relational

_TOLD = RIVALS * HABIT_SIZE
_GAMES_AT_ONCE = 2048


class Informed(Relational):
    """Its state ends in the true habits. It still remembers who has bombed whom, since the habits answer to that."""

    def initial_state(self, count: int) -> Tensor:
        return self.evidence_gate.new_zeros(count, self.memory().pairs_size + _TOLD)

    def _along(self, sequences: Ints, observation: Tensor, events: Tensor, state: Tensor) -> tuple[Any, Tensor]:
        memory, seats = self.memory(), table_sizes(observation.detach().numpy())
        pairs = memory.pairs_after(state, bombs_in(event_numbers(events, seats), seats, sequences))[1]
        habits = state[torch.from_numpy(sequences), -_TOLD:]
        features = memory.features(pairs, habits.view(-1, RIVALS, HABIT_SIZE))
        return self.from_features(observation, features), torch.cat([pairs, habits], dim=1)


class TellingEnv(SelfPlayEnv):
    def _next_decisions(self) -> Decisions:
        decisions = super()._next_decisions()
        assert decisions.state is not None
        decisions.state[:, -_TOLD:] = self.habits().reshape(-1, _TOLD)
        return decisions._replace(is_first=np.zeros(len(decisions.game), bool))  # or the state would be replaced


class InformedPpo(Ppo):
    env_class = TellingEnv

    def __init__(self, config: Config, opponents: Sequence[PolicyLike]) -> None:
        super().__init__(config, opponents, network=build_network(config, module=Informed))


def trained(recipe: Config, out: Path) -> Informed:
    """By that recipe, but among every kind of stranger. A run in `out` goes on, or is read if it has ended."""
    config = recipe.updated({"opponents": [*DRAWN, DRAWN[-1]], "habit_weight": 0, "out": str(out)})
    run = bonny_train.train(config, learner=InformedPpo, resume=out.exists())
    network = build_network(Config.from_file(out / "config.toml"), module=Informed)
    bonny_train.load_module(run.policy_path, network)
    return network.eval()


class Played(NamedTuple):
    """A row is a series."""

    #: (series, games): whether it won each.
    won: Mask
    #: (series, len(KINDS)): whether any rival had each kind of habit.
    kinds: Mask


@torch.no_grad()
def play(network: Informed, rules: Rules, rivals: PolicyLike, series: int, count: int) -> Played:
    """At least `count` series, with its likeliest moves. Each row plays as many, so short ones are not favoured."""
    states = functools.partial(initial_states, network)
    env = TellingEnv(_GAMES_AT_ONCE, rules, 0, opponents=[rivals], initial_state=states, series=series)
    features, rows = rule_features(rules), np.arange(env.num_games)
    each = -(-count // env.num_games)
    won, kinds = np.zeros((each + 1, len(rows), series), bool), np.zeros((each + 1, len(rows), len(KINDS)), bool)
    ended = np.zeros(len(rows), int)
    decisions = env.reset()
    while (number := np.minimum(ended // series, each)).min() < each:
        habits = env.habits()[:, : rules.num_players - 1]
        present = kinds_of(habits.reshape(-1, HABIT_SIZE)).reshape(*habits.shape[:2], len(KINDS))
        kinds[number[decisions.game], decisions.game] = present.any(axis=1)
        inputs = np.column_stack([decisions.observation, np.tile(features, (len(habits), 1))])
        events = history.indices_of(decisions.events, rules.num_players)
        (logits, _), state = network(*map(torch.from_numpy, (inputs, events, decisions.state)))
        decisions, result = env.step(likeliest(logits.numpy(), decisions.action_mask), state.numpy())
        won[number, rows, ended % series] = ((result.rewards > 0) & result.is_yours).any(axis=1)
        ended += result.terminated | result.truncated
    return Played(won[:each].reshape(-1, series), kinds[:each].reshape(-1, len(KINDS)))
