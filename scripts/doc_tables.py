"""Writes the docs' tables that come from the code. A test fails if they are out of date."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bonny_agents.policies.drawn.descriptions import kind_name
from bonny_agents.policies.drawn.kinds import AIM_WORDS, ANSWER_WORDS, NEW_KINDS
from bonny_env import observation

DOCS = Path(__file__).parent.parent / "docs"


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [headers, ["---"] * len(headers), *rows])


def with_block(text: str, name: str, block: str) -> str:
    """Replace what stands between `<!-- name -->` and `<!-- end -->`."""
    return re.sub(rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", lambda old: old[1] + block + old[2], text)


def observation_fields() -> str:
    rows, start = [], 0
    for field in observation.FIELDS:
        shape = " by ".join(map(str, field.shape or (1,)))
        rows.append([str(start), f"`{field.name}`", shape, "*Each seat:* " * field.per_seat + field.meaning])
        start += math.prod(field.shape)
    return table(["index", "field", "size", "meaning"], rows)


def habits() -> str:
    only_in = {kind_name(kind): name.partition("-")[0] for name, new in NEW_KINDS.items() for kind in sum(new, ())}
    words = {kind_name(answer): f"It {text}." for answer, text in ANSWER_WORDS.items()}
    words |= {kind_name(aim): f"It aims at {text}." for aim, text in AIM_WORDS.items()}
    rows = ([f"`{kind}`", text, only_in.get(kind, "all")] for kind, text in words.items())
    return table(["kind", "what it does", "population"], rows)


def pages() -> dict[Path, str]:
    """The pages as they should be."""
    environment, strangers = DOCS / "environment.md", DOCS / "strangers.md"
    return {
        environment: with_block(environment.read_text("utf-8"), "observation", observation_fields()),
        strangers: with_block(strangers.read_text("utf-8"), "habits", habits()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
