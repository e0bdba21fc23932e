"""The docs' code runs, their tables agree with the code, and their links lead somewhere."""

import importlib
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


def test_the_index_has_every_public_module_and_the_citation_this_version():
    assert runpy.run_path(ROOT / "scripts" / "doc_tables.py")["MODULES"].keys() == PROMISED.keys()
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


PROMISED = {
    "bonny_env": "Choices Decisions SelfPlayEnv StepResult MemoryPolicy TransitionEnv Transitions history "
    "BatchEnv BatchStep Event Game IllegalActionError MissingExtraError Policy PolicyError PolicyInfo "
    "Replay RuleRange Rules "
    "StochasticPolicy UnsavedWarning ValuePolicy actions bonny_v0 components observation",
    "bonny_agents": "Advice PolicyFile Recording Result RulesMismatchWarning Search Standing "
    "advise exact text load match tournament write_dataset "
    "Mixture Payoffs payoffs Report Score benchmark draw_gaps "
    "TrackComparison compare_reports read_report training_rules "
    "Adjusted Crosstable Records Review Situation TextPolicy Verdict compare crossplay rate_replays review",
    "bonny_train": "Config Exploitation Progress Run TorchPolicy exploit load_module stored_config train "
    "Expand Learner arrays_of load_arrays mlp_file draw_curves RunRecorder Minibatch masked_log_softmax ppo_loss",
    "bonny_env.actions": "COIN FORBIDDEN MOVES NUM_ACTIONS PASS ROLL ROTATE_NEXT ROTATE_PREVIOUS SKULLS STOP Kind Move "
    "bomb name reroll steal_card swap_all swap_die",
    "bonny_env.components": "PRINTED_DECK SIDES Card Colour Face Phase",
    "bonny_env.observation": "FIELDS SIZE STATE_FIELDS STATE_SIZE VERSION Field decode fields used_size "
    "COMPACT_FIELDS COMPACT_SIZE expand RULES_SIZE RULE_FIELDS rule_features",
    "bonny_env.history": "COLUMNS EVENT_SIZE FEATURES KINDS Event as_numbers decode encode extended flag_table",
    "bonny_env.bonny_v0": "env parallel_env raw_env",
    "bonny_env.adapters.gymnasium": "BonnyEnv BonnyVectorEnv",
    "bonny_env.adapters.jax": "Env State auto_reset make",
    "bonny_agents.jax": "JaxPolicy JaxStrangers Table load win_rate",
    "bonny_agents.text": "Baselines Regret TextEnv baselines decisions move_reward regret "
    "read_decisions write_decisions",
    "bonny_env.adapters.openspiel": "BonnyBot BonnyGame BonnySpielPolicy BonnyState OpenSpielPolicy",
    "bonny_env.adapters.sb3": "BonnyVecEnv SB3Policy",
    "bonny_agents.exact": "OptimalPolicy Solution exploitability is_solvable solve win_rate",
}


@pytest.mark.parametrize("package", PROMISED)
def test_the_public_names_are_those_promised(package):
    module = importlib.import_module(package)
    assert {name for name in module.__all__ if hasattr(module, name)} == set(PROMISED[package].split())
