"""Plays the benchmark's tasks."""

import contextlib
import os
import warnings
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeGuard

import numpy as np

from bonny_agents import exact
from bonny_agents.arena.contests import MAX_GAMES, match
from bonny_agents.arena.lineups import rivals_in
from bonny_agents.dice_turns import NoExactFigureError
from bonny_agents.policies.language.text_policy import TextPolicy
from bonny_agents.policies.loading import distinct_labels, is_file, load
from bonny_agents.policies.search import Search
from bonny_agents.storage.policy_file import PolicyFile
from bonny_agents.suite.report import Report
from bonny_agents.suite.scores import Score
from bonny_agents.suite.tasks import TRACKS, Task, read_tasks
from bonny_env import PolicyError
from bonny_env.errors import RulesMismatchWarning
from bonny_env.formats.files import as_path, exclusive
from bonny_env.policy import AnyPolicy, PolicyLike, members_of, name_of, rules_of, without_memory
from bonny_env.support import checks

#: For each task, unless the caller says otherwise.
GAMES = 4000
MAX_RUNS = 100
#: In a policy's name or path, this stands for the size of the table.
PLAYERS = "{players}"
#: What loading a policy raises for a task that it cannot play.
_UNFIT = (ValueError, FileNotFoundError)


def benchmark(
    policy: PolicyLike | Sequence[PolicyLike],
    tracks: Sequence[str] | str = TRACKS,
    games: int = GAMES,
    seed: int = 0,
    *,
    progress: Callable[[float, str], None] | None = None,
    journal: str | os.PathLike[str] | None = None,
) -> Report:
    """Play the frozen suite of tasks, and report how far the policy falls short of each task's reference.

    A task that the policy cannot play is reported as missing. If it can play none, the first cause is raised.

    Args:
        policy: whatever `load` takes, or a template such as "runs/{players}p". A list holds the seeds of one method.
        tracks: any of "standard", "strangers", "rules" and "exact".
        games: for each task. It rounds up to whole deals.
        progress: called with the share of the work that is done, and the name of the current task.
        journal: a folder that keeps the finished deals. Given again, the benchmark goes on from there.
    """
    policies = rivals_in(policy)
    if not 1 <= len(policies) <= MAX_RUNS:
        raise ValueError(f"the benchmark takes 1 to {MAX_RUNS} policies, and got {len(policies)}")
    if repeated := [
        each for index, each in enumerate(policies) if _is_named(each) and each in filter(_is_named, policies[:index])
    ]:
        raise ValueError(f"{checks.shown(repeated[0])} is given twice, and would count as two runs of a method")
    tasks = _tasks_of(tracks)
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    seed = checks.whole_number("seed", seed, 0, checks.MAX_SEED)
    folder = None if journal is None else as_path(journal)
    if folder is not None and folder.exists() and not folder.is_dir():
        raise ValueError(f"the benchmark's journal is a folder, with a file for each task, and {folder} is a file")
    names = distinct_labels([_name_if_playable(each, tasks) for each in policies])

    runs, failures = [], list[Exception]()
    with _claim(folder):
        for number, each in enumerate(policies):

            def show(done: float, task: str, before: int = number) -> None:
                if progress:
                    progress((before + done) / len(policies), task)

            runs.append(_run(each, tasks, games, seed, folder and folder / f"policy-{number + 1}", show, failures))
    if all(score.missing for run in runs for score in run):
        raise failures[0]
    return Report(tuple(names), tuple(runs), games, seed)


def _claim(journal: Path | None) -> contextlib.AbstractContextManager[object]:
    """Each task's file has a lock too, but there a second benchmark could stop the first."""
    if journal is None or (journal.exists() and not os.access(journal, os.W_OK)):
        return contextlib.nullcontext()
    journal.mkdir(parents=True, exist_ok=True)
    return exclusive(journal / ".lock", f"another benchmark is using the journal {journal}")


def _tasks_of(tracks: Sequence[str] | str) -> list[Task]:
    listed = tracks if isinstance(tracks, Iterable) and not isinstance(tracks, str) else [tracks]
    if not (chosen := {checks.one_of("track", each, TRACKS) for each in listed}):
        raise ValueError(f"tracks is empty: choose from {', '.join(TRACKS)}")
    return [task for task in read_tasks() if task.track in chosen]


def _name_if_playable(policy: PolicyLike, tasks: list[Task]) -> str:
    """So that a misspelt policy or a damaged file is refused before any game."""
    for players in sorted({task.rules.num_players for task in tasks}):
        if _is_named(path := _filled_in(policy, players)) and is_file(path):
            PolicyFile.load(path)
    errors = []
    for task in tasks:
        try:
            loaded = _load_for(task, policy)
        except _UNFIT as error:
            errors.append(error)
        else:
            return name_of(loaded) if _filled_in(policy, 2) is policy else str(policy)
    raise errors[0]


def _is_named(policy: object) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(policy, str | os.PathLike)


def _filled_in(policy: PolicyLike, players: int) -> PolicyLike:
    """Anything but a template is returned as it is."""
    if _is_named(policy) and PLAYERS in os.fspath(policy) and not is_file(policy):
        return os.fspath(policy).replace(PLAYERS, str(players))
    return policy


def _load_for(task: Task, given: PolicyLike) -> AnyPolicy:
    players = task.rules.num_players
    # Meeting rules that it has not learned is what the benchmark asks of a policy.
    with warnings.catch_warnings(action="ignore", category=RulesMismatchWarning):
        policy: AnyPolicy = load(_filled_in(given, players), task.rules)
    for member, _ in members_of(policy):
        if (learned := getattr(member, "rule_range", None)) and "num_players" in learned.outside(task.rules):
            raise ValueError(f"{name_of(member)} was not trained for {players} players")
        if rules_of(member) not in (None, task.rules):
            raise ValueError(
                f"{name_of(member)} is loaded for other rules: give its name, its file, or a function of the rules"
            )
    if task.rivals is None:
        if isinstance(policy, Search | TextPolicy):
            raise ValueError(f"{name_of(policy)} is too slow to be asked about every position")
        without_memory(policy, "an exact best response")
    return policy


def _run(
    given: PolicyLike,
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
            policy = _load_for(task, given)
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
    return Score.of_match(task, match(policy, task.rivals, task.rules, games, own_seed, progress=count, journal=file))
