"""The opponents that a callback gives a run. They are kept with each checkpoint, so that the run resumes with them."""

from collections.abc import Callable, Sequence
from typing import Any

from bonny_agents import PolicyFile
from bonny_agents.policies.loading import is_file
from bonny_agents.policies.mixture_text import summed
from bonny_env.support import Json, checks
from bonny_train.run.settings.config import Config
from bonny_train.run.settings.config_values import PAST, Named, policies
from bonny_train.run.storage.folder import RunFolder
from bonny_train.run.storage.opponent_files import OpponentFiles, absolute_name


class Curriculum:
    """A *stage* is a list of opponents with their weights, as JSON values."""

    def __init__(self, config: Config, folder: RunFolder, learner: str) -> None:
        self._config = config
        self._folder = folder
        self._learner = learner

    def stage(self, opponents: object, weights: Sequence[float] | None) -> Json:
        """Check what a callback asks for, and copy its files into the run's folder as they are now."""
        config = self._config
        if self._learner != "ppo" or not config.opponents or config.opponent_values:
            raise ValueError("set_opponents needs Bonny's PPO, a config that has opponents, and no opponent_values")
        entries = policies("opponents", opponents if isinstance(opponents, list | tuple) else [opponents])
        if PAST in entries and PAST not in config.opponents:
            raise ValueError(f"set_opponents can name {PAST} only if the config does, since the run must keep versions")
        listed = [1] * len(entries) if weights is None else list(weights)
        numbers = [checks.number("each of the weights", weight, 0) for weight in listed]
        if len(numbers) != len(entries) or not any(numbers):
            raise ValueError(
                "set_opponents needs at least one opponent, and a weight for each, of which one is above 0"
            )
        stage = {"opponents": _renamed(entries, self._kept), "weights": numbers}
        self._folder.note_own_code("a callback that sets the opponents")
        return stage

    def begin(self, stage: Json, learner: Any) -> None:
        entries = _renamed(stage["opponents"], self._found)
        loaded = OpponentFiles.named(entries, (), self._config.rule_range, None)
        learner.set_opponents(entries, loaded.for_learner, stage["weights"])

    def _kept(self, name: str) -> str:
        if name == PAST or not is_file(name):
            return absolute_name(name)
        stored = PolicyFile.load(name)
        copy = self._folder.opponents / f"{stored.digest()}.safetensors"
        if not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            stored.save(copy)
        return f"{copy.parent.name}/{copy.name}"

    def _found(self, name: str) -> str:
        return str(self._folder.path / name) if name.startswith(f"{self._folder.opponents.name}/") else name


def _renamed(entries: Sequence[Named], rename: Callable[[str], str]) -> list[Named]:
    return [
        rename(entry) if isinstance(entry, str) else summed(sorted((rename(name), entry[name]) for name in entry))
        for entry in entries
    ]
