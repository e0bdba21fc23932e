"""Self-play with opponents and memory, a move at a time. The native trainers collect their games from this."""

import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.batch_rules import RulesOrList
from bonny_env.components import MAX_PLAYERS, Phase
from bonny_env.formats import snapshot as snapshots
from bonny_env.odds.dice_values import MEASURES, expectation_tables, mixed_expectation_tables
from bonny_env.policy import HABIT_SIZE, PolicyLike, resolve_for_each, without_memory
from bonny_env.seating.memory import Memory, state_fault
from bonny_env.seating.move_kernels import CALLER, GAME_OVER, Pace
from bonny_env.seating.opponents import Opponents
from bonny_env.seating.player import Player
from bonny_env.seating.seated_env import SeatedEnv
from bonny_env.seating.table import Seating
from bonny_env.support import Array, Events, Floats, Ints, Mask, as_actions, as_flags, checks


class Decisions(NamedTuple):
    """A `SelfPlayEnv` asks you to decide these, with a row for each game in which one of your seats has a choice.

    The number of rows varies, and can be 0.
    """

    #: The deciding seat sees this.
    observation: Array
    #: These flags mark its legal actions.
    action_mask: Mask
    #: This is the game's row in the env. The rows ascend.
    game: Ints
    #: This seat decides.
    seat: Ints
    #: This is the index of the game's opponent, or -1 in self-play. It is for a critic, and not for a policy.
    opponent: Ints
    #: With `initial_state`, this is the seat's state.
    state: Array | None = None
    #: With `initial_state`, these are the events since the seat's last decision, as a `MemoryPolicy` gets them.
    events: Events | None = None
    #: With a list of rules, this is the index of the game's own.
    rules_index: NDArray[np.int32] | None = None
    #: With `coalition`, this is the seat's place among yours in order of play, from 0. In self-play it is 0.
    place: Ints | None = None
    #: This counts the games within a series, from 0.
    game_number: Ints | None = None
    #: With `initial_state`, this says whether the state is new, as at the seat's first decision of a series.
    is_first: Mask | None = None


class StepResult(NamedTuple):
    """A `SelfPlayEnv` reports this about a step, with a row for each of its B games.

    A game can end on an opponent's move, so look at every row, and not only at those in which you moved.
    """

    #: These (B, players) rewards are by seat. They are 0 except in the step that ends a game.
    rewards: Floats
    #: Somebody has won.
    terminated: Mask
    #: The game ran out of turns.
    truncated: Mask
    #: With `luck=True`, this (B, players, 2) array says how much better than expected each seat threw. Its mean is 0.
    #: The first measure is the turn's value in coins, over the square root of the coins that the leader still needs.
    #: The second is the chance that this turn's dice win the game. With a list of rules, the values are those of the
    #: default rules at a table of that size, and their mean is taken over the game's own dice.
    luck: Floats | None
    #: These (B, players) flags mark your seats in the game that moved, and not in one that has just begun.
    is_yours: Mask
    #: This is the index of that game's opponent, or -1 in self-play.
    opponent: Ints
    #: If games were truncated, this has a row for each, to bootstrap from. The row shows the start of the turn that
    #: would have come next, with only `PASS` legal. It is seen from your seat, or in self-play from the seat of that
    #: turn.
    final: Decisions | None
    #: A game ended that was the last of its series.
    series_ended: Mask


#: `ask` keeps so many policies loaded, which covers all the opponents that a training config can list.
_KEPT_LOADED = 32


class _Asked(NamedTuple):
    """A policy that `ask` was given, as it was loaded."""

    given: PolicyLike
    players: list[Player]
    #: For each entry of the rules, an index into those.
    player_of: Array


class SelfPlayEnv(SeatedEnv):
    """Runs games that restart by themselves, in which you play every seat, or one against an opponent.

    Call `reset` first. Each step makes one move in every game: yours where you were asked, and otherwise the
    opponent's. Each opponent is thus asked once in a step about many games, which keeps a Torch module fast.

    Args:
        num_games, rules, seed, opponents, opponent_share, opponent_weights, observation, threads: These are as in
            `TransitionEnv`.
        skip_forced: If false, you are also asked where you have one legal action.
        initial_state: This function gives the states of so many seats, as a `MemoryPolicy`'s does. The env then keeps a
            state for each of your seats.
        luck: If true, `StepResult.luck` measures the luck of the dice, which is a control variate for returns.
        draw_rules: If true, each new series draws its rules from the list. Otherwise each row keeps its own.
        coalition: Against an opponent, you play this many seats in a row. Each still gets its own reward.
        series: So many games in a row have the same rules, seats and rivals. Your states and events run on through
            them.
    """

    def __init__(
        self,
        num_games: int,
        rules: RulesOrList = None,
        seed: int | None = None,
        *,
        opponents: Opponents | None = None,
        opponent_share: float = 1.0,
        opponent_weights: Sequence[float] | None = None,
        observation: str = "float",
        threads: int | None = None,
        skip_forced: bool = True,
        initial_state: Callable[[int], Array] | None = None,
        luck: bool = False,
        draw_rules: bool = False,
        coalition: int = 1,
        series: int = 1,
    ) -> None:
        super().__init__(
            num_games, rules, seed, observation, threads, opponents, opponent_share, opponent_weights, coalition
        )
        self._draws_rules = checks.flag("draw_rules", draw_rules)
        self._skip_forced = checks.flag("skip_forced", skip_forced)
        shape = (self.num_games, self._batch.games.seats, MEASURES)
        self._luck = np.zeros(shape, np.float32) if checks.flag("luck", luck) else None
        self._seating = Seating(
            self._batch,
            self._pool.policies,
            Pace.CHOICE if skip_forced else Pace.ACTION,
            None if self._luck is None else (self._dice_tables(), self._luck),
            series,
        )
        self._memory = None if initial_state is None else Memory(initial_state, self._batch)
        self._opponent = np.full(self.num_games, CALLER)
        self._recently_asked = deque[_Asked](maxlen=_KEPT_LOADED)
        #: A series has so many games.
        self.series = self._seating.series
        self._is_made = True

    def reset(self) -> Decisions:
        """Start new series, and return the first `Decisions`."""
        self._restart(self._batch.every)
        return self._next_decisions()

    def step(self, actions: ArrayLike, state: Array | None = None) -> tuple[Decisions, StepResult]:
        """Answer the last `Decisions` with an action for each, and with `initial_state` its next state too.

        It returns the next `Decisions` and a `StepResult`. Games that end start anew at once. An illegal action raises
        `IllegalActionError` before any game moves.
        """
        self._need_games()
        rows, seating, chosen = self._rows, self._seating, as_actions(actions, len(self._rows))
        self._refuse_illegal(rows, chosen)
        self._keep(state)
        self._is_ready, seating.actions[rows] = False, chosen
        seating.choose(self._batch.every, self._generators.rng)
        if self._luck is not None:
            self._luck.fill(0)
        seating.move(self._batch.every)
        rewards, terminated, truncated = seating.games.results()
        luck = None if self._luck is None else self._luck.copy()
        final = self._final(truncated.nonzero()[0])
        is_yours, opponent = seating.lineups == CALLER, self._opponent.copy()
        series_ended = seating.asked == GAME_OVER
        if self.series > 1:
            ended = series_ended.nonzero()[0]
            series_ended[ended] = seating.is_last_game(ended)
            seating.deal_again(ended[~series_ended[ended]])
        self._restart(series_ended.nonzero()[0])
        result = StepResult(rewards, terminated, truncated, luck, is_yours, opponent, final, series_ended)
        return self._next_decisions(), result

    def winning_actions(self) -> Mask:
        """Return (decisions, 70) flags for the legal actions that win at once."""
        self._need_games()
        return self._batch.games.winning_actions(self._rows)

    def state(self) -> Floats:
        """Return (decisions, 242) floats for a critic: each observation, and then all hands and the deck."""
        self._need_games()
        games = self._batch.games[self._rows]
        return games.states(games.to_act, self._batch.threads)

    def hands(self) -> NDArray[np.uint8]:
        """Return (decisions, 5, 7) counts of each seat's cards, with the decider's first, for a critic or a loss."""
        self._need_games()
        return self._batch.games.hands_seen_from(self._batch.games.to_act[self._rows], self._rows)

    def habits(self) -> Floats:
        """Return the (decisions, 4, 38) habits of the deciding seat's rivals, in order of play, for a critic or a loss.

        A drawn stranger has its aim and its answer one-hot, its later aim and answer one-hot, the number of bombs after
        which it changes over 6, and its boldness from 0 to 1. Any other seat has zeros.
        """
        self._need_games()
        rows = self._rows
        found = np.zeros((len(rows), MAX_PLAYERS - 1, HABIT_SIZE), np.float32)
        deciders, sizes = self._batch.games.to_act[rows], self._batch.games.num_players[rows]
        for policy, among_rows, seats, state in self._seating.drawn_seats(rows):
            distance = (seats - deciders[among_rows]) % sizes[among_rows]
            found[among_rows, distance - 1] = policy.habit_features(state)
        return found

    def expected_dice(self) -> Floats:
        """Return (decisions, 2) values of the dice on the table, in the two measures of `StepResult.luck`.

        The first is not divided by the square root.
        """
        self._need_games()
        return self._batch.games[self._rows].expected_dice(self._dice_tables())

    def ask(self, policy: PolicyLike, rng: np.random.Generator, where: ArrayLike | None = None) -> Ints:
        """Return what a policy without memory would play at your decisions, or at those that `where` marks.

        Load the policy once and pass the object. Except in a mixed batch, a name is loaded again at each call.
        """
        self._need_games()
        batch = self._batch
        asked = next((each for each in self._recently_asked if each.given is policy), None)
        if asked is None or (isinstance(policy, str | os.PathLike) and not batch.rules.is_mixed):  # a file may change
            loaded, indices = resolve_for_each(policy, batch.rules.distinct)
            players = [Player(without_memory(each, "in ask"), batch.rules, batch.threads) for each in loaded]
            self._recently_asked.append(asked := _Asked(policy, players, batch.rules.by_entry(indices)))
        rows = self._rows if where is None else self._rows[as_flags(where, len(self._rows))]
        actions, is_choice = self._seating.actions[rows], self._seating.asked[rows] == CALLER
        player_of = asked.player_of[batch.rules.entry[rows]]
        for index in np.bincount(player_of[is_choice]).nonzero()[0].tolist():
            is_own = is_choice & (player_of == index)
            actions[is_own] = asked.players[index].ask(batch.games, rng, rows[is_own])
        return np.asarray(actions)

    def snapshot(self) -> dict[str, Array]:
        """Return the games, their opponents, all memories and the env's generator, as plain numeric arrays."""
        self._need_games()
        memories = {name: states.copy() for name, states in self._storable_states().items()}
        drawn = {"opponent": self._opponent.copy(), "learner_seat": self._first_seats(self._batch.every)}
        if self._pool.has_mixtures:
            drawn["members"] = self._pool.member_of[self._seating.lineups.clip(CALLER)]
        if self.series > 1:
            drawn |= {"series": np.array([self.series]), "game_number": self._seating.game_number.copy()}
        drawn["opponent_share"] = np.array([self.opponent_share])
        drawn["opponents_digest"] = snapshots.json_bytes(self._pool.digest())
        generator = {"generator": snapshots.json_bytes(self._generators.rng.bit_generator.state)}
        return snapshots.write(self._batch) | drawn | memories | generator

    def restore(self, arrays: Mapping[str, ArrayLike]) -> Decisions:
        """Go on exactly from the snapshot of an env with the same arguments, and return the open `Decisions`.

        One that does not fit raises `ValueError`, so repeat your last `set_opponents` first. An opponent counts by its
        digest, or without one by its name. Default names can be equal, so give your own policies names.
        """
        if "opponents_digest" in arrays and snapshots.stored_json(arrays, "opponents_digest") != self._pool.digest():
            raise ValueError(
                "the snapshot's games have other opponents, or other weights for them: first give this env the same "
                "ones with set_opponents. To go on against those that it has, remove the snapshot's 'opponents_digest'"
            )
        game_number = self._stored_game_numbers(arrays)
        opponents, seats = (snapshots.stored(arrays, name, self._opponent) for name in ("opponent", "learner_seat"))
        if opponents.min() < CALLER or opponents.max() >= self._pool.count:
            raise ValueError("the snapshot's games have other opponents")
        members = snapshots.stored(arrays, "members", self._seating.lineups) if self._pool.has_mixtures else None
        if members is not None and ((members < 0) | (members >= self._pool.sizes[opponents, None])).any():
            raise ValueError("the snapshot's games have other members of a mixture")
        sizes = self._batch.rules.seats[snapshots.rules_index(self._batch, arrays, self._draws_rules)]
        if ((seats < 0) | (seats >= sizes)).any():
            raise ValueError("the snapshot's 'learner_seat' is no seat")
        if (snapshots.stored(arrays, "phase", self._batch.games.phase) == Phase.OVER).any():
            raise ValueError("the snapshot has a game that is over, and here every game has a move")
        states_in_it = {name for name in arrays if name.startswith(("states", "memory."))}
        if unused := states_in_it - self._storable_states().keys():
            raise ValueError(f"the snapshot has memory that this env does not keep: {min(unused)!r}")
        share = checks.number("opponent_share", snapshots.stored(arrays, "opponent_share", np.zeros(1))[0], 0, 1)
        memories = [(own, snapshots.stored(arrays, name, own)) for name, own in self._storable_states().items()]
        rng = snapshots.stored_generator(arrays, "generator")
        snapshots.restore(self._batch, self._with_own_log_size(arrays), self._draws_rules)
        self._generators.rng, self._opponent, self.opponent_share = rng, opponents, share
        self._seating.game_number[:] = game_number
        lineups = self._pool.lineups(self._batch.every, opponents, seats, members)
        for own, states in memories:
            own[:] = states
        for index, memory in self._memories().items():
            if memory.states.dtype.hasobject:  # it was not stored, so it is told its games from their start
                self._batch.log.mark_unread(*np.nonzero(lineups == index))
        self._seating.seat(self._batch.every, lineups)  # last, since it asks compiled policies
        return self._next_decisions()

    def _stored_game_numbers(self, arrays: Mapping[str, ArrayLike]) -> Array | int:
        series = snapshots.stored(arrays, "series", np.ones(1, np.int64))[0] if "series" in arrays else 1
        if series != self.series:
            raise ValueError(f"the snapshot has series={series}, and this env has series={self.series}")
        numbers = snapshots.stored(arrays, "game_number", self._seating.game_number) if series > 1 else 0
        if np.min(numbers) < 0 or np.max(numbers) >= series:
            raise ValueError("the snapshot's 'game_number' lies outside its series")
        return numbers

    def _with_own_log_size(self, arrays: Mapping[str, ArrayLike]) -> Mapping[str, ArrayLike]:
        """How many events an env keeps depends on the opponents that it has had, and not only on those that it has."""
        log = self._batch.log
        if not log.size or (self._memories() and "logs" not in arrays):
            return arrays
        return {**arrays, "logs": log.fitted(np.asarray(arrays["logs"])) if self._memories() else log.rings}

    def _keep(self, state: Any) -> None:
        if self._memory is not None:
            states, rows = self._memory.states, self._rows
            if fault := state_fault(state, (len(rows), *states.shape[2:]), states.dtype):
                raise ValueError(f"with initial_state, each step {fault}")
            self._memory.keep(rows, self._batch.games.to_act[rows], state)
        elif state is not None:
            raise ValueError("this env keeps no state: make it with initial_state")

    def _restart(self, rows: Array) -> None:
        if len(rows):
            if self._draws_rules:
                self._batch.change_rules(rows, self._generators.draw(rows, len(self._batch.rules.listed)))
            lineups = self._pool.draw(rows, self._generators, share=self.opponent_share)
            self._opponent[rows] = self._pool.opponent_of[lineups.max(axis=1)]
            self._seating.start(rows, lineups)

    def _reseat(self, rows: Array, lineups: Array) -> None:
        """It drops a move that an earlier opponent has chosen, and that is yet to be played."""
        self._opponent[rows] = self._pool.opponent_of[lineups.max(axis=1)]
        self._seating.seat(rows, lineups)

    def _next_decisions(self) -> Decisions:
        batch, seating = self._batch, self._seating
        to_act = seating.asked if self._skip_forced else seating.lineups[batch.every, batch.games.to_act]
        rows = self._rows = (to_act == CALLER).nonzero()[0]
        decisions = self._decisions(
            rows, batch.games.to_act[rows], *batch.games.choices(rows, self._form, batch.threads)
        )
        self._is_ready = True
        return decisions

    def _final(self, rows: Array) -> Decisions | None:
        if not len(rows):
            return None
        games = self._batch.games[rows]
        following = (games.active + 1) % games.num_players
        games.update(phase=Phase.BEFORE_ROLL, active=following, to_act=following)
        seats = np.where(self._opponent[rows] == CALLER, following, self._first_seats(rows))
        only_pass = np.tile(np.arange(NUM_ACTIONS) == PASS, (len(rows), 1))
        return self._decisions(rows, seats, games.observe(seats, form=self._form), only_pass)

    def _decisions(self, rows: Array, seats: Array, seen: Array, masks: Mask) -> Decisions:
        state, events, is_first = (None, None, None) if self._memory is None else self._memory.recall(rows, seats)
        index = self._batch.rules.entry[rows] if isinstance(self.rules, tuple) else None
        opponents, place = self._opponent[rows], None
        if self._coalition > 1:
            place = (seats - self._first_seats(rows)) % self._batch.rules.seats_in(rows) * (opponents != CALLER)
        return Decisions(
            seen,
            masks,
            rows.copy(),
            seats.astype(np.int64),
            opponents,
            state,
            events,
            index,
            place,
            self._seating.game_number[rows],
            is_first,
        )

    def _dice_tables(self) -> Array:
        rules = self._batch.rules
        is_list = isinstance(rules.given, tuple)
        return mixed_expectation_tables(rules.most_seats) if is_list else expectation_tables(rules.given)

    def _memories(self) -> dict[int, Memory]:
        return self._seating.memories | ({} if self._memory is None else {CALLER: self._memory})

    def _storable_states(self) -> dict[str, Array]:
        """Views, by their names in a snapshot. Only your own numbers keep their dtype, and all else is bytes."""
        plain = {index: each.states for index, each in self._memories().items() if not each.states.dtype.hasobject}
        own = {"states": plain.pop(CALLER)} if CALLER in plain and plain[CALLER].dtype.kind in "biuf" else {}
        return own | {f"memory.{index}": states.reshape(-1).view(np.uint8) for index, states in plain.items()}
