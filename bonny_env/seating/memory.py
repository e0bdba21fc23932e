"""Keeps a state for each seat of each game, and hands it to its policy with the events that are news to it."""

from collections.abc import Callable

import numpy as np

from bonny_env import history
from bonny_env.engine import COUNT, HEADER, NEVER, TOLD, Array, Rows
from bonny_env.seating.player import Recall

#: Events that can pass between two choices of a seat. A round of five turns has about 60, and a seat
#: goes without a choice in its turn only if it busts at once with no card to play.
MAX_NEWS = 2048


class Memory:
    """That of one policy. A log notes when each seat was last told, and forgets that when a game starts."""

    def __init__(self, new_states: Callable[[int], Array], games: Rows) -> None:
        games.keep_events(MAX_NEWS)
        self._new_states, self._games = new_states, games
        example = new_states(1)
        #: (games, seats, ...). An entry means something only once its seat has been told of its game.
        self.states = np.zeros((len(games), games.rules.num_players, *example.shape[1:]), example.dtype)

    def recall(self, rows: Array) -> Recall:
        """For the seats to act in these rows."""
        logs, seats = self._games.logs, self._games.games["to_act"][rows]
        told, room = logs[rows, TOLD + seats], logs.shape[1] - HEADER
        is_new, news = told == NEVER, logs[rows, COUNT] - told.clip(0)
        if (news[~is_new] > room).any():
            raise OverflowError(f"more than {MAX_NEWS:,} events have passed since a seat's last choice")
        news = news.clip(max=room)  # for a newcomer to a long game
        state = self.states[rows, seats]
        if is_new.any():
            state[is_new] = self._new_states(int(is_new.sum()))
        return Recall(state, history.read(self._games, rows, seats, news, int(news.max(initial=1))))

    def keep(self, rows: Array, state: Array) -> None:
        logs, seats = self._games.logs, self._games.games["to_act"][rows]
        self.states[rows, seats], logs[rows, TOLD + seats] = state, logs[rows, COUNT]

    def forget(self, chairs: Array) -> None:
        """In these (games, seats), begin with a new state and all the events of the game so far."""
        self._games.logs[:, TOLD : TOLD + chairs.shape[1]][chairs] = NEVER
