"""`review`: what each choice of a seat cost, and what luck gave it."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from bonny_agents.advice import champion
from bonny_agents.arena.judge import load_judge
from bonny_agents.arena.luck import Course, is_dealt_evenly, luck_by_move
from bonny_agents.policies.bots import HeuristicBot
from bonny_agents.policies.simulation import can_judge, simulate
from bonny_env import Game, Replay, Rules
from bonny_env.actions import MOVES, Kind
from bonny_env.engine import Array, States, branches, take, winning_actions
from bonny_env.seating import NO_ACTION
from bonny_env.support import checks

FORMAT = 1
MAX_MOVES = 20_000
#: Worlds in which every legal move is tried, and other ones in which the best of them meets the one played.
SCOUTING, MEASURING = 96, 768
#: Games that are played out are so much noisier than a network's values that they get this many times the worlds.
PLAYOUT_FACTOR = 4
#: Games that are played out from each position, for the chances where no judge holds.
PLAYOUTS = 1000
#: A mistake costs this many standard errors more than this, which allows for the champion's own errors.
CERTAINTY, LEAST_MISTAKE = 2.5, 0.004


@dataclass(frozen=True)
class Choice:
    """One of the seat's own, judged on its view alone."""

    #: The best move found, which is the one played unless another did better.
    best: int
    best_words: str
    #: In the chance to win, and its standard error.
    cost: float
    error: float
    is_mistake: bool


@dataclass(frozen=True)
class ReviewedMove:
    #: Its number in the replay. Move 0 is the set-up.
    move: int
    #: Who made it, and in words.
    seat: int | None
    words: str
    #: Every seat's chance to win after it.
    chances: tuple[float, ...]
    #: What its throws and draws gave the reviewed seat.
    luck: float
    choice: Choice | None


@dataclass(frozen=True)
class Review:
    """What `review` found. In the reviewed seat's chance to win, `start` + `luck` + `play` = `result`."""

    seat: int
    names: tuple[str, ...]
    moves: tuple[ReviewedMove, ...]
    start: float
    #: 1 for a win, 0 for a loss, and for an unfinished game its last chance.
    result: float
    #: Where the chances come from: the judge, or "playouts" by `heuristic` under rules that the judge does not know.
    judged_by: str

    @property
    def luck(self) -> float:
        return sum(move.luck for move in self.moves)

    @property
    def play(self) -> float:
        """What all seats' choices came to, and what the judge missed."""
        return self.result - self.start - self.luck

    @property
    def mistakes(self) -> list[ReviewedMove]:
        """The costliest first."""
        costs = {move: move.choice.cost for move in self.moves if move.choice and move.choice.is_mistake}
        return sorted(costs, key=lambda move: -costs[move])

    @property
    def cost(self) -> float:
        """Of the seat's own mistakes."""
        return sum(move.choice.cost for move in self.mistakes if move.choice)

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **dataclasses.asdict(self), "luck": self.luck, "play": self.play, "cost": self.cost}

    def totals(self) -> str:
        count, choices = len(self.mistakes), sum(move.choice is not None for move in self.moves)
        return (
            f"From {self.start:.0%} to {self.result:.0%}: luck {100 * self.luck:+.0f} points, "
            f"and the play of all seats {100 * self.play:+.0f}. Of {self.names[self.seat]}'s {choices} choices, "
            + (f"{count} cost {100 * self.cost:.1f} points in all." if count else "none was a clear mistake.")
        )

    def __str__(self) -> str:
        lines = [
            f"move {move.move}: {move.words} cost {100 * move.choice.cost:.1f} points; better: {move.choice.best_words}"
            for move in self.mistakes
            if move.choice
        ]
        return "\n".join([*lines, self.totals()])


def review(
    replay: Replay | str | PathLike[str],
    seat: int | str = 0,
    *,
    seed: int = 0,
    progress: Callable[[float], object] | None = None,
) -> Review:
    """Review a replay, or its file, for one seat: its number, or who sat there.

    `progress` is called with the share that is done.
    """
    replay = replay if isinstance(replay, Replay) else Replay.load(replay)
    rules, seed = replay.rules, checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    if isinstance(seat, str):
        if replay.names.count(seat) != 1:
            raise ValueError(f"{checks.shown(seat)} names no one seat of this game: {seating_of(replay.names)}")
        seat = replay.names.index(seat)
    seat = checks.whole_number("seat", seat, 0, rules.num_players - 1)
    if len(replay.moves) > MAX_MOVES:
        raise ValueError(f"a review takes at most {MAX_MOVES:,} moves, and this replay has {len(replay.moves):,}")
    course, analyst, report = Course.of(replay), _Analyst(rules, seat, seed), progress or (lambda _: None)
    is_judged = analyst.has_values(course.games[-1:])
    if is_judged:
        judge = load_judge(True, rules)
        chances, lucks = luck_by_move(replay, course, judge)
        luck = lucks[:, seat]
    else:
        chances, luck = np.zeros((len(replay.moves), rules.num_players)), np.zeros(len(replay.moves))
        chances[0] = analyst.played_out(course.games[:1])
        luck[0] = (chances[0, seat] - 1 / rules.num_players) * is_dealt_evenly(rules, replay.start)

    moves = [ReviewedMove(0, None, "the set-up", tuple(chances[0].tolist()), float(luck[0]), None)]
    for number, action in enumerate(course.actions.tolist(), 1):
        report(number / len(replay.moves))
        before, after = course.games[number - 1 : number], course.games[number : number + 1]
        if not is_judged:
            chances[number] = analyst.played_out(after)
            if replay.moves[number].outcomes:
                luck[number] = chances[number, seat] - analyst.expected(before, action)[seat]
        game = Game.from_record(before, rules)
        choice = analyst.choice(game, action, number) if game.to_act == seat and len(game.legal_actions()) > 1 else None
        now = tuple(chances[number].tolist())
        moves.append(ReviewedMove(number, game.to_act, game.describe(action), now, float(luck[number]), choice))
    start, result = float(chances[0, seat] - luck[0]), float(chances[-1, seat])
    return Review(seat, replay.names, tuple(moves), start, result, judge.name if is_judged else "playouts")


def seating_of(names: tuple[str, ...]) -> str:
    return ", ".join(f"player_{seat} is {name}" for seat, name in enumerate(names))


def _essence(view: dict[str, Any], action: int) -> object:
    """The same for rerolls that differ only in which of two like dice they throw."""
    move = MOVES[action]
    if move.kind != Kind.REROLL:
        return action
    colours, faces = view["dice"][view["active"]], view["faces"]
    return tuple(sorted(colours[slot] for slot in move.slots)), tuple(sorted(faces[slot] for slot in move.slots))


class _Analyst:
    """Knows what one seat knows: it deals the cards that the seat cannot see anew in every world."""

    def __init__(self, rules: Rules, seat: int, seed: int) -> None:
        self._rules, self._seat, self._seed = rules, seat, seed
        self._champion, self._bot = champion(rules), HeuristicBot(rules)

    def has_values(self, record: States) -> bool:
        return can_judge(self._champion, self._rules, int(record["turn"][0]))

    def choice(self, game: Game, played: int, number: int) -> Choice:
        """The best move is picked in some worlds and measured in others, for picking flatters it."""
        record, rng = game.to_record(), np.random.default_rng([self._seed, number])
        view = game.view(None)
        distinct = {_essence(view, action): action for action in [*game.legal_actions(), played]}
        legal, wins = np.array(list(distinct.values())), winning_actions(record)[0]
        if wins.any():
            best = played if wins[played] else int(wins.argmax())
        else:
            scouted = self._tried(record, legal, SCOUTING, rng).mean(axis=1)
            best = played if scouted[legal == played] >= scouted.max() - 1e-6 else int(legal[scouted.argmax()])
        cost = error = 0.0
        if best != played:
            leads = np.subtract(*self._tried(record, np.array([best, played]), MEASURING, rng))
            cost, error = max(float(leads.mean()), 0), float(leads.std() / len(leads) ** 0.5)
        best = best if cost else played
        return Choice(best, game.describe(best), cost, error, cost > LEAST_MISTAKE + CERTAINTY * error)

    def expected(self, record: States, action: int) -> Array:
        """Each seat's chance after an action, over all that can fall."""
        found = next(branches(record, np.array([action])))
        picks = np.searchsorted(found.chances.cumsum(), (np.arange(PLAYOUTS) + 0.5) / PLAYOUTS)
        return self.played_out(take(found.games, picks))

    def played_out(self, records: States) -> Array:
        """Each seat's chance. The worlds are the same at every move, so that their noise cancels in a difference."""
        rng, roots = np.random.default_rng(self._seed), take(records, np.arange(PLAYOUTS) % len(records))
        seeds, no_moves = rng.integers(2**63, size=PLAYOUTS), np.full(PLAYOUTS, NO_ACTION)
        results = simulate(roots, self._seat, seeds, no_moves, self._bot, self._rules, rng)
        return np.asarray(np.roll(results.mean(axis=0), self._seat))

    def _tried(self, record: States, moves: Array, worlds: int, rng: np.random.Generator) -> Array:
        """(moves, worlds): the seat's chance after each move, in the same worlds."""
        has_values = self.has_values(record)
        seeds = rng.integers(2**63, size=worlds if has_values else worlds * PLAYOUT_FACTOR)
        roots, guide = take(record, np.zeros(len(moves) * len(seeds), int)), self._champion if has_values else self._bot
        arguments = (np.tile(seeds, len(moves)), moves.repeat(len(seeds)), guide, self._rules, rng)
        results = simulate(roots, self._seat, *arguments, judged_after=0 if has_values else None)
        return np.reshape(results[:, 0], (len(moves), -1))
