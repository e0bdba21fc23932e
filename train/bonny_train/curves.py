"""`draw_curves`: which runs are seeds of one method, and their learning curves in one picture."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from matplotlib.figure import Figure

from bonny_agents import PolicyFile
from bonny_agents.charts.figures import chart_format, save_figure
from bonny_agents.charts.learning import WIN_RATE, draw_methods
from bonny_agents.storage.shipped import SHIPPED_NETWORKS, full_name, unambiguous
from bonny_env import Rules
from bonny_env.policy import digest_of
from bonny_env.support import PathLike, as_path, counted, distinct_labels
from bonny_train.run.method import CODE, has_own_code, method_shown_by
from bonny_train.run.settings.config import FREE_ON_RESUME
from bonny_train.run.settings.config_values import PAST, names_in
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.metrics import Row
from bonny_train.run.storage.opponent_files import copy_of

Folder = PathLike
T = TypeVar("T", bound=Folder)
#: Settings that make no run another method. The learner's name has the `algo`.
_INCIDENTAL = {"seed", "algo", *FREE_ON_RESUME} - {"label", "learning_rate", "steps", "minutes"}


def draw_curves(
    runs: Sequence[Folder] | Mapping[str, Sequence[Folder]],
    path: Folder | None = None,
    metrics: Sequence[str] | None = None,
) -> Figure:
    """Draw a panel for each metric, with a line for each method, and return the Matplotlib figure.

    A line is the mean of a method's runs, in a band from the lowest to the highest. It covers only the steps that all
    of them measured. A run that is given twice is refused. In a plain list, runs are one method if all of these hold:

    - Their configs differ only in the seed and in what does not affect learning, such as `threads`.
    - The files that they started from and played against have equal content, wherever they lay.
    - The files that they were measured against have equal content where their paths are equal. Each path has a panel.
    - Their `label` is the same. If code of yours took part they need one, and that code must have the same names. You
      can add a label at the top of a finished run's `config.toml`.

    Args:
        runs: These are the runs' folders, as a list or by the label of each line.
        path: The figure is also saved to this PNG, SVG or PDF file.
        metrics: These are names from `metrics.jsonl`. The default is the win rates.
    """
    if path is not None:
        chart_format(path)
    if isinstance(runs, Mapping):
        methods = {label: _folders(folders) for label, folders in runs.items()}
    else:
        methods = _by_method(_folders(runs))
    logs = {label: _rows_of(folders) for label, folders in methods.items()}
    logged = {key for group in logs.values() for rows in group for row in rows for key in row}
    known = sorted(logged - {"format", "steps"})
    shown = _listed(metrics) if metrics else [key for key in known if key.startswith(WIN_RATE)]
    if unknown := [name for name in shown or ["a win rate"] if name not in known]:
        raise ValueError(f"no run has {unknown[0]} among its metrics: {', '.join(known) or 'there are none'}")
    return save_figure(draw_methods(logs, shown), path)


@dataclass(frozen=True, eq=False)
class _Content:
    """A policy or a list of rules in a config. It equals another that has the same digest, whatever their names."""

    name: str
    #: None where nothing shows what it was. It then counts by its name.
    digest: str | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Content) and (self.digest or self.name) == (other.digest or other.name)

    def __hash__(self) -> int:
        return hash(self.digest or self.name)

    def __repr__(self) -> str:
        is_file = self.digest not in (None, PAST) and not full_name(self.name)
        return f"{self.name} #{self.digest:.6}" if is_file else self.name


def _listed(given: T | Iterable[T]) -> list[T]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _folders(given: Folder | Iterable[Folder]) -> list[RunFolder]:
    folders = [RunFolder(as_path(folder)) for folder in _listed(given)]
    _refuse_repeats(folders, [folder.path.resolve() for folder in folders])
    return folders


def _refuse_repeats(folders: list[RunFolder], keys: Sequence[object]) -> None:
    for index, key in enumerate(keys):
        if key is not None and (first := keys.index(key)) < index:
            raise ValueError(
                f"{folders[first].path} is given twice, also as {folders[index].path}, and would count as two runs"
            )


def _rows_of(folders: list[RunFolder]) -> list[list[Row]]:
    """Of the runs that share a line. A copy of a run's folder has the same id."""
    _refuse_repeats(folders, [folder.run_id for folder in folders])
    for folder in (folder for folder in folders if not folder.metrics.path.exists()):
        raise FileNotFoundError(f"{folder.path} is no run: it has no {folder.metrics.path.name}")
    return [folder.metrics.rows() for folder in folders]


def _by_method(folders: list[RunFolder]) -> dict[str, list[RunFolder]]:
    """Each is labelled by the settings in which the runs differ."""
    settings, rivals = zip(*map(_settings_and_rivals, folders), strict=True) if folders else ((), ())
    digests_by_name = defaultdict(set)
    for rival in (rival for own in rivals for rival in own):
        digests_by_name[rival.name].add(rival.digest)
    for own, own_rivals in zip(settings, rivals, strict=True):
        # Win rates against rivals of different names are in different panels anyway.
        own["eval_against"] = [rival for rival in own_rivals if len(digests_by_name[rival.name]) > 1] or None

    keys = dict.fromkeys(key for own in settings for key in own)
    differing = [key for key in keys if any(own.get(key) != settings[0].get(key) for own in settings)]
    groups: dict[int, list[RunFolder]] = defaultdict(list)
    for folder, own in zip(folders, settings, strict=True):
        groups[settings.index(own)].append(folder)
    labels = distinct_labels(_label(settings[first], differing) for first in groups)
    return dict(zip(labels, groups.values(), strict=True))


def _label(settings: dict[str, object], differing: list[str]) -> str:
    parts = [f"{key} {settings[key]}" for key in differing if key != "label" and settings.get(key) is not None]
    if "label" in settings:
        return ", ".join([str(settings["label"]), *parts])
    if parts or not differing:
        return ", ".join(parts) or "all seeds"
    return f"the usual {differing[0]}" if differing[0] in CODE else f"no {differing[0]}"


def _settings_and_rivals(folder: RunFolder) -> tuple[dict[str, object], list[_Content]]:
    """All that makes a run's method, and the policies that it was measured against."""
    config = folder.stored_config()
    method = folder.recorded_method()
    if not method and not folder.policy.exists():
        raise ValueError(
            f"{folder.path} does not say how it was trained: give the runs by label, or restore its policy"
        )
    method = method or method_shown_by(PolicyFile.load(folder.policy))

    stored = {key: value for key, value in config.to_dict().items() if key not in _INCIDENTAL}
    settings: dict[str, object] = {key: method[key] for key in ("label", *CODE) if key in method}
    settings |= Rules.from_dict(stored.pop("rules")).to_flat_dict()
    for table in ("vary", "extra"):
        stored |= {f"{table}.{name}": value for name, value in stored.pop(table, {}).items()}
    if listed := stored.get("rule_sets"):
        stored["rule_sets"] = _Content(counted(len(listed), "set"), digest_of(listed))
    settings |= stored

    named = names_in((*config.opponents, *config.eval_against))
    contents = {name: _content(name, folder, config.rules) for name in named}
    settings["opponents"] = [
        contents[entry] if isinstance(entry, str) else {contents[name]: weight for name, weight in entry.items()}
        for entry in config.opponents
    ]
    known = [each.digest for each in contents.values()]
    if config.init is not None:
        known.append(method.get("init") or _shipped_digest(config.init, config.rules))
        settings["init"] = _Content(config.init, known[-1])
    if "label" not in settings and (None in known or has_own_code(method)):
        settings["run"] = folder.path
    return settings, [contents[name] for name in names_in(config.eval_against)]


def _content(name: str, folder: RunFolder, rules: Rules) -> _Content:
    if (copy := copy_of(name, folder.opponents)).exists():
        stored = PolicyFile.load(copy)
        return _Content(stored.origin.get("copy_of", name), stored.digest())
    return _Content(full_name(name) or name, PAST if name == PAST else _shipped_digest(name, rules))


def _shipped_digest(name: str, rules: Rules) -> str | None:
    """A shipped policy that has no file stands for itself, since its moves never change."""
    shipped = full_name(name)
    return PolicyFile.load(unambiguous(shipped), rules).digest() if shipped in SHIPPED_NETWORKS else shipped
