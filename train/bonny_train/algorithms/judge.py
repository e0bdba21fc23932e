"""Trains a judge: TD(λ) on games between frozen policies, from every position with all hands open."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.arena.judge import input_size, inputs_of
from bonny_agents.dice.tables import MEASURES, add_surprises
from bonny_agents.storage.tensor_file import Arrays
from bonny_env.engine import NOBODY, Rows
from bonny_env.formats import snapshot
from bonny_env.policy import AnyPolicy, without_memory
from bonny_env.seating import Pace, Seating
from bonny_train.algorithms.optimizer import by_name, optimizers, set_learning_rate
from bonny_train.algorithms.rollout import NONE, Ledger
from bonny_train.algorithms.targets import estimate
from bonny_train.networks.standardized import Standardized
from bonny_train.networks.state import arrays_of, load_arrays, prefixed, under
from bonny_train.run.config import Config


class _Network(nn.Module):
    def __init__(self, seats: int, hidden: tuple[int, ...]) -> None:
        super().__init__()
        first = Standardized(input_size(seats), hidden[0])
        self.hidden = nn.ModuleList([first, *(nn.Linear(a, b) for a, b in itertools.pairwise(hidden))])
        self.value = nn.Linear(hidden[-1], seats)

    def forward(self, x: Tensor) -> Any:
        for layer in self.hidden:
            x = layer(x).relu_()
        return self.value(x)


class JudgeLearner:
    """A `Learner`. The `opponents` take turns in the chairs, and a step is one position."""

    def __init__(self, config: Config, opponents: Sequence[AnyPolicy]) -> None:
        self._config, seats = config, config.rules.num_players
        torch.manual_seed(config.seed)
        self._network = _Network(seats, config.hidden).to(config.device)
        self._optimizers = optimizers(self._network, config.optimizer, config.learning_rate)
        rng = np.random.default_rng([config.seed, 0])
        self._games = games = Rows(config.rules, config.games, int(rng.integers(2**63)), 1)
        players = [without_memory(each, "in a judge's training") for each in opponents]
        self._seating = Seating(games, players, Pace.ACTION, autoreset=True)
        self._sitters = rng.integers(len(players), size=(len(games), seats))
        games.deal(games.every, games.next_seeds(games.every))
        self._seating.seat(games.every, self._sitters)
        if config.standardize:
            self._first.fit(self._play(rng)[0])

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        config, rng = self._config, np.random.default_rng([self._config.seed, update + 1])
        learning_rate, _ = config.schedules(done)
        set_learning_rate(self._optimizers, learning_rate)
        inputs, ledger = self._play(rng)
        with torch.no_grad():
            logits = torch.cat([self._network(part) for part in inputs.split(config.games)])
        targets, losses = estimate(ledger, logits, config.td_lambda, own_seat=False), []
        order = torch.from_numpy(rng.permutation(len(targets.rows))).to(inputs.device)
        for picked in order.tensor_split(max(1, round(len(order) / config.minibatch))):
            log_chances = self._network(inputs.index_select(0, targets.rows[picked])).T.log_softmax(dim=0)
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
        tensors: dict[str, Tensor] = dict(self._network.named_parameters())
        tensors["hidden.0.weight"], tensors["hidden.0.bias"] = self._first.folded()
        rules, hidden = self._config.rules, list(self._config.hidden)
        sizes = {"inputs": input_size(rules.num_players), "seats": rules.num_players}
        weights = {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
        return PolicyFile(rules, {"kind": "judge", "hidden": hidden, "activation": "relu", **sizes}, weights)

    def snapshot(self) -> Arrays:
        return arrays_of(self._parts()) | prefixed("games", snapshot.write(self._games))

    def restore(self, arrays: Arrays) -> None:
        load_arrays(self._parts(), arrays)
        snapshot.restore(self._games, under("games", arrays))
        self._seating.seat(self._games.every, self._sitters)

    @property
    def _first(self) -> Any:
        return self._network.hidden[0]

    def _parts(self) -> dict[str, Any]:
        return {"network": self._network} | by_name(self._optimizers)

    def _play(self, rng: np.random.Generator) -> tuple[Tensor, Ledger]:
        """Every position on the way, forced moves included, and what happened between them."""
        games, seating, rules, moves = self._games, self._seating, self._config.rules, self._config.rollout
        ledger, inputs = Ledger.empty(moves, len(games), rules.num_players, MEASURES * self._config.dice_odds), []
        ledger.choice[:] = np.arange(ledger.choice.size).reshape(ledger.choice.shape)
        for move in range(moves + 1):
            inputs.append(torch.from_numpy(inputs_of(games.games, rules)))
            ledger.to_act[move] = games.games["to_act"]
            if move == moves:
                break
            seating.choose(games.every, [rng] * len(seating.players))
            if self._config.dice_odds:
                add_surprises(games.games, seating.actions, rules, False, ledger.surprise, move)
            seating.move(games.every)
            winners = games.endings["winner"].astype(int)
            ledger.winner[move] = np.where(games.restarted & (winners != NOBODY), winners, NONE)
            ledger.cut_off[move] = np.where(games.restarted & (winners == NOBODY), ledger.choice[move], NONE)
        return torch.cat(inputs).to(self._config.device), ledger
