"""What a journal or a run stores of a policy, and whether another policy is known to be that one."""

from collections.abc import Mapping
from typing import NamedTuple

from bonny_agents.storage.shipped import BOTS, SHIPPED
from bonny_env.policy import PolicyInfo


class IdentityError(ValueError):
    """A policy is not known to be the stored one."""


class Identity(NamedTuple):
    name: str
    #: Whether the user chose that name.
    is_named: bool = False
    repeatable: bool = True
    digest: str | None = None
    #: Releases up to 0.3 stored a part of `PolicyInfo.settings` in place of the digest.
    settings: Mapping[str, object] | None = None

    @classmethod
    def of(cls, info: PolicyInfo) -> "Identity":
        return cls(str(info.name), info.chosen_name is not None, info.repeatable, info.digest)

    @classmethod
    def from_stored(cls, name: str, data: object) -> "Identity":
        """From what `to_dict` gives, or from what an earlier release stored for a policy."""
        match data:
            case {"is_named": bool(is_named), "repeatable": bool(repeatable), "digest": str() | None as digest}:
                return cls(name, is_named, repeatable, digest)
            case {"settings": dict(settings), "moves": ""}:  # 0.3, for one of Bonny's policies
                return cls(name, settings=settings)
            case {"settings": dict(of_a_model), "moves": str(moves), "repeated": int(repeated)}:  # 0.3, for a user's
                return cls(name, repeatable=not of_a_model and 2 * repeated == len(moves))
            case str(weights):  # 0.2, for a network
                return cls(name, settings={"weights": weights})
            case None:  # 0.2, for any other policy
                return cls(name, settings={"bot": name} if name in BOTS and name != "search-v0" else None)
        raise ValueError("a policy's identity is damaged")

    def to_dict(self) -> dict[str, object]:
        return {"is_named": self.is_named, "repeatable": self.repeatable, "digest": self.digest}

    def check_content(self, info: PolicyInfo) -> None:
        """Raise `IdentityError` if this was one of Bonny's own policies, and the present one is not the same."""
        if self.digest not in (None, info.digest) or not _is_part_of(self.settings, info.settings):
            raise other_policy(info, "it has other weights, layers, settings or code")

    def check_name(self, info: PolicyInfo) -> None:
        """For a policy that cannot be checked by playing again."""
        if info.chosen_name is None:
            raise IdentityError(
                f"{info.name!r} is no name that you chose, and nothing else can show that it is the policy that this "
                f"began with. If it is, give it name={self.name!r}, as an attribute or in its PolicyInfo"
            )
        if info.name != self.name:
            raise other_policy(info, f"that was {self.name!r}")

    def needs_playing(self, info: PolicyInfo) -> bool:
        """Whether only its games can tell. It raises `IdentityError` where the records alone rule it out."""
        self.check_content(info)
        is_repeatable = self.repeatable and info.repeatable
        if self.digest is None and (not is_repeatable or (self.is_named and info.chosen_name)):
            self.check_name(info)
        is_shipped = self.settings is not None and not self.settings.get("rules") and info.name == self.name in SHIPPED
        return self.digest is None and is_repeatable and not is_shipped


def other_policy(info: PolicyInfo, reason: str) -> IdentityError:
    return IdentityError(f"{info.name!r} is not the policy that this began with ({reason}). Go on with that one")


def _is_part_of(stored: object, now: object) -> bool:
    """Rules are left out, since a policy plays under those of its game."""
    if isinstance(stored, Mapping) and isinstance(now, Mapping):
        return all(_is_part_of(value, now.get(key)) for key, value in stored.items() if key != "rules")
    if isinstance(stored, list) and isinstance(now, list):
        return len(stored) == len(now) and all(map(_is_part_of, stored, now))
    return stored is None or stored == now
