"""Plays the benchmark's tasks."""

import contextlib
import itertools
import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bonny_agents import Report, Score, exact
from bonny_agents.arena.contests import MAX_GAMES, match
from bonny_agents.arena.lineups import rivals_in
from bonny_agents.dice_turns import NoExactFigureError
from bonny_agents.policies.loading import is_file, load, with_files_read
from bonny_agents.suite.journal_folder import JournalFolder
from bonny_agents.suite.tasks import SUITES, TRACKS, Suite, Task, read_suite, tracks_in
from bonny_env.errors import PolicyError, RulesMismatchWarning
from bonny_env.policy import AnyPolicy, PolicyLike, info_of, members_of, name_of, without_memory
from bonny_env.support import PathLike, checks, distinct_labels

MAX_RUNS = 100
#: In a policy's name or path, this stands for the size of the table.
PLAYERS = "{players}"
#: What loading a policy raises for a task that it cannot play.
_UNFIT = (ValueError, FileNotFoundError)


def benchmark(
    policy: PolicyLike | Sequence[PolicyLike],
    tracks: Sequence[str] | str = TRACKS,
    games: int | None = None,
    seed: int = 0,
    *,
    suite: str | None = None,
    progress: Callable[[float, str], None] | None = None,
    journal: PathLike | None = None,
) -> Report:
    """Play a frozen suite of tasks, and return a `Report` of how far the policy falls short of each task's reference.

    A task that the policy cannot play is reported as missing, with the cause, and its track then has no score. If it
    can play none, the first cause is raised. A task is missing in these cases:

    - The policy was trained for another number of players, or the template has no file for this one.
    - The policy is an object of your own class, whose `rules` are others.
    - The policy raises an error, or plays an illegal action.
    - On the exact track, the policy has memory, is a mixture, a search or a language model, or plays at random without
      stating its `probabilities`.

    Args:
        policy: This is whatever `load` takes, or a template such as "runs/{players}p". It is loaded anew for the rules
            of each task, but a file is read only once. A list holds up to 100 seeds of one method, and none may stand
            twice.
        tracks: These are any of "standard", "strangers", "rules" and "exact".
        games: Each task has so many, rounded up to whole deals or series. The default is 12,000, or for "benchmark-v0"
            4,000.
        seed: This chooses the deals.
        suite: This is "benchmark-v1" or "benchmark-v0". The default is the journal's, or else the newest.
        progress: This is called with the share of the work that is done, and the name of the current task.
        journal: This folder keeps the finished deals. If it is given again, the benchmark goes on from there.
    """
    policies = rivals_in(policy)
    if not 1 <= len(policies) <= MAX_RUNS:
        raise ValueError(f"the benchmark takes 1 to {MAX_RUNS} policies, and got {len(policies)}")
    folder = None if journal is None else JournalFolder(journal)
    suite = None if suite is None else checks.one_of("suite", suite, SUITES)
    chosen = read_suite((folder.suite(suite) if folder else suite) or SUITES[-1])
    tasks = _tasks_of(chosen, tracks)
    games = chosen.games if games is None else checks.whole_number("games", games, 1, MAX_GAMES)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    entrants = [_Entrant(each, tasks) for each in policies]
    for first, second in itertools.combinations(entrants, 2):
        if first.is_same_as(second):
            raise ValueError(
                f"{first.name} is given twice, also as {second.name}, and would count as two runs of a method"
            )
    runs = []
    failures: list[Exception] = []
    with folder.claim() if folder else contextlib.nullcontext():
        for number, each in enumerate(entrants):

            def show(done: float, task: str, before: int = number) -> None:
                if progress:
                    progress((before + done) / len(policies), task)

            own = folder.of_policy(chosen.name, number) if folder else None
            runs.append(_run(each, tasks, games, seed, own, show, failures))
    if all(score.missing for run in runs for score in run):
        raise failures[0]
    return Report(tuple(distinct_labels(each.name for each in entrants)), tuple(runs), games, seed, chosen.name)


def _tasks_of(suite: Suite, tracks: Sequence[str] | str) -> list[Task]:
    chosen = tracks_in(tracks)
    return [task for task in suite.tasks if task.track in chosen]


class _Entrant:
    """One of the benchmark's policies. Its files are read once, before any game, so that all tasks rate one version."""

    def __init__(self, given: PolicyLike, tasks: list[Task]) -> None:
        self._given = given
        sizes = {task.rules.num_players for task in tasks}
        is_template = isinstance(given, str | os.PathLike) and PLAYERS in os.fspath(given) and not is_file(given)
        if is_template:
            self._by_size = {size: with_files_read(str(given).replace(PLAYERS, str(size))) for size in sizes}
        else:
            self._by_size = dict.fromkeys(sizes, with_files_read(given))
        info = info_of(self._first_playable(tasks))
        self.name = str(given if is_template else info.name)
        self._digest = info.digest

    def is_same_as(self, other: "_Entrant") -> bool:
        if self._digest is not None:
            return self._digest == other._digest
        return self._given is other._given or (isinstance(self._given, str) and self._given == other._given)

    def load_for(self, task: Task) -> AnyPolicy:
        players = task.rules.num_players
        # Meeting rules that it has not learned is what the benchmark asks of a policy.
        with warnings.catch_warnings(action="ignore", category=RulesMismatchWarning):
            policy: AnyPolicy = load(self._by_size[players], task.rules)
        for info in (info_of(member) for member, _ in members_of(policy)):
            if info.rule_range is not None and players not in info.rule_range.table_sizes:
                raise ValueError(f"{info.name} was not trained for {players} players")
            if info.rules not in (None, task.rules):
                raise ValueError(
                    f"{info.name} is loaded for other rules: give its name, its file, or a function of the rules"
                )
        if task.rivals is None:
            if info_of(policy).slow:
                raise ValueError(f"{name_of(policy)} is too slow to be asked about every position")
            without_memory(policy, "an exact best response")
        return policy

    def _first_playable(self, tasks: list[Task]) -> AnyPolicy:
        errors = []
        for task in tasks:
            try:
                return self.load_for(task)
            except _UNFIT as error:
                errors.append(error)
        raise errors[0]


def _run(
    entrant: _Entrant,
    tasks: list[Task],
    games: int,
    seed: int,
    journal: Path | None,
    show: Callable[[float, str], None],
    failures: list[Exception],
) -> tuple[Score, ...]:
    """What the policy raises as it plays is added to `failures`."""
    scores: list[Score] = []
    played = 0

    def count(more: int) -> None:
        nonlocal played
        played += more
        show((len(scores) + min(played / games, 1)) / len(tasks), tasks[len(scores)].name)

    for task in tasks:
        played = 0
        count(0)
        try:
            policy = entrant.load_for(task)
        except _UNFIT as error:
            scores.append(Score.missing_from(task, str(error)))
            continue
        try:
            scores.append(_play(task, policy, games, seed, journal, count))
        except (PolicyError, NoExactFigureError) as error:
            failures.append(error)
            scores.append(Score.missing_from(task, str(error)))
    show(1.0, "")
    return tuple(scores)


def _play(
    task: Task, policy: AnyPolicy, games: int, seed: int, journal: Path | None, count: Callable[[int], None]
) -> Score:
    if task.rivals is None:
        return Score.of_gain(task, exact.exploitability(policy, task.rules))
    if journal is not None:
        journal.mkdir(parents=True, exist_ok=True)
    # Each task has deals of its own, whichever others are played, so the errors of a track's tasks are independent.
    own_seed = int(np.random.SeedSequence([seed, zlib.crc32(task.name.encode())]).generate_state(1)[0])
    file = journal and journal / f"{task.name}.jsonl"
    rivals = task.load_rivals()
    result = match(policy, rivals, task.rules, games, own_seed, progress=count, journal=file, series=task.series)
    return Score.of_match(task, result)
