"""`review`: what each choice of a seat cost, and what luck gave it."""

import dataclasses
import itertools
from collections.abc import Callable
from os import PathLike

from bonny_agents.analysis import Analysis, Lead
from bonny_agents.arena.review.chance_curve import curve_of
from bonny_env import Game, Replay
from bonny_env.render import move_log
from bonny_env.support import Json, checks, counted, one_line

FORMAT = 1
MAX_MOVES = 20_000
#: Turns of playouts, which the choices that differ from the hint share.
BUDGET = 400_000
BY_PLAYOUTS = (
    "No judge holds under these rules, so the chances come from games that heuristic plays out, and are rough."
)


@dataclasses.dataclass(frozen=True)
class Choice:
    """One of the seat's own, judged on its view alone."""

    #: The move that a hint gives here, unless the one played did as well.
    best: int
    best_words: str
    #: In the chance to win, and its standard error.
    cost: float
    error: float
    is_mistake: bool
    #: For a mistake, the seat's chance to win after the best move, as far as it could see. The cost is a part of this.
    best_chance: float | None = None


@dataclasses.dataclass(frozen=True)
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


@dataclasses.dataclass(frozen=True)
class Review:
    """`review` returns this. Its figures are the reviewed seat's chances to win, and `start + luck + play = result`."""

    #: This seat was reviewed.
    seat: int
    #: These name who sat in each seat.
    names: tuple[str, ...]
    #: Each move has its number `move`, its `seat`, its `words`, all seats' `chances` after it, and its `luck`. A choice
    #: of the reviewed seat also has `choice`, with the hinted move as `best` and `best_words`, its `cost`, the cost's
    #: standard `error`, `is_mistake`, and for a mistake the `best_chance` that the seat could see.
    moves: tuple[ReviewedMove, ...]
    #: The seat had this chance at the start.
    start: float
    #: This is 1 for a win, and 0 for a loss, a forfeit or a truncated game. A game that was left has its last chance.
    result: float
    #: This names the judge. It is "playouts" under rules that the judge does not know, or near the turn limit.
    #: `heuristic` then plays the games out, and only large mistakes show.
    judged_by: str
    #: If the game ended without a winner or before its end, this says why.
    ending: str | None = None
    #: If the seat is a language model's, this share of its choices got the default move.
    invalid_rate: float | None = None
    #: A forfeit or a limit on steps, and no move, made this part of `play`.
    ending_effect: float = 0.0

    @property
    def luck(self) -> float:
        """This sums the chance after each move's dice and cards, less its mean over all that could have fallen."""
        return sum(move.luck for move in self.moves)

    @property
    def play(self) -> float:
        """This is the effect of all seats' choices, and whatever the judge missed. A forced move adds nothing."""
        return self.result - self.start - self.luck

    @property
    def own_play(self) -> float:
        """This part of `play` came at the reviewed seat's moves."""
        chances = [self.start, *(move.chances[self.seat] for move in self.moves)]
        chances[-1] -= self.ending_effect
        changes = zip(self.moves, itertools.pairwise(chances), strict=True)
        return sum(after - before - move.luck for move, (before, after) in changes if move.seat == self.seat)

    @property
    def rivals_play(self) -> float:
        """This part of `play` came at the other seats' moves."""
        return self.play - self.own_play - self.ending_effect

    @property
    def mistakes(self) -> list[ReviewedMove]:
        """These are the seat's moves that cost more than 0.3 points plus 2.5 standard errors, with the costliest first.

        The playouts have a fixed budget, so a small mistake can go unnoticed.
        """
        costs = {move: move.choice.cost for move in self.moves if move.choice and move.choice.is_mistake}
        return sorted(costs, key=lambda move: -costs[move])

    @property
    def cost(self) -> float:
        """This sums the costs of the seat's mistakes."""
        return sum(move.choice.cost for move in self.mistakes if move.choice)

    def to_dict(self) -> Json:
        """Return everything as JSON values."""
        totals = {name: getattr(self, name) for name in ("luck", "play", "own_play", "rivals_play", "cost")}
        return {"format": FORMAT, **dataclasses.asdict(self), **totals}

    def totals(self) -> str:
        count, choices = len(self.mistakes), sum(move.choice is not None for move in self.moves)
        name = one_line(self.names[self.seat])
        whose = "your" if name == "you" else f"{name}'s"
        ending = f", the ending {100 * self.ending_effect:+z.0f}" if self.ending_effect else ""
        return (
            (f"{self.ending}. " if self.ending else "")
            + f"From {self.start:.0%} to {self.result:.0%}: luck {100 * self.luck:+z.0f} points{ending}, "
            f"{whose} play {100 * self.own_play:+z.0f} and the rivals' {100 * self.rivals_play:+z.0f}. "
            f"Of {whose} {counted(choices, 'choice')}, "
            + (f"{count} cost {100 * self.cost:.1f} points in all." if count else "none was a clear mistake.")
            + ("" if self.invalid_rate is None else f" It gave {move_log.unanswered(self.invalid_rate)}.")
        )

    def __str__(self) -> str:
        lines = [
            f"move {move.move}: {move.words} cost {100 * move.choice.cost:.1f} points; better: {move.choice.best_words}"
            for move in self.mistakes
            if move.choice
        ]
        return "\n".join([*lines, self.totals()]) + (f"\n{BY_PLAYOUTS}" if self.judged_by == "playouts" else "")


def review(
    replay: Replay | str | PathLike[str],
    seat: int | str = 0,
    *,
    seed: int = 0,
    open_hands: bool = True,
    progress: Callable[[float], object] | None = None,
) -> Review:
    """Split a replay of up to 20,000 moves into luck and play for one seat, and return a `Review`.

    The chances are those of the real position, and come from a judge, except that a certain win counts as 1. The judge
    has seen only good play, so it may assign part of a blunder's cost to later moves.

    The cost of a move uses only what the seat knew. A move that differs from the hint is played out beside the hinted
    one, in the same determinizations. So a cost is a part of the best chance that the seat could see, and can exceed
    its chance in the real position.

    Args:
        replay: This is a `Replay` or its file.
        seat: This is the seat's number, or the name of who sat there.
        seed: This fixes the playouts.
        open_hands: If false, the chances and the luck also rest only on what the seat saw. A rival's hidden draw then
            counts as play, and not as luck.
        progress: This is called with the share that is done.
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
    report = progress or (lambda _: None)
    viewer = None if checks.flag("open_hands", open_hands) else seat
    start, chances, luck, judged_by, ending = curve_of(replay, seed, viewer, lambda done: report(done / 3))
    choices = _choices(replay, seat, seed, lambda done: report((1 + 2 * done) / 3))
    last = replay.game()
    played = [(None, "the set-up"), *((each.seat, each.words) for each in last.events() if each.kind == "action")]
    moves = tuple(
        ReviewedMove(move, mover, words, tuple(chances[move].tolist()), float(luck[move, seat]), choices.get(move))
        for move, (mover, words) in enumerate(played)
    )
    return Review(
        seat,
        replay.names,
        moves,
        float(start[seat]),
        float(chances[-1, seat]),
        judged_by,
        move_log.unusual_ending(last.view(None), replay.forfeit, replay.truncated),
        replay.invalid_rates[seat] if replay.invalid_rates else None,
        float(ending[seat]),
    )


def seating_of(names: tuple[str, ...]) -> str:
    return ", ".join(f"player_{seat} is {one_line(name)}" for seat, name in enumerate(names))


def _choices(replay: Replay, seat: int, seed: int, report: Callable[[float], object]) -> dict[int, Choice]:
    """By the move's number. A move is compared with the hint, in other worlds than those that chose the hint."""
    choices, disputed = dict[int, Choice](), list[tuple[int, Game, Analysis, int]]()
    for number, (game, move) in enumerate(zip(replay.follow(), replay.moves[1:], strict=False), 1):
        if move.action is not None and game.to_act == seat and len(game.legal_actions()) > 1:
            position = game.clone()
            analysis = Analysis(position, seed)
            choices[number] = _choice(position, move.action, Lead(0, 0))
            if not analysis.is_as_good_as_the_best(move.action):
                disputed.append((number, position, analysis, move.action))
            report(number / len(replay.moves) / 2)
    for done, (number, position, analysis, played) in enumerate(disputed, 1):
        if (cost := analysis.cost_of(played, BUDGET / len(disputed))).mean > 0:
            choices[number] = _choice(position, analysis.best, cost)
            if cost.is_clear:
                best_chance = max(analysis.chances([analysis.best])[0], cost.mean)
                choices[number] = dataclasses.replace(choices[number], best_chance=best_chance)
        report((1 + done / len(disputed)) / 2)
    return choices


def _choice(game: Game, best: int, cost: Lead) -> Choice:
    return Choice(best, game.describe(best), float(cost.mean), float(cost.error), cost.is_clear)
