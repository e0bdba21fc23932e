"""A mixture as one word, such as `greedy=1+runs/a=3`, for wherever a policy is named."""

import os
import re
from collections import Counter
from collections.abc import Iterable

from bonny_env.support import as_path, checks

_WEIGHT = r"=\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(?:\+|$)"


def weights_in(text: str) -> dict[str, float] | None:
    """By name. None for a path that exists, and for any other text that does not list two or more policies."""
    *parts, rest = re.split(_WEIGHT, text)
    if rest or len(parts) < 4 or os.path.lexists(as_path(text)):
        return None
    return summed((name.strip(), float(weight)) for name, weight in zip(parts[::2], parts[1::2], strict=True))


def as_text(weighted: Iterable[tuple[str, float]]) -> str:
    """For a report, and so rounded."""
    return "+".join(f"{name}={weight:.3g}" for name, weight in weighted)


def summed(weighted: Iterable[tuple[str, float]]) -> dict[str, float]:
    """A name that comes twice gets both weights."""
    totals: Counter[str] = Counter()
    for name, weight in weighted:
        totals.update({name: checks.number(f"the weight of {checks.shown(name)}", weight, 0)})
    return dict(totals)
