"""The settings of a training run. Flags, config files and saved runs all come from `Config`."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, TypeVar

from bonny_agents.networks.architectures import PLAYING
from bonny_env import Rules, observation
from bonny_env.batch_rules import MAX_RULES
from bonny_env.rule_range import RuleRange, as_vary, plain
from bonny_env.rules import as_rules
from bonny_env.support import Check, Json, PathLike, check_fields, checks, choice, real, setting
from bonny_train.run.settings.config_file import read_settings
from bonny_train.run.settings.config_values import (
    Extras,
    Named,
    held_out_rules,
    list_of,
    own_settings,
    policies,
    rules_or_suites,
)

T = TypeVar("T")
#: Settings that mean nothing to algo = "sb3".
NATIVE_ONLY = (
    *("architecture", "standardize", "rivals_alike", "bootstrap", "dice_odds", "haste", "learn_share", "optimizer"),
    *("value_weight", "opponent_share", "final_opponent_share", "opponent_values", "pool_every"),
    *("vary", "hold_out", "rule_sets", "keep_hands", "habit_weight", "series", "series_discount"),
)
#: Settings that `init` supplies, unless they are given.
FROM_INIT = ("rules", "hidden", "architecture")
#: What may differ when a run is resumed. The rest would not fit its checkpoint, or belongs in a new run.
FREE_ON_RESUME = (
    *("out", "label", "minutes", "steps", "learning_rate", "threads", "device", "ray_address", "snapshot_steps"),
    *("eval_against", "eval_seconds", "eval_steps", "eval_games", "final_games", "checkpoint_seconds"),
)
#: With `vary`, a run draws this many rules for each of its `games`, and at least the second number in all.
RULES_PER_GAME, FEWEST_RULES = 8, 256
MAX_PARAMETERS = 50_000_000
MAX_ROLLOUT = 4_194_304
#: Minibatch times the network's summed widths: what a backward pass keeps in memory.
MAX_ACTIVATIONS = 500_000_000


class _Default(str):
    """Python keeps one object for equal texts, and `Config.is_given` tells a default by its identity."""


def _whole(low: int, high: int) -> Check:
    """It takes a float too, as in steps = 15e6."""
    return lambda name, value: checks.whole_number(
        name, int(value) if isinstance(value, float) and value.is_integer() else value, low, high
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """This frozen record has the settings of a run. Give them as keywords. A bad value raises `ValueError`.

    Each is also a flag such as `--learning-rate`, and a key in a TOML file. `train` refuses a setting that would have
    no effect, and names what it needs. A default always passes, and so does a value such as 0 that switches something
    off.

    With `vary`, a run first draws a list of 256 to 65,536 rules from its seed, eight for each of its `games`, and
    each game takes one of those. Long games give more decisions, so large tables and high targets get a larger share of
    the training. The run is measured under its `rules` alone. A default there that lies outside the range takes the
    first value that `vary` lists, and any other such value is refused. With `rule_sets`, it is measured under the first
    entry unless its `rules` are listed. Each entry of `hold_out` is one exact game, and one that `vary` could never
    give is refused. In a TOML file, put `hold_out` before `[rules]` and `[vary]`.

    A config is stored, so its opponents must be names, paths, "module:attribute", or tables of those with their
    weights. `extra` holds numbers, text, bools, lists and tables, nested up to 8 deep, and its names keep their letter
    case. A name in it that your code has not read after the first update brings a warning, and one that it never reads
    ends the run with an error.

    `algo = "sb3"` uses Adam and SB3's own critic. It refuses the settings of Bonny's own trainer, such as
    `architecture`, `vary`, `rule_sets`, `series` and `opponent_share`, and cannot resume, fine-tune or use workers. A
    new version joins its pool at every second update, and its policy has no value head.

    The limits are 50 million weights, 500 million activations in a minibatch, 4,194,304 for `games` times `rollout`,
    1,000 `rule_sets`, 65,536 entries in `hold_out`, and 32 in `opponents`, `eval_against` and `hidden`.
    """

    # The run
    rules: Rules = setting(Rules(), lambda _, value: as_rules(value), "The run learns this game.")
    vary: Mapping[str, Any] = setting(
        as_vary({}), lambda _, value: as_vary(value), "These rules are drawn for each game, from these values."
    )
    hold_out: tuple[Rules, ...] = setting(
        (), held_out_rules, "vary never gives these rules, each written as its changes from the defaults."
    )
    rule_sets: tuple[Rules, ...] = setting(
        (),
        rules_or_suites,
        "Each game draws its rules from these: a suite's name such as benchmark-v1, or in a config a list.",
    )
    algo: str = setting(
        "ppo",
        choice("ppo", "sb3", "judge"),
        "ppo is the native trainer; sb3 is MaskablePPO against its past; judge learns to value the opponents' games.",
    )
    seed: int = setting(0, _whole(0, 2**63 - 1), "This fixes the first weights, the games and the sampling.")
    minutes: float | None = setting(
        None, real(0.001, 1e6), "It trains so long. The default is 1, unless steps is given."
    )
    steps: int | None = setting(
        None,
        _whole(1, 10**13),
        "It learns from so many decisions, rounded up to a whole update. On the CPU, this repeats exactly.",
    )
    out: str | None = setting(None, checks.text, "This is the run's folder, by default a new one under runs/.")
    label: str | None = setting(
        None,
        checks.text,
        "This names the method in curves. Runs with code of your own need the same one to share a line.",
    )
    init: str | None = setting(
        None, checks.text, "It fine-tunes this policy file, run or shipped network, with its layers and rules."
    )

    # The network
    architecture: str = setting(
        _Default("mlp"),
        choice(*PLAYING),
        "symmetric treats all rivals alike; gru adds a memory of events to the mlp; "
        "counting adds counts of the rivals' moves to symmetric, and relational a learned memory of their bombs.",
    )
    hidden: tuple[int, ...] = setting((128, 128), list_of(_whole(1, 65_536), 1), "The hidden layers have these widths.")
    standardize: bool = setting(True, checks.flag, "Centre and scale the network's inputs.")
    rivals_alike: float = setting(
        0.05, real(0, 1), "Each step moves a new mlp or gru so far toward treating rivals alike. It falls to 0."
    )

    # Collecting
    games: int = setting(512, _whole(1, 262_144), "Each worker plays so many games at once.")
    rollout: int = setting(64, _whole(2, 4096), "Each game makes so many moves between two updates.")

    # Targets
    series: int = setting(
        1,
        _whole(1, 1000),
        "So many games in a row have the same seats and rivals. A network's memory lasts through them.",
    )
    series_discount: float = setting(
        0.0, real(0, 1), "The next game of a series counts this much in a return, beside the present one."
    )
    td_lambda: float = setting(0.5, real(0, 1), "0 trusts the next value alone, and 1 the outcome alone.")
    bootstrap: str = setting(
        "own_seat",
        choice("own_seat", "next_seat"),
        "A move is valued at the mover's next decision (own_seat), or at that of whoever acts next (next_seat).",
    )
    dice_odds: bool = setting(True, checks.flag, "Take the luck of the dice out of the targets.")
    haste: float = setting(
        0.05, real(0, 1), "It costs this much, as a chance to win, to pass over a move that wins at once."
    )

    # The update
    minibatch: int = setting(4096, _whole(2, MAX_ROLLOUT), "Each gradient step has so many decisions.")
    epochs: int = setting(1, _whole(1, 100), "It makes so many passes over each rollout.")
    learn_share: float = setting(
        1.0, real(0.001, 1), "It learns from this share of a minibatch, drawn by the advantages. A gru learns from all."
    )
    optimizer: str = setting(
        "muon",
        choice("muon", "adam"),
        "muon trains the hidden layers by Muon and the rest by Adam. adam trains all by Adam.",
    )
    learning_rate: float = setting(0.008, real(0, 10), "The rate starts here, and falls in a line to 0.")
    clip: float = setting(0.2, real(0.001, 100), "This is PPO's limit on the change of a move's probability.")
    value_weight: float = setting(4.0, real(0, 1000), "The value loss has this weight.")
    habit_weight: float = setting(
        0.0, real(0, 1000), "This weights a loss by which the network's third output predicts drawn strangers' habits."
    )
    entropy: float = setting(0.1, real(0, 100), "The entropy bonus has this weight at the start.")
    final_entropy: float = setting(0.01, real(0, 100), "The entropy bonus has this weight at the end.")

    # For code of your own
    keep_hands: bool = setting(False, checks.flag, "Give your own loss the true hands of all seats.")
    extra: Mapping[str, Any] = setting(
        Extras(), own_settings, "These are your own settings, which your loss or learner must read."
    )

    # Opponents
    opponents: tuple[Named, ...] = setting(
        (),
        policies,
        "It also meets these frozen policies: names, files, mixtures, or past for the run's own earlier versions.",
    )
    opponent_share: float = setting(
        0.25, real(0, 1), "In this share of the games, one of the opponents fills all seats but one."
    )
    final_opponent_share: float | None = setting(
        None,
        real(0, 1),
        "This is the opponent_share of the run's last quarter. The share moves to it during the third quarter.",
    )
    opponent_values: bool = setting(False, checks.flag, "Give each opponent a value head of its own, in training.")
    pool_size: int = setting(4, _whole(1, 64), "past draws from so many earlier versions.")
    pool_every: int = setting(100, _whole(1, 10**9), "The oldest of them is replaced after so many updates.")

    # Measuring and saving
    eval_against: tuple[Named, ...] = setting(
        ("random", "heuristic"), policies, "It is measured against these policies."
    )
    eval_seconds: float = setting(15.0, real(0, 1e9), "It trains so long between measurements. 0 means none.")
    eval_steps: int | None = setting(
        None, _whole(1, 10**13), "Measure at the first update past each multiple of this, in place of eval_seconds."
    )
    eval_games: int = setting(2000, _whole(1, 10**7), "A measurement has so many games against each policy.")
    final_games: int = setting(
        20_000, _whole(0, 10**8), "The closing table has so many games against each. 0 means none."
    )
    checkpoint_seconds: float = setting(30.0, real(0, 1e9), "It trains so long between checkpoints.")
    snapshot_steps: int | None = setting(
        None, _whole(1, 10**13), "Keep the policy in snapshots/ at the first update past each multiple of this."
    )

    # Hardware
    threads: int | None = setting(
        None,
        _whole(1, 256),
        "By default it uses all cores, within OMP_NUM_THREADS. The same weights need the same number.",
    )
    device: str = setting("cpu", checks.text, "The network lies on this Torch device, such as cuda.")
    workers: int | None = setting(None, _whole(1, 1024), "Train on this many Ray workers.")
    ray_address: str | None = setting(
        None, checks.text, "It joins this Ray cluster. By default a local one is started."
    )

    def __post_init__(self) -> None:
        check_fields(self)
        if not self.extra:  # the default is shared, and so must not note what is looked up in it
            object.__setattr__(self, "extra", Extras())
        if self.minutes is not None and self.steps is not None:
            raise ValueError("give minutes or steps, not both")
        if self.rule_sets and (self.vary or self.hold_out):
            raise ValueError("rule_sets lists all the rules to learn, so it goes with neither vary nor hold_out")
        if self.games * self.rollout > MAX_ROLLOUT:
            raise ValueError(f"games times rollout must be at most {MAX_ROLLOUT:,}")
        if sum(a * b for a, b in zip((observation.SIZE, *self.hidden), self.hidden, strict=False)) > MAX_PARAMETERS:
            raise ValueError(f"hidden: the network may have at most {MAX_PARAMETERS:,} weights")
        if max(self.games, min(self.minibatch, self.games * self.rollout)) * sum(self.hidden) > MAX_ACTIVATIONS:
            raise ValueError(f"minibatch or games times the sum of hidden must be at most {MAX_ACTIVATIONS:,}")

    @classmethod
    def from_file(cls, path: PathLike) -> Config:
        """Read TOML. Keys that are left out have their defaults, and an unknown one suggests the nearest."""
        return cls().updated(read_settings(path, KEYS), source=path)

    def updated(self, settings: Mapping[str, object], source: object = None) -> Config:
        """Return a copy with these settings. `rules` and `extra` keep what they do not name.

        `minutes` and `steps` replace each other, and so do `eval_seconds` and `eval_steps`.
        """
        with checks.errors_about(source) if source else contextlib.nullcontext():
            given = checks.known_keys("setting", settings, KEYS)
            if not isinstance(given.get("rules", self.rules), Rules):
                rules = dataclasses.replace(self, init=given.get("init", self.init)).starting_rules()
                given["rules"] = rules.replace(**checks.known_keys("rule", given["rules"], rules.to_dict()))
            if isinstance(given.get("extra"), Mapping):
                new = own_settings("extra", given["extra"])
                kept_reads = self._extras.asked - new.keys()
                given["extra"] = Extras(self._extras.unwatched() | new.unwatched(), kept_reads | new.asked)
            if "eval_seconds" in given or given.get("eval_steps") is not None:
                given = {"eval_seconds": Config.eval_seconds, "eval_steps": None} | given
            if "minutes" in given or "steps" in given:
                given = {"minutes": None, "steps": None} | given
            return dataclasses.replace(self, **given)

    def to_dict(self) -> Json:
        """Return what `updated` takes. It leaves out None, which TOML lacks, and what `init` is to supply."""
        rules = {name: value for name, value in self.rules.to_dict().items() if value is not None}
        settings = {name: getattr(self, name) for name in KEYS if name != "rules"}
        settings |= {
            "vary": self.vary or None,
            "extra": self._extras.unwatched() or None,
            "hold_out": [each.differences(Rules()) for each in self.hold_out] or None,
            "rule_sets": [each.differences(Rules()) for each in self.rule_sets] or None,
        }
        listed = {name: plain(value) for name, value in settings.items() if value is not None} | {"rules": rules}
        supplied = [key for key in FROM_INIT if self.init is not None and not self.is_given(key)]
        return {name: value for name, value in listed.items() if name not in supplied}

    def is_given(self, key: str) -> bool:
        """Internal: whether `rules`, `architecture` or a list was set, even if to a value that equals its default."""
        return getattr(self, key) is not getattr(Config, key)

    def starting_rules(self) -> Rules:
        """Internal: the `rules` if they were given, and else those in the file that `init` names, if any."""
        if self.init is None or self.is_given("rules"):
            return self.rules
        from bonny_agents.policies.loading import stored_rules  # which is slow to import

        return stored_rules(self.init) or self.rules

    def unread_extras(self) -> list[str]:
        return self._extras.unread()

    @property
    def rule_range(self) -> RuleRange:
        """The run draws its games' rules from this `RuleRange`."""
        if self.rule_sets:
            return RuleRange.of_list(self.rule_sets, self.starting_rules())
        return RuleRange(self.starting_rules(), self.vary, self.hold_out)

    def draw_rules(self, worker: int = 0) -> Rules | list[Rules]:
        """Return what a learner gives its env: the `rules`, or where they vary a list to draw each game's from."""
        self._check_range()
        count = min(max(RULES_PER_GAME * self.games, FEWEST_RULES), MAX_RULES)
        return self.rule_range.for_env(count, [self.seed, worker, count])

    def progress(self, steps: int, seconds: float) -> float:
        """Return how much of the run is done, from 0 to 1."""
        return min(1.0, steps / self.steps if self.steps else seconds / 60 / (self.minutes or 1))

    def schedules(self, done: float) -> tuple[float, float]:
        """Return the learning rate and the entropy's weight, once this share of the run is done."""
        return self.learning_rate * (1 - done), self.entropy + (self.final_entropy - self.entropy) * done

    def opponent_share_at(self, done: float) -> float:
        final = self.opponent_share if self.final_opponent_share is None else self.final_opponent_share
        return self.opponent_share + (final - self.opponent_share) * min(max(4 * done - 2, 0), 1)

    def fixed_settings(self) -> Json:
        """Internal: those that cannot change when the run is resumed, as JSON values."""
        return {key: value for key, value in self.to_dict().items() if key not in FREE_ON_RESUME}

    @property
    def is_on_ray(self) -> bool:
        return self.workers is not None or self.ray_address is not None

    def __reduce__(self) -> tuple[object, ...]:
        """A copy knows which settings were given."""
        return functools.partial(type(self), **{key: getattr(self, key) for key in KEYS if self.is_given(key)}), ()

    @property
    def _extras(self) -> Extras:
        assert isinstance(self.extra, Extras)
        return self.extra

    def _check_range(self) -> None:
        self.rule_range.refuse_impossible_values()


KEYS = tuple(field.name for field in dataclasses.fields(Config))


def part_of(config: Config, kind: type[T]) -> T:
    """What one part of the trainer needs, as that part's own named tuple, whose fields have the config's names."""
    return kind(**{name: getattr(config, name) for name in kind.__annotations__})
