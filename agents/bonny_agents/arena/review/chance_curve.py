"""Each seat's chance to win after every move of a replay, and how much of each change was luck."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bonny_agents.arena.luck.judge import Judge, load_judge
from bonny_agents.arena.luck.move_luck import expected_chances, is_dealt_evenly, judged
from bonny_agents.policies.bots import HeuristicBot
from bonny_agents.policies.simulation import simulate, turns_to_go, values_hold
from bonny_env import Event, Game, Replay
from bonny_env.engine import Positions
from bonny_env.policy import info_of
from bonny_env.seating import NO_ACTION
from bonny_env.support import Array, one_blas_thread

#: Where no judge holds, a curve's playouts come to about this many turns, within these bounds for each position.
PLAYOUT_TURNS, FEWEST_PLAYOUTS, MOST_PLAYOUTS = 1_500_000, 256, 2000
#: Worlds whose mean the judge gives for what one seat can see, and those of them in which all of chance is listed.
JUDGED_WORLDS, BRANCHED_WORLDS = 256, 16
#: `heuristic` takes no notice of the turn limit, so in this many last rounds its own move is no measure of a position.
LAST_ROUNDS = 3


class Curve(NamedTuple):
    #: By seat, the chance before the set-up.
    start: Array
    #: (moves, seats): the chance after each move, and what its dice and cards gave.
    chances: Array
    luck: Array
    #: The judge's name, or "playouts".
    judged_by: str
    #: By seat, what a forfeit or a limit on steps added to the last chance.
    ending: Array


class Point(NamedTuple):
    """On the curve, after one move. Each array is by seat."""

    chances: Array
    #: Before the move's dice and cards fell, or None if the viewer saw none fall.
    expected: Array | None
    is_forced: bool
    #: What the best next move adds to `chances`, where playouts would not play it.
    best_move_adds: Array


class ChanceEstimator:
    """Gives the chances in a replay's positions: by the judge where its values hold, and else by playouts.

    Args:
        viewer: the seat to whose knowledge it keeps. With None it sees all hands.
    """

    def __init__(self, replay: Replay, judge: Judge, seed: int = 0, viewer: int | None = None) -> None:
        self._replay, self._rules, self._viewer = replay, replay.rules, viewer
        is_judged = values_hold(info_of(judge).rule_range, replay.rules, replay.game().view(None)["turn"])
        self.judge = judge if is_judged else None
        self._playouts = _playouts_for(replay)
        # The same at every move, so that their noise cancels in a difference.
        self._seeds = np.random.default_rng(seed).integers(2**63, size=MOST_PLAYOUTS)

    def points(self) -> Iterator[Point]:
        """One for each move. `curve_of` joins them."""
        before, worlds, told = None, None, 0
        for move, game in zip(self._replay.moves, self._replay.follow(), strict=True):
            expected, events = None, game.events(since=told)
            if before is not None and worlds is not None and any(map(self._sees_chance_in, events)):
                expected = self._chances(before, worlds, move.action)
            is_forced = before is not None and self._is_forced(before)
            before, worlds, told = game.clone(), self._worlds(game, self._playouts), told + len(events)
            chances = self._chances(before, worlds)
            yield Point(chances, expected, is_forced, self._with_the_best_move(before, worlds, chances) - chances)

    def at_the_end(self) -> Array:
        """The result. A game that was left counts by its chances, and the rivals of a seat that forfeits share its."""
        game, forfeit = self._replay.game(), self._replay.forfeit
        if self._replay.truncated:
            return np.zeros(self._rules.num_players)
        chances = self._chances(game, self._worlds(game, MOST_PLAYOUTS))
        if forfeit is None:
            return chances
        shares = (chances + 1e-9) * (np.arange(len(chances)) != forfeit)
        return np.asarray(shares / shares.sum())

    def _with_the_best_move(self, game: Game, worlds: Positions, chances: Array) -> Array:
        seat = game.to_act
        if self.judge is not None or seat is None or self._viewer not in (None, seat):
            return chances
        legal, turns_left = game.legal_actions(), self._rules.max_turns - game.view(None)["turn"]
        if len(legal) == 1 or turns_left > LAST_ROUNDS * self._rules.num_players:
            return chances
        return max([chances, *(self._chances(game, worlds, action) for action in legal)], key=lambda each: each[seat])

    def _sees_chance_in(self, event: Event) -> bool:
        return event.kind != "action" and (self._viewer is None or event.seen_by(self._viewer).id is not None)

    def _is_forced(self, game: Game) -> bool:
        """As far as the viewer can tell."""
        view = game.view(None)
        has_no_say = view["hand_sizes"][view["to_act"]] == 0 or view["phase"] in ("keep", "bomb")
        is_public = has_no_say or (view["phase"] == "before_roll" and view["card_played"])
        return (is_public or self._viewer in (None, game.to_act)) and len(game.legal_actions()) == 1

    def _worlds(self, game: Game, playouts: int) -> Positions:
        if self._viewer is None:
            real = game.to_positions()
            return real if self.judge else real[np.zeros(playouts, int)].reseed(self._seeds[:playouts])
        return game.knowledge(self._viewer).worlds(self._seeds[: JUDGED_WORLDS if self.judge else playouts])

    def _chances(self, game: Game, worlds: Positions, action: int | None = None) -> Array:
        """In the position, or over all that can fall after an action."""
        seen = game.to_positions() if self._viewer is None else game.knowledge(self._viewer)
        if seen.is_decided(action=action):
            return np.asarray(np.arange(self._rules.num_players) == game.view(None)["active"], float)
        moves = np.full(len(worlds), NO_ACTION if action is None else action)
        if self.judge is None:
            results = simulate(worlds, 0, moves, HeuristicBot(self._rules), np.random.default_rng(0))
            return np.asarray(results.mean(axis=0))
        chances, few = judged(worlds, self.judge), slice(BRANCHED_WORLDS)
        if action is None:
            return np.asarray(chances.mean(axis=0))
        change = expected_chances(worlds[few], moves[few], self.judge) - chances[few]
        return np.asarray(chances.mean(axis=0) + change.mean(axis=0)).clip(0, 1)


def curve_of(
    replay: Replay, seed: int = 0, viewer: int | None = None, progress: Callable[[float], object] | None = None
) -> Curve:
    """With a viewer, it rests only on what that seat saw.

    The position before a forced move is worth what the move is expected to give, so only a choice counts as play.
    """
    estimator, points = ChanceEstimator(replay, load_judge(True, replay.rules), seed, viewer), []
    with one_blas_thread():
        for point in estimator.points():
            points.append(point)
            if progress:
                progress(len(points) / len(replay.moves))
    chances = np.array([point.chances for point in points])
    best_moves_add = np.array([point.best_move_adds for point in points])
    luck = np.zeros_like(chances)
    for move in reversed(range(1, len(points))):
        _, expected, is_forced, _ = points[move]
        luck[move] = 0 if expected is None else chances[move] - expected
        if is_forced:
            chances[move - 1] = chances[move] - luck[move]
            best_moves_add[move - 1] += best_moves_add[move]
    if is_dealt_evenly(replay.rules, replay.start):  # all seats had one chance, which is below 1/n if time is short
        luck[0] = chances[0] - chances[0].mean()
    start = chances[0] - luck[0]
    chances, start = chances + best_moves_add, start + best_moves_add[0]
    ending = np.zeros_like(start)
    if replay.forfeit is not None or replay.truncated:
        ending = (result := estimator.at_the_end()) - chances[-1]
        chances[-1] = result
    return Curve(start, chances, luck, estimator.judge.name if estimator.judge else "playouts", ending)


def _playouts_for(replay: Replay) -> int:
    first = next(replay.follow()).view(None)
    turns_for_one = len(replay.moves) * turns_to_go(replay.rules, first) * 3 / 4
    return int(np.clip(PLAYOUT_TURNS / turns_for_one, FEWEST_PLAYOUTS, MOST_PLAYOUTS))
