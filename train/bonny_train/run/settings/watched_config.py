"""The config that a learner gets. Only a user's code can obey some settings, so the run checks that it read them."""

import warnings
from collections.abc import Collection
from typing import Any

from bonny_env.support import Json
from bonny_train.run.settings.config import KEYS, Config
from bonny_train.run.settings.config_values import PAST

_RANGE = ("vary", "hold_out", "rule_sets")


class WatchedConfig(Config):
    """It equals the `Config` that it was made from, and notes which of its attributes are read."""

    @classmethod
    def of(cls, config: Config, is_own_learner: bool) -> "WatchedConfig":
        watched = cls(**{key: getattr(config, key) for key in KEYS})
        needed: dict[str, object] = {key: getattr(config, key) for key in (*_RANGE, "init")}
        needed |= {"opponents": PAST in config.opponents, "series": config.series > 1}
        vars(watched).update(_read=set(), _needed=[key for key in needed if needed[key] and is_own_learner])
        return watched

    def __getattribute__(self, name: str) -> Any:
        super().__getattribute__("__dict__").get("_read", set()).add(name)
        return super().__getattribute__(name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.to_dict() == other.to_dict()

    __hash__ = Config.__hash__

    def __repr__(self) -> str:
        return repr(self._unwatched())

    def to_dict(self) -> Json:
        """To print or to log a config is not to obey it."""
        return self._unwatched().to_dict()

    def check_after_first_update(self) -> None:
        """A learner that has played without these settings has already learned something else."""
        own = vars(self)
        for key in (key for key in own["_needed"] if key not in own["_read"]):
            how = "config.draw_rules()" if key in _RANGE else f"config.{key}"
            what = f"{PAST} among the opponents" if key == "opponents" else key
            raise ValueError(
                f"the learner ignores {what}: let it use {how} from its first update on, or leave that out"
            )
        if unread := self._unread_extras():
            warnings.warn(f"{_in_words(unread)} so far. If that lasts, the run ends with an error", stacklevel=1)

    def check_at_the_end(self) -> None:
        """An extra may be read only late in a run."""
        if unread := self._unread_extras():
            raise ValueError(f"{_in_words(unread)}, so the run, which is saved, has learned without it")

    def _unwatched(self) -> Config:
        own = vars(self)
        return Config(**{key: own[key] for key in KEYS} | {"extra": own["extra"].unwatched()})

    def _unread_extras(self) -> list[str]:
        """If the table was taken and no name in it was looked up, it was handed on whole."""
        extra = vars(self)["extra"]
        is_handed_on = "extra" in vars(self)["_read"] and not extra.asked
        return [] if is_handed_on else list(extra.unread())

    def _check_range(self) -> None:
        """The run did that when it began, and one that is resumed goes on as it was."""


def _in_words(unread: Collection[str]) -> str:
    return f"extra: nothing has read {', '.join(map(repr, unread))}"
