"""Makes a run visible: its metrics, games against its rivals, and snapshots of its policy."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import InitVar, dataclass
from typing import Any, NamedTuple

from bonny_agents import Result, match
from bonny_env import Rules
from bonny_env.policy import AnyPolicy
from bonny_env.support import side_output
from bonny_train.run.learner import FrozenPolicy
from bonny_train.run.storage.board import Board
from bonny_train.run.storage.checkpoints import Counters
from bonny_train.run.storage.folder import RunFolder

#: A run is cut into this many equal parts, and logs once in each, so that a long run's files stay small.
LOGGED_PARTS = 2000

_SetOpponents = Callable[[object, Sequence[float] | None], None]


class Measuring(NamedTuple):
    """The settings of a `Config` that the monitor needs."""

    rules: Rules
    series: int
    eval_seconds: float
    eval_steps: int | None
    eval_games: int
    snapshot_steps: int | None
    progress: Callable[[int, float], float]


@dataclass(frozen=True)
class Progress:
    """A callback gets this after each update.

    On Ray it shows the last checkpoint's policy, and new opponents reach the workers about a second later.
    """

    #: The run has learned from so many decisions.
    steps: int
    #: It has spent so long on collecting and learning, without compiling, measuring or saving.
    seconds: float
    #: This share of the run is done.
    done: float
    #: These are this update's metrics, with the win rates if it was measured.
    metrics: dict[str, float]
    #: This is a frozen copy of the policy at this step. Its `save(path)` writes its file.
    policy: Any
    #: Internal: what `set_opponents` calls. It is no field and stays out of copies, since a running loop cannot be
    #: pickled.
    on_opponents: InitVar[_SetOpponents | None] = None

    def __post_init__(self, on_opponents: _SetOpponents | None) -> None:
        vars(self)["on_opponents"] = on_opponents

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"on_opponents": None}

    def set_opponents(self, opponents: object, weights: Sequence[float] | None = None) -> None:
        """Replace the run's opponents from the next update on, in games under way too. A resumed run keeps them.

        The config must have opponents too, and no `opponent_values`.

        Args:
            opponents: These are as in a `Config`, and can include "past" if that does. A file is copied as it is now.
            weights: Each opponent is drawn in proportion to its weight.
        """
        if (on_opponents := vars(self)["on_opponents"]) is None:
            raise ValueError("set_opponents needs the Progress that the callback got, and not a copy")
        on_opponents(opponents, weights)


#: Returning any false value but None ends the run at once.
Callback = Callable[[Progress], object]


def asks_to_stop(answer: object) -> bool:
    return answer is not None and not answer


class Monitor:
    """What it cannot write is a warning, and training goes on."""

    def __init__(
        self, settings: Measuring, folder: RunFolder, rivals: Mapping[str, AnyPolicy], start: Counters
    ) -> None:
        self._settings, self._folder, self._rivals = settings, folder, rivals
        self._before, self._evaluated = start, start.seconds
        self._board: Board | None = None
        with side_output("the metrics"):
            folder.drop_after(start.steps)
        with side_output("TensorBoard's log"):
            self._board = Board(folder.board, start.steps + 1)

    def note(self, now: Counters, metrics: dict[str, float], policy: Callable[[], FrozenPolicy]) -> dict[str, float]:
        """Returns the metrics, with the win rates if they were due."""
        settings = self._settings
        done = settings.progress(now.steps, now.seconds)
        if self._has_passed(settings.snapshot_steps, now):
            with side_output("a snapshot"):
                self._folder.keep_snapshot(policy().file, now.steps)
        if settings.eval_steps is not None:
            is_due = done >= 1 or self._has_passed(settings.eval_steps, now)
        else:
            is_due = settings.eval_seconds > 0 and (done >= 1 or now.seconds - self._evaluated >= settings.eval_seconds)
        if is_due:
            self._evaluated = now.seconds
            results = evaluate(
                policy().player, self._rivals, settings.rules, settings.eval_games, now.steps, settings.series
            )
            for name, result in results:
                metrics = metrics | {f"win_rate/{name}": result.win_rate}
                if (invalid_rate := result.standings[1].invalid_rate) is not None:
                    metrics[f"invalid_rate/{name}"] = invalid_rate
        if is_due or done >= 1 or self._part_of(now) > self._part_of(self._before):
            self._log(now, metrics)
        self._before = now
        return metrics

    def _part_of(self, counters: Counters) -> int:
        """It follows from the counters alone, so a resumed run logs the same updates."""
        return math.ceil(LOGGED_PARTS * self._settings.progress(counters.steps, counters.seconds))

    def _has_passed(self, every: int | None, now: Counters) -> bool:
        return every is not None and now.steps // every > self._before.steps // every

    def _log(self, now: Counters, metrics: dict[str, float]) -> None:
        with side_output("the metrics"):
            self._folder.metrics.append({"steps": now.steps, "seconds": round(now.seconds, 3)} | metrics)
        if self._board is not None:
            with side_output("TensorBoard's log"):
                self._board.add(now.steps, metrics)


def evaluate(
    policy: AnyPolicy, rivals: Mapping[str, AnyPolicy], rules: Rules, games: int, seed: int, series: int
) -> Iterator[tuple[str, Result]]:
    return ((label, match(policy, rival, rules, games, seed, series=series)) for label, rival in rivals.items())
