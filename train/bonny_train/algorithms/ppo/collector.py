"""Collects moves: the network plays every seat, except where a frozen opponent sits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.dice.tables import MEASURES, add_surprises
from bonny_agents.policies.recurrent import News
from bonny_agents.storage.tensor_file import Arrays
from bonny_env import Rules
from bonny_env.engine import FORMS, NOBODY, Array, Rows, choices_in, views_of
from bonny_env.formats import snapshot
from bonny_env.policy import AnyPolicy
from bonny_env.seating import CALLER, Memory, Pace, Seating
from bonny_train.algorithms.ppo.haste import note_spurned
from bonny_train.algorithms.ppo.on_device import Kernels
from bonny_train.algorithms.rollout import Choices, Ledger, Recollections, Rollout
from bonny_train.networks.gru import Gru
from bonny_train.networks.modules import device_of

COMPACT = FORMS["compact"]
#: In place of a game's opponent. The network then sits in every chair.
SELF_PLAY = CALLER


class Opponent(NamedTuple):
    policy: AnyPolicy
    #: In proportion to how often it is drawn.
    weight: float
    #: The value head that judges games against it.
    head: int


class _Draft:
    """A rollout as it grows."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.recollections = ledger, Recollections()
        self.batches: list[Choices] = []
        self.count = 0

    def add(self, batch: Choices) -> Array:
        """Returns the numbers of these choices."""
        first = self.count
        self.batches.append(batch)
        self.count += batch.action.shape[0]
        return np.arange(first, self.count)

    def finished(self) -> Rollout:
        choices = Choices(*map(torch.cat, zip(*self.batches, strict=True)))
        if not (choices.log_probability.sum() + choices.value_logits.sum()).isfinite():
            raise FloatingPointError("the network's policy or value is NaN")
        return Rollout(choices, self.ledger, self.recollections)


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
        with_haste: bool,
        threads: int,
    ) -> None:
        self._network: Any = network
        self._seats, self._moves = rules.num_players, moves
        self._with_luck, self._with_haste = with_luck, with_haste
        weights = np.array([each.weight for each in opponents])
        self._chances = weights / (weights.sum() or 1)
        self._heads = np.array([*(each.head for each in opponents), 0])  # the last is where SELF_PLAY points
        self._games = Rows(rules, games, int(rng.integers(2**63)), threads)
        self._seating = Seating(self._games, [each.policy for each in opponents], Pace.CHOICE, autoreset=True)
        self._memory = Memory(network.initial_state, self._games) if isinstance(network, Gru) else None
        self._kernels = Kernels(rules, device_of(network))
        self._opponent, self._learner_seat = np.full(games, SELF_PLAY), np.zeros(games, np.int64)
        self._games.deal(self._games.every, self._games.next_seeds(self._games.every))
        self._draw_opponents(self._games.every, opponent_share, rng)
        self._seat(self._games.every)

    @torch.no_grad()
    def collect(self, rng: np.random.Generator, opponent_share: float) -> Rollout:
        """The next moves. Only compact observations and masks go to the network's device, and actions come back."""
        seating, games = self._seating, self._games
        draft = _Draft(Ledger.empty(self._moves, len(games), self._seats, MEASURES * self._with_luck))
        for move in range(self._moves):
            rows, chosen = self._choose(draft, move, rng)
            seating.actions[rows] = chosen.cpu().numpy()
            seating.choose(games.every, [rng] * len(seating.players))
            if self._with_luck:
                add_surprises(games.games, seating.actions, games.rules, True, draft.ledger.surprise, move)
            if self._with_haste:
                note_spurned(games.games, seating.actions, draft.ledger.spurned[move])
            seating.move(games.every)
            ended = games.restarted.nonzero()[0]
            if len(ended):
                self._note_endings(draft, move, ended)
            if len(ended) and seating.players:
                self._draw_opponents(ended, opponent_share, rng)
                self._seat(ended)
        self._choose(draft, self._moves, rng)
        return draft.finished()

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

    def _choose(self, draft: _Draft, move: int, rng: np.random.Generator) -> tuple[Array, Tensor]:
        """The rows where the network is to act, and its actions."""
        games, ledger, device = self._games, draft.ledger, self._kernels.device
        rows = (self._seating.asked == CALLER).nonzero()[0] if self._seating.players else games.every
        views, masks = choices_in(games.games, rows, COMPACT, games.threads)
        seen, legal = torch.from_numpy(views).to(device), torch.from_numpy(masks).to(device)
        if self._memory is None:
            logits, values = self._network(self._kernels.floats(seen))
        else:
            state, events = self._memory.recall(rows)
            logits, values, after = self._unroll(draft, state, seen, events)
            if move < self._moves:  # the last positions are looked at again in the next rollout
                self._memory.keep(rows, after.cpu().numpy())
        action, log_probability = self._kernels.sample(logits, legal, rng)
        ledger.choice[move, rows] = draft.add(Choices(seen, legal, action, log_probability, values))
        ledger.to_act[move], ledger.head[move] = games.games["to_act"], self._heads[self._opponent]
        return rows, action

    def _unroll(self, draft: _Draft, state: Array, seen: Tensor, events: Array) -> tuple[Tensor, Tensor, Tensor]:
        news = News.of(events)
        draft.recollections.states.append(state)
        draft.recollections.news.append(News(draft.count + news.rows, news.pairs))
        logits, values, after = self._network.unroll(state, self._kernels.floats(seen), news)
        return logits, values, after

    def _note_endings(self, draft: _Draft, move: int, ended: Array) -> None:
        winners = self._games.endings["winner"][ended]
        is_won = winners != NOBODY
        draft.ledger.winner[move, ended[is_won]] = winners[is_won]
        if not is_won.all():
            self._value_cut_off(draft, move, ended[~is_won])

    def _value_cut_off(self, draft: _Draft, move: int, rows: Array) -> None:
        """That is no loss: the game is worth what its last position is to its last mover."""
        movers, device = draft.ledger.to_act[move, rows], self._kernels.device
        seen = torch.from_numpy(views_of(self._games.endings, rows, movers, COMPACT)).to(device)
        if self._memory is None:
            values = self._network(self._kernels.floats(seen))[1]
        else:
            has_state = draft.ledger.choice[move, rows, None] >= 0  # an opponent has none
            no_events = np.empty((len(rows), 0, 4), np.int8)
            values = self._unroll(draft, self._memory.states[rows, movers] * has_state, seen, no_events)[1]
        unplayed = (each.new_zeros(len(rows), *each.shape[1:]) for each in draft.batches[-1][1:-1])
        draft.ledger.cut_off[move, rows] = draft.add(Choices._make([seen, *unplayed, values]))

    def _draw_opponents(self, rows: Array, share: float, rng: np.random.Generator) -> None:
        if len(self._chances):
            drawn = rng.choice(len(self._chances), len(rows), p=self._chances)
            self._opponent[rows] = np.where(rng.random(len(rows)) < share, drawn, SELF_PLAY)
            self._learner_seat[rows] = rng.integers(self._seats, size=len(rows))

    def _seat(self, rows: Array) -> None:
        is_learners = np.arange(self._seats) == self._learner_seat[rows, None]
        self._seating.seat(rows, np.where(is_learners, CALLER, self._opponent[rows, None]))
