"""The docs' code runs, their tables agree with the code, and their links lead somewhere."""

import importlib
import inspect
import json
import re
import runpy
import shlex
import shutil

import pytest
import typer

from bonny_app.cli import app
from bonny_env import Game, Rules, __version__, actions, components
from bonny_env.formats import position
from tests.table import ROOT, SAMPLES

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8"))


def rows(page, header):
    """The cells of the table whose first header is this."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    table = re.search(rf"(?s)\n\| {header} \|.*?\n(\|.*?\|)\n(?:\n|<!--|$)", text)[1]
    return [[cell.strip(" `") for cell in line[1:-1].split("|")] for line in table.splitlines()[1:]]


@pytest.mark.docs
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "docs"})
    for data in blocks(page, "json"):
        assert Game.from_dict(json.loads(data)).legal_actions()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"{page.name})" in (ROOT / "README.md").read_text("utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor


#: Later flags win, so these cut a command short.
SHORTER = {
    "train": "--minutes 0.005 --threads 1 --eval-games 100 --final-games 100",
    "exploit": "--minutes 0.005 --threads 1 --games 100",
    "arena": "--games 10",
    "benchmark": "--games 4",
    "dataset": "--games 10",
    "compare": "--max-games 200",
    "crossplay": "--games 10",
}


def shorter(name, command):
    """Without the flags that a judge, or an exact figure, would refuse."""
    if name == "train" and "judge" in command:
        return SHORTER[name].partition(" --eval-games")[0]
    if name == "dataset" and "--out" in command:
        return "--rows 3"
    if "--steps" in command:
        return SHORTER[name].replace("--minutes 0.005", "--steps 1")
    return "" if name == "exploit" and "--dice-only" in command else SHORTER.get(name, "")


@pytest.mark.docs
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "\nbonny " in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_commands_run(page, bonny, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "train" / "configs", tmp_path / "train" / "configs")
    shutil.copytree(ROOT / "docs" / "baselines", tmp_path / "docs" / "baselines")
    shutil.copytree(SAMPLES / "run", tmp_path / "runs" / "my-run")
    monkeypatch.setattr("bonny_app.web.server.run", lambda app, port: None)
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    for line in re.findall(r"(?m)^bonny (.*)", "\n".join(blocks(page, "sh"))):
        command, _, saved_as = line.partition(" > ")
        name, *arguments = shlex.split(command, comments=True)
        if "--ray-address" in arguments:  # tests/train/test_cluster.py has a cluster for these
            typer.main.get_command(app).commands[name].make_context(name, arguments)
        else:
            status, printed, errors = bonny(name, *arguments, *shorter(name, command).split())
            assert status == 0, f"{line}: {errors}"
            if saved_as:
                (tmp_path / saved_as).write_text(printed, "utf-8")


def test_the_generated_tables_are_current():
    for path, text in runpy.run_path(ROOT / "scripts" / "doc_tables.py")["pages"]().items():
        assert path.read_text("utf-8") == text, "run python scripts/doc_tables.py"


@pytest.mark.parametrize("name", ["ppo", "list", "range"])
def test_a_baselines_report_is_the_one_in_the_table(name):
    gaps = json.loads((ROOT / "docs" / "baselines" / f"{name}.json").read_text("utf-8"))["gaps"]
    listed = [
        [cell.partition(" ")[0] for cell in row[1:] if cell] for row in rows("benchmark.md", "mean gap in points")
    ]
    assert [f"{100 * gap:.1f}" for gap in gaps.values()] in listed


def test_the_reference_lists_every_module_that_the_packages_export():
    listed = {name for name, _ in rows("reference.md", "module")}
    for module in map(importlib.import_module, listed):
        exported = [getattr(module, name) for name in module.__all__]
        assert {each.__name__ for each in exported if inspect.ismodule(each)} <= listed


def test_the_citation_and_the_changelog_have_this_version():
    assert f"\n## {__version__.rpartition('.')[0]}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


def test_the_written_tables_agree_with_the_code():
    listed = []
    for ids, first, last, _ in rows("environment.md", "ids"):
        low, high = int(ids.split()[0]), int(ids.split()[-1])
        assert (actions.name(low), actions.name(high)) == (first, last or first)
        listed += range(low, high + 1)
    assert listed == list(range(actions.NUM_ACTIONS))
    assert {name: int(copies) for name, copies, _ in rows("rules.md", "card")} == Rules().deck
    assert tuple(tuple(map(int, row[1:])) for row in rows("rules.md", "sides")) == components.SIDES
    defaults = {name: repr(value) for name, value in Rules().to_dict().items()} | dict.fromkeys(
        ("deck", "sides"), "as above"
    )
    assert {name: default for name, default, _ in rows("rules.md", "field")} == defaults
    assert tuple(row[0] for row in rows("formats.md", "key")) == position.KEYS
