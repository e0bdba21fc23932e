"""A run's folder. Users prune, copy and edit these, so nothing in it is overwritten that the run cannot make again."""

import contextlib
import functools
import itertools
import json
import platform
import re
import secrets
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tomli_w

from bonny_agents.arena.conditions import versions
from bonny_agents.storage.policy_file import SNAPSHOTS, PolicyFile, snapshots_in
from bonny_agents.storage.shipped import FILE_NAME
from bonny_env import Rules
from bonny_env.support import Json, checks, files
from bonny_train.run.method import Method
from bonny_train.run.settings import config_file
from bonny_train.run.settings.config import KEYS, NATIVE_ONLY, Config
from bonny_train.run.storage.checkpoints import Checkpoints
from bonny_train.run.storage.metrics import Metrics

#: Format 1 has a hash of the user's code after each name in `method`, and older identities of the opponents.
VERSIONS_FORMAT = 2


class RunFolder:
    def __init__(self, path: Path, framework: str = "torch") -> None:
        self.path, self._framework = path, framework
        self.policy = path / FILE_NAME
        self.config = path / "config.toml"
        self.versions = path / "versions.json"
        self.curve = path / "curve.png"
        self.board = path / "tensorboard"
        self.snapshots = path / SNAPSHOTS
        #: Copies of the files that `opponents` and `eval_against` name.
        self.opponents = path / "cast"
        self.metrics = Metrics(path / "metrics.jsonl")

    @classmethod
    def fresh(cls, out: str | None, num_players: int) -> "RunFolder":
        """The folder that `out` names, or else a new one under runs/."""
        if out is not None:
            return cls(files.as_path(out))
        stem = f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{num_players}p"
        for attempt in itertools.count():
            path = Path(f"{stem}-{attempt}" if attempt else stem)
            try:
                path.mkdir(parents=True)
                break
            except FileExistsError:
                continue
        return cls(path)

    def lock(self) -> contextlib.AbstractContextManager[object]:
        """Claim the folder, until the end of the `with` or of the process."""
        self.path.mkdir(parents=True, exist_ok=True)
        return files.exclusive(self.path / ".lock", f"another run is using {self.path}")

    @functools.cached_property
    def checkpoints(self) -> Checkpoints:
        """The run's id is in `versions.json`. Without that file, its checkpoints must agree on one."""
        folder, stored = self.path / "checkpoints", self._stored_versions()
        ids = {stored.get("run")} if stored else Checkpoints(folder, None).run_ids() or {None}
        if len(ids) > 1:
            raise ValueError(
                f"{folder} has checkpoints of several runs, and no {self.versions.name} to tell them apart"
            )
        return Checkpoints(folder, ids.pop())

    @property
    def run_id(self) -> str | None:
        return self._stored_versions().get("run")

    def stored_config(self) -> Config:
        if not self.config.exists():
            hint = ". Fine-tune its policy in a new run with --init" if self.policy.exists() else ""
            if self._has_saved_nothing_learned():
                hint = ". It was stopped as it began, so start it again without --resume"
            if inner := min(self.path.glob(f"*/{self.config.name}"), default=None):
                hint += f". Name a run inside it, such as {inner.parent}"
            raise FileNotFoundError(f"{self.path} holds no run: it has no {self.config.name}{hint}")
        settings = config_file.read_settings(self.config, KEYS) | {"out": self.path}
        return Config(rules=Rules()).updated(settings, self.config)  # which never looks at its `init`

    def recorded_method(self) -> Method:
        """Empty for a run from a release that recorded none."""
        method = self._stored_versions().get("method")
        names = method.items() if isinstance(method, dict) else ()
        return {part: str(name) if part == "label" else re.sub(r" #\w{6}$", "", str(name)) for part, name in names}

    def recorded_opponents(self) -> list[object]:
        """The same, as `OpponentFiles.identities` gave them."""
        opponents = self._stored_versions().get("opponents")
        return opponents if isinstance(opponents, list) else []

    def refuse_if_taken(self, can_resume: bool = True) -> None:
        """A run that left nothing to go on from does not hold its folder."""
        if self._has_saved_nothing_learned() and not (can_resume and self.metrics.rows()):
            return
        advice = "name another folder"
        if can_resume or (self.path / "checkpoints").exists():
            advice = f"continue it with --resume, or {advice}"
        if any(each.exists() for each in (self.config, self.policy, self.metrics.path, self.path / "checkpoints")):
            raise FileExistsError(f"{self.path} holds a run already: {advice}")
        for path in (self.versions, self.curve, self.snapshots, self.opponents):
            if path.exists():
                raise FileExistsError(f"{path} is where a run would write: move it, or name another folder")

    def refuse_if_pruned(self) -> None:
        """A run that was killed before its first save has nothing to lose, and may start over."""
        has_learned = self.metrics.rows() or (self.policy.exists() and not self._has_saved_nothing_learned())
        if self.checkpoints.newest(with_arrays=False) is None and has_learned:
            raise FileNotFoundError(
                f"{self.path} has no checkpoint of its own left, and starting over would replace what it learned: "
                f"fine-tune its policy in a new run with --init {self.path}"
            )

    def refuse_if_record_is_damaged(self) -> None:
        """Without what `versions.json` records, another loss or opponent would go unnoticed."""
        if self.versions.exists():
            if not (stored := self._stored_versions()):
                raise ValueError(
                    f"{self.versions} is damaged. Restore it, or remove it to resume without checking that the "
                    "learner, the network, the loss and the opponents are still the same"
                )
            with checks.errors_about(self.versions):
                checks.format_version("versions", stored.get("format", VERSIONS_FORMAT), VERSIONS_FORMAT)

    def begin(self, config: Config, method: Method, opponents: list[object]) -> None:
        """After `refuse_if_taken`."""
        self._clear_failed_start(config)
        self._write_versions(
            {
                "format": VERSIONS_FORMAT,
                **self._versions_now(),
                "run": secrets.token_hex(8),
                "method": method,
                "opponents": opponents,
            }
        )
        files.write_atomically(self.config, _as_toml(config))

    def resume(self, config: Config) -> None:
        """Note what has changed since the run was last here, and nothing else."""
        for partial in self.path.glob(f"**/.*{files.PARTIAL}"):
            partial.unlink()
        for own in (self.policy, self.config, self.versions, self.curve, self.metrics.path):
            files.detach(own)  # in a copy that is made of links, the original run would be written
        before = self.stored_config()
        if _as_toml(config) != _as_toml(before):
            own_lines = {"", "format = 1", *_as_toml(before).decode().splitlines()}
            if not own_lines.issuperset(files.read_text(self.config).splitlines()):
                files.set_aside(self.config, "has been edited, and the settings have changed")
            files.write_atomically(self.config, _as_toml(config))
        stored, now = self._stored_versions(), self._versions_now()
        resumed_with = stored.get("resumed_with", [])
        if stored and not any(now.items() <= each.items() for each in (stored, *resumed_with)):
            self._write_versions(stored | {"resumed_with": [*resumed_with, now]})

    def note_own_code(self, what: str) -> None:
        """Record that code of the user's has changed what the run learns, which its config does not show."""
        method = (stored := self._stored_versions()).get("method")
        if isinstance(method, dict) and "own_code" not in method:
            self._write_versions(stored | {"method": method | {"own_code": what}})

    def keep_other_policy(self, policy: PolicyFile) -> None:
        """The policy of the checkpoint that the run goes on from. A later one, or somebody else's, is kept."""
        if self.policy.exists() and not holds(self.policy, policy):
            files.set_aside(self.policy, "is not the policy of the checkpoint that the run goes on from")

    def steps_of_policy(self) -> object:
        """None unless there is a sound policy that states them."""
        try:
            return PolicyFile.load(self.policy).origin.get("steps")
        except (ValueError, OSError):
            return None

    def drop_after(self, steps: int) -> None:
        """Work since the checkpoint is about to be done again, so its metrics and snapshots are set aside."""
        self.metrics.drop_after(steps)
        for path in snapshots_in(self.snapshots):
            if int(path.stem) > steps:
                dropped = self.path / f"{SNAPSHOTS}-dropped" / path.name
                dropped.parent.mkdir(exist_ok=True)
                if dropped.exists():
                    files.set_aside(dropped, "is from an earlier attempt")
                path.rename(dropped)

    def keep_snapshot(self, policy: PolicyFile, steps: int) -> None:
        self.snapshots.mkdir(exist_ok=True)
        path = self.snapshots / f"{steps:013}.safetensors"
        if path.exists() and not holds(path, policy):
            files.set_aside(path, "is not the policy that the run has at this step")
        policy.save(path)

    def _has_saved_nothing_learned(self) -> bool:
        """Whether a run began here, and has no weights but its first."""
        if not self.run_id or self.snapshots.exists():
            return False
        if self.policy.exists() and self.steps_of_policy() != 0:
            return False
        return set(self.checkpoints.path.glob("[!.]*")) <= set(self.checkpoints.of_the_start())

    def _clear_failed_start(self, config: Config) -> None:
        if not self.versions.exists():
            return
        copies = [path for path in self.opponents.glob("*") if re.fullmatch(r"[0-9a-f]{16}\.safetensors", path.name)]
        for path in (*self.checkpoints.of_the_start(), *copies, *self.path.glob(f"**/.*{files.PARTIAL}")):
            path.unlink()
        del self.checkpoints  # it has the old run's id
        if self.config.exists() and self.config.read_bytes() != _as_toml(config):
            files.set_aside(self.config, "is of a run that saved nothing")
        if self.metrics.rows():
            files.set_aside(self.metrics.path, "is of a run that saved nothing")

    def _stored_versions(self) -> Json:
        with contextlib.suppress(ValueError, OSError):
            stored = files.read_json(self.versions)
            if isinstance(stored, dict) and "bonny_env" in stored and isinstance(stored.get("run"), str | None):
                return stored
        return {}

    def _versions_now(self) -> Json:
        return {"python": platform.python_version(), self._framework: version(self._framework), **versions()}

    def _write_versions(self, used: Json) -> None:
        files.write_atomically(self.versions, json.dumps(used, indent=2).encode())


def holds(path: Path, policy: PolicyFile) -> bool:
    """Whether this is a file of these weights, but for the last bits that another processor may change."""
    try:
        found = PolicyFile.load(path).weights
    except (ValueError, OSError):
        return False
    return found.keys() == policy.weights.keys() and all(
        found[name].shape == array.shape and np.allclose(found[name], array, rtol=0, atol=1e-5)
        for name, array in policy.weights.items()
    )


def _as_toml(config: Config) -> bytes:
    left_out = ("out", *(NATIVE_ONLY if config.algo == "sb3" else ()))
    settings = {key: value for key, value in config.to_dict().items() if key not in left_out}
    return tomli_w.dumps({"format": config_file.FORMAT} | settings).encode()
