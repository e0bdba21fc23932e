"""Writes the docs' tables that come from the code. A test fails if they are out of date."""

import dataclasses
import importlib
import inspect
import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from bonny_agents.policies.drawn.descriptions import kind_name
from bonny_agents.policies.drawn.kinds import AIM_WORDS, ANSWER_WORDS, NEW_KINDS
from bonny_env import PolicyInfo, observation
from bonny_train import Config
from bonny_train.run.settings.config import NATIVE_ONLY

DOCS = Path(__file__).parent.parent / "docs"
#: The public modules, each with the page that explains it.
MODULES = {
    "bonny_env": "environment.md",
    **{f"bonny_env.{name}": "environment.md" for name in ("actions", "components", "observation", "bonny_v0")},
    "bonny_env.history": "memory.md",
    **{f"bonny_env.adapters.{name}": "frameworks.md" for name in ("gymnasium", "sb3", "openspiel")},
    "bonny_env.adapters.jax": "jax.md",
    "bonny_agents": "arena.md",
    "bonny_agents.exact": "exploitability.md",
    "bonny_agents.jax": "jax.md",
    "bonny_agents.text": "training-language-models.md",
    "bonny_train": "training.md",
}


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


def settings(kind: type = Config, heading: str = "setting") -> str:
    rows = [
        [
            f"`{field.name}`",
            "" if field.default is None else f"`{json.dumps(field.default)}`",
            field.metadata["meaning"],
        ]
        for field in dataclasses.fields(kind)
        if field.metadata and (kind, field.name) != (Config, "rules")
    ]
    return table([heading, "default", "meaning"], rows)


def api() -> str:
    sections = []
    for name, page in MODULES.items():
        module = importlib.import_module(name)
        members = {each: getattr(module, each) for each in sorted(module.__all__, key=str.lower)}
        rows = [[f"`{each}`", summary(member)] for each, member in members.items() if summary(member)]
        others = ", ".join(f"`{each}`" for each, member in members.items() if not summary(member))
        parts = [f"## `{name}`\n", f"See [{page}]({page}).\n", table(["name", "what it is"], rows) * bool(rows)]
        sections += [*filter(None, parts), *([f"{'Also ' * bool(rows)}{others}.\n"] if others else [])]
    return "\n".join(sections)


def summary(member: object) -> str:
    """The first sentence of its own docstring. Constants have none."""
    is_defined = inspect.isroutine(member) or inspect.isclass(member) or inspect.ismodule(member)
    text = " ".join(((member.__doc__ or "") if is_defined else "").split("\n\n")[0].split())
    is_generated = text.startswith(f"{getattr(member, '__name__', '')}(")
    return "" if is_generated else re.split(r"(?<=\.) ", text)[0].replace("|", r"\|")


def habits() -> str:
    only_in = {kind_name(kind): name.partition("-")[0] for name, new in NEW_KINDS.items() for kind in sum(new, ())}
    words = {kind_name(answer): f"It {text}." for answer, text in ANSWER_WORDS.items()}
    words |= {kind_name(aim): f"It aims at {text}." for aim, text in AIM_WORDS.items()}
    rows = ([f"`{kind}`", text, only_in.get(kind, "all")] for kind, text in words.items())
    return table(["kind", "what it does", "population"], rows)


def pages() -> dict[Path, str]:
    """The pages as they should be."""
    environment, training = DOCS / "environment.md", DOCS / "training.md"
    text = with_block(environment.read_text("utf-8"), "observation", fields(observation.FIELDS, 0))
    text = with_block(text, "compact", fields(observation.COMPACT_FIELDS, 0))
    across, strangers = DOCS / "across-rules.md", DOCS / "strangers.md"
    frameworks, native = DOCS / "frameworks.md", ", ".join(f"`{name}`" for name in NATIVE_ONLY) + ".\n"
    return {
        frameworks: with_block(frameworks.read_text("utf-8"), "native", native),
        strangers: with_block(strangers.read_text("utf-8"), "habits", habits()),
        DOCS / "policies.md": with_block(
            (DOCS / "policies.md").read_text("utf-8"), "info", settings(PolicyInfo, "field")
        ),
        across: with_block(across.read_text("utf-8"), "features", fields(observation.RULE_FIELDS, 0)),
        DOCS / "api.md": with_block((DOCS / "api.md").read_text("utf-8"), "api", api()),
        environment: with_block(text, "state", fields(observation.STATE_FIELDS, observation.SIZE)),
        training: with_block(training.read_text("utf-8"), "settings", settings()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
