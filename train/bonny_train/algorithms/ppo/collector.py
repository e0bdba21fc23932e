"""Collects moves: the network plays every seat, except where a frozen opponent sits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.policies.network import sample
from bonny_agents.policies.recurrent import News
from bonny_agents.storage.tensor_file import Arrays
from bonny_env import Rules
from bonny_env.engine import NOBODY, Array, Rows, choices_in, views_of
from bonny_env.formats import snapshot
from bonny_env.policy import AnyPolicy, Floats
from bonny_env.seating import CALLER, Memory, Pace, Seating
from bonny_train.algorithms.ppo import dice_odds
from bonny_train.algorithms.ppo.rollout import Rollout
from bonny_train.networks.gru import MEMORY, Gru
from bonny_train.networks.modules import device_of, from_head

#: In place of a game's opponent. The network then sits in every chair.
SELF_PLAY = CALLER


class Opponent(NamedTuple):
    policy: AnyPolicy
    #: In proportion to how often it is drawn.
    weight: float
    #: The value head that judges games against it.
    head: int


class Collector:
    """The games in progress. In `opponent_share` of them, one opponent fills all seats but one."""

    def __init__(
        self,
        network: nn.Module,
        rules: Rules,
        opponents: Sequence[Opponent],
        rng: np.random.Generator,
        *,
        games: int,
        moves: int,
        opponent_share: float,
        with_luck: bool,
        threads: int,
    ) -> None:
        self._network: Any = network
        self._seats, self._moves, self._share, self._with_luck = rules.num_players, moves, opponent_share, with_luck
        weights = np.array([each.weight for each in opponents])
        self._chances = weights / (weights.sum() or 1)
        self._heads = np.array([*(each.head for each in opponents), 0])  # the last is where SELF_PLAY points
        self._games = Rows(rules, games, int(rng.integers(2**63)), threads)
        self._seating = Seating(self._games, [each.policy for each in opponents], Pace.CHOICE, autoreset=True)
        self._memory = Memory(network.initial_state, self._games) if isinstance(network, Gru) else None
        measures, memory = dice_odds.MEASURES if with_luck else 0, MEMORY if self._memory else 0
        self._rollout = Rollout.empty(moves, games, self._seats, measures, memory)
        self._opponent, self._learner_seat = np.full(games, SELF_PLAY), np.zeros(games, np.int64)
        self._games.deal(self._games.every, self._games.next_seeds(self._games.every))
        self._draw_opponents(self._games.every, rng)
        self._seat(self._games.every)

    @torch.no_grad()
    def collect(self, rng: np.random.Generator) -> Rollout:
        """The next moves. The arrays are overwritten by the next call."""
        rollout, seating, games = self._rollout, self._seating, self._games
        rollout.news.clear()
        for move in range(self._moves):
            rows = self._look(move, rng)
            seating.actions[rows] = rollout.action[move, rows]
            seating.choose(games.every, [rng] * len(seating.players))
            rollout.action[move] = seating.actions
            if self._with_luck:
                dice_odds.luck_of(games, seating.actions, rollout.value[move], rollout.luck[move])
            seating.move(games.every)
            rollout.ended[move] = games.restarted
            ended = np.flatnonzero(games.restarted)
            if len(ended):
                self._note_outcomes(move, ended)
            if len(ended) and seating.players:
                self._draw_opponents(ended, rng)
                self._seat(ended)
        self._look(self._moves, rng)
        return rollout

    def snapshot(self) -> Arrays:
        arrays = snapshot.write(self._games) | {"opponent": self._opponent, "learner_seat": self._learner_seat}
        return arrays | self._seating.stored_memories() | ({"states": self._memory.states} if self._memory else {})

    def restore(self, arrays: Arrays) -> None:
        snapshot.restore(self._games, arrays)
        opponents, seats = (snapshot.stored(arrays, name, self._opponent) for name in ("opponent", "learner_seat"))
        if opponents.min() < SELF_PLAY or opponents.max() >= len(self._seating.players):
            raise ValueError("its games have other opponents")
        self._opponent, self._learner_seat = opponents, seats
        self._seat(self._games.every)
        self._seating.restore_memories(arrays)
        if self._memory:
            self._memory.states[:] = arrays["states"]

    def _look(self, move: int, rng: np.random.Generator) -> Any:
        """Store the positions, with the network's move and value wherever it is to act. Returns those rows."""
        rollout, games = self._rollout, self._games
        choices_in(
            games.games, games.every, threads=games.threads, out=(rollout.observation[move], rollout.action_mask[move])
        )
        rollout.to_act[move], rollout.is_learner[move] = games.games["to_act"], self._seating.asked == CALLER
        rollout.head[move] = self._heads[self._opponent]
        rows = np.flatnonzero(rollout.is_learner[move]) if self._seating.players else slice(None)
        logits, values = self._evaluate(move, rows)
        rollout.value[move] = rollout.value[move - 1]  # where an opponent acts
        rollout.value[move, rows] = self._chances_by_seat(values, move, rows)
        masks = rollout.action_mask[move, rows]
        rollout.action[move, rows], rollout.log_probability[move, rows] = sample(logits.cpu().numpy(), masks, rng)
        if np.isnan(rollout.log_probability[move]).any():
            raise FloatingPointError("the network's policy is NaN")
        return rows

    def _evaluate(self, move: int, rows: Any) -> tuple[Tensor, Tensor]:
        rollout, seen = self._rollout, self._rollout.observation[move, rows]
        if self._memory is None:
            return self._forward(seen)
        rows = self._games.every[rows]
        state, events = self._memory.recall(rows)
        news = News.of(events)
        logits, values, after = self._network.unroll(state, seen, news)
        if move < self._moves:  # the last positions are looked at again in the next rollout
            self._memory.keep(rows, after.cpu().numpy())
            rollout.state[move, rows] = state
            rollout.news.append(News(rows[news.rows], news.pairs))
        return logits, values

    def _forward(self, seen: Floats) -> tuple[Tensor, Tensor]:
        logits, values = self._network(torch.from_numpy(seen).to(device_of(self._network)))
        return logits, values

    def _chances_by_seat(self, values: Tensor, move: int, rows: Any) -> Floats:
        """From value logits in the order of these games' movers."""
        head = torch.from_numpy(self._rollout.head[move, rows]).to(values.device)
        chances = from_head(values, head, self._seats).T.softmax(dim=0).T.cpu().numpy()
        if np.isnan(chances).any():
            raise FloatingPointError("the network's value is NaN")
        places = (np.arange(self._seats) - self._rollout.to_act[move, rows, None]) % self._seats
        return np.take_along_axis(chances, places, axis=1)

    def _note_outcomes(self, move: int, ended: Array) -> None:
        rollout, endings = self._rollout, self._games.endings
        winners = endings["winner"][ended]
        rollout.outcome[move, ended] = winners[:, None] == np.arange(self._seats)
        cut_off = ended[winners == NOBODY]
        if len(cut_off):  # not a loss: the game is worth what its last position is
            movers = rollout.to_act[move, cut_off]
            last = views_of(endings, cut_off, movers)
            if self._memory is None:
                values = self._forward(last)[1]
            else:
                no_news = News.of(np.empty((len(last), 0, 4), np.int8))
                states = (
                    self._memory.states[cut_off, movers] * rollout.is_learner[move, cut_off, None]
                )  # an opponent has none
                values = self._network.unroll(states, last, no_news)[1]
            rollout.outcome[move, cut_off] = self._chances_by_seat(values, move, cut_off)

    def _draw_opponents(self, rows: Array, rng: np.random.Generator) -> None:
        if len(self._chances):
            drawn = rng.choice(len(self._chances), len(rows), p=self._chances)
            self._opponent[rows] = np.where(rng.random(len(rows)) < self._share, drawn, SELF_PLAY)
            self._learner_seat[rows] = rng.integers(self._seats, size=len(rows))

    def _seat(self, rows: Array) -> None:
        is_learners = np.arange(self._seats) == self._learner_seat[rows, None]
        self._seating.seat(rows, np.where(is_learners, CALLER, self._opponent[rows, None]))
