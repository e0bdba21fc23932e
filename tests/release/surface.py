"""What a program can call: names, arguments, flags and routes."""

import enum
import importlib
import inspect
import re
from unittest import mock

import typer
from fastapi.testclient import TestClient

from bonny_app.cli import app
from tests.table import ROOT, SAMPLES

MODULES = [
    *("bonny_env", "bonny_agents", "bonny_train", "bonny_agents.exact", "bonny_agents.jax"),
    *(f"bonny_env.{name}" for name in ("actions", "components", "observation", "history", "bonny_v0", "adapters")),
    *(f"bonny_env.adapters.{name}" for name in ("gymnasium", "jax", "openspiel", "sb3")),
]


def shown(default):
    if hasattr(default, "to_stored"):  # `Rules`, whose newer fields no release has pinned
        return f"Rules({', '.join(f'{name}={value!r}' for name, value in default.to_stored().items())})"
    return default.__name__ if inspect.isfunction(default) or inspect.ismodule(default) else repr(default)


def parameters(function):
    """[name, kind, default], where a parameter without a default has None."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else shown(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def own_members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("bonny_")]
    listed = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    return sorted(name for name in listed if not name.startswith("_") or name == "__init__")


def is_method(member):
    return inspect.isroutine(member) and callable(member)  # a cached property passes for a routine


def describe(value):
    if isinstance(value, enum.EnumType):
        return {member.name: member.value for member in value}
    if inspect.isclass(value):
        members = {name: getattr(value, name, None) for name in own_members(value)}
        methods = {name: parameters(each) if is_method(each) else "attribute" for name, each in members.items()}
        return methods | ({"_fields": repr(value._fields)} if hasattr(value, "_fields") else {})
    if inspect.isroutine(value):
        return parameters(value)
    return "module" if inspect.ismodule(value) else repr(value)


def names():
    modules = {name: importlib.import_module(name) for name in MODULES}
    return {
        path: {name: describe(getattr(module, name)) for name in module.__all__} for path, module in modules.items()
    }


def documented_names():
    """Without the members and the constructors that no user doc shows. A config's settings go by keyword."""
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.stem != "architecture")]
    code = " ".join(re.findall(r"(?s)```.*?```|`.*?`", " ".join(page.read_text("utf-8") for page in pages)))
    found = names()
    for module in found.values():
        for name, members in module.items():
            if isinstance(members, dict) and not any(isinstance(each, int) for each in members.values()):
                words = {*re.findall(r"\b[a-z]\w*", code), *["__init__"] * (f"{name}(" in code)}
                module[name] = {key: each for key, each in members.items() if key in words}
    for setting in found["bonny_train"]["Config"]["__init__"][1:]:
        setting[1] = "KEYWORD_ONLY"
    return found


def flags():
    """Each spelling of each flag, with its default."""
    root = typer.main.get_command(app)
    return {
        name: {spelling: repr(each.default) for each in command.params for spelling in each.opts + each.secondary_opts}
        for name, command in {"": root, **root.commands}.items()
    }


def served(*arguments):
    """A client of what this command would serve."""
    with mock.patch("uvicorn.Server.run", autospec=True) as run:
        app([*map(str, arguments), "--port", "0"], standalone_mode=False)
    return TestClient(run.call_args.args[0].config.app, base_url="http://127.0.0.1")


def facts(value):
    """A reply, with only the types of its wording, its estimates and its random id."""
    if isinstance(value, list):
        return [facts(each) for each in value]
    if not isinstance(value, dict):
        return value
    loose = {"id", "log", "words", "attack", "detail", "chance", "chances", "icons", "cards", "colours", "offered"}
    kept = {key: type(each).__name__ if key in loose else facts(each) for key, each in value.items()}
    return kept | ({"hint": sorted(value["hint"])} if "hint" in value else {})


def routes():
    replies = {}

    def note(name, reply):
        is_json = reply.headers["content-type"] == "application/json"
        replies[name] = {"status": reply.status_code, "body": facts(reply.json()) if is_json else None}
        return reply.json() if is_json else None

    table = served("serve", "--seed", 3, "--target-coins", 5)
    note("page", table.get("/"))
    note("setup", table.get("/api/setup"))
    game = note("start", table.post("/api/games", json={"opponents": ["random", "heuristic"]}))
    url, frame = f"/api/games/{game['id']}", game["frames"][-1]
    note("early replay", table.get(f"{url}/replay"))
    note("illegal move", table.post(f"{url}/moves", json={"number": frame["number"], "action": 69}))
    while frame["legal"]:
        move = {"number": frame["number"], "action": frame["legal"][0]["action"]}
        frame = note(f"move {frame['number']}", table.post(f"{url}/moves", json=move))["frames"][-1]
    note("stale move", table.post(f"{url}/moves", json=move))
    note("look", table.get(url))
    note("replay", table.get(f"{url}/replay"))
    note("no game", table.get("/api/games/none"))

    viewer = served("replay", SAMPLES / "replay-truncated.json", "--web")
    note("viewer's setup", viewer.get("/api/setup"))
    note("frames", viewer.get("/api/replay", params={"seat": 1}))
    return replies
