"""Writes the docs' tables that come from the code. A test fails if they are out of date."""

import dataclasses
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bonny_env import observation
from bonny_train import Config

DOCS = Path(__file__).parent.parent / "docs"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headers, ["---"] * len(headers), *rows])


def with_block(text: str, name: str, block: str) -> str:
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    return re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", lambda old: old[1] + block + old[2], text)


def fields(listed: Sequence[observation.Field], start: int) -> str:
    rows = []
    for field in listed:
        shape = " by ".join(map(str, field.shape or (1,)))
        rows.append([str(start), f"`{field.name}`", shape, "*Each seat:* " * field.per_seat + field.meaning])
        start += math.prod(field.shape)
    return table(["index", "field", "size", "meaning"], rows)


def settings() -> str:
    rows = [
        [
            f"`{field.name}`",
            "" if field.default is None else f"`{json.dumps(field.default)}`",
            field.metadata["meaning"],
        ]
        for field in dataclasses.fields(Config)
        if field.name != "rules"
    ]
    return table(["setting", "default", "meaning"], rows)


def pages() -> dict[Path, str]:
    """The pages as they should be."""
    environment, training = DOCS / "environment.md", DOCS / "training.md"
    text = with_block(environment.read_text("utf-8"), "observation", fields(observation.FIELDS, 0))
    text = with_block(text, "compact", fields(observation.COMPACT_FIELDS, 0))
    return {
        environment: with_block(text, "state", fields(observation.STATE_FIELDS, observation.SIZE)),
        training: with_block(training.read_text("utf-8"), "settings", settings()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
