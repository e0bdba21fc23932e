"""`bonny benchmark`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bonny_agents
from bonny_app import flags, terminal
from bonny_app.commands import reports
from bonny_app.commands.training import own_network
from bonny_env.support import import_extra


def benchmark(
    policies: Annotated[
        list[str],
        typer.Argument(
            help="A name, a policy file, a run, module:attribute, or a template such as 'runs/{players}p'. "
            "Several are the seeds of one method."
        ),
    ],
    track: Annotated[
        list[str] | None,
        typer.Option(help="Play only this track: standard, strangers, rules or exact. Repeat it for several."),
    ] = None,
    games: Annotated[int | None, flags.count("For each task. Default: as many as the suite states.")] = None,
    seed: reports.Seed = 0,
    suite: Annotated[
        str | None, typer.Option(help="benchmark-v1 or benchmark-v0. Default: the journal's, or else the newest.")
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(help="Keep the finished deals in this folder, and go on from those in it.")
    ] = None,
    network: Annotated[
        str | None, typer.Option(help="The runs are of this network of your own, as bonny train --network names it.")
    ] = None,
    as_json: reports.AsJson = False,
    as_csv: reports.AsCsv = False,
    chart: reports.Chart = None,
) -> None:
    """Score a policy on a frozen suite: default rules, strangers, other rules and exact exploitability."""
    from bonny_agents.arena.results import as_percent
    from bonny_agents.suite.report import as_points
    from bonny_agents.suite.tasks import TRACKS

    reports.check_outputs(as_json, as_csv, chart)
    entrants = policies if network is None else _own_networks(policies, network)
    terminal.announce_compiling()
    with terminal.Bar("Playing") as bar:
        report = bonny_agents.benchmark(
            entrants, track or TRACKS, games, seed, suite=suite, progress=bar.show, journal=journal
        )
    if reports.printed_as_data(report, as_json, as_csv):
        for note in report.notes():
            terminal.note(note)
    else:
        rows = (
            (
                task.name,
                "missing" if task.missing else as_percent(*task.estimate("win_rate")) if task.games else "",
                "" if task.reference is None or task.track == "exact" else f"{task.reference:.1%}",
                "" if task.missing else as_points(*task.estimate("gap")),
            )
            for task in report.tasks
        )
        terminal.show_table(("task", "win rate", "reference", "gap in points"), rows)
        if report.by_habit:
            terminal.say("")
            by_habit = ((kind, as_points(*gap)) for kind, gap in report.by_habit.items())
            terminal.show_table(("where a stranger has", "gap in points"), by_habit)
        terminal.say(f"\n{report}")
    reports.save_chart(report, chart)


def _own_networks(runs: list[str], network: str) -> list[Any]:
    """A module in memory has no digest, so it is here that a run which is given twice is noticed."""
    if len({bonny_agents.PolicyFile.load(run).digest() for run in runs}) < len(runs):
        raise ValueError("two of these runs have the same weights, so they are not two seeds: name each once")
    load_module = import_extra("bonny_train.networks.loading", "train").load_module
    return [load_module(run, own_network(network, seed=0)) for run in runs]


def gaps(
    files: Annotated[
        list[Path], typer.Argument(help="What bonny benchmark --json printed, in a file for each method.")
    ],
    out: Annotated[Path, typer.Option(help="A PNG, SVG or PDF file.")] = Path("gaps.png"),
    track: Annotated[list[str] | None, typer.Option(help="Draw only this track. Repeat it for several.")] = None,
) -> None:
    """Draw the benchmark scores of several methods side by side, and compare the first with each of the others."""
    from bonny_agents.suite.comparison import shared_tracks
    from bonny_agents.suite.side_by_side import by_label
    from bonny_agents.suite.tasks import TRACKS

    methods = by_label(files)
    bonny_agents.draw_gaps(methods, out, tracks=track or TRACKS)
    (name, mine), *others = methods.items()
    for other, theirs in others:
        if not shared_tracks(mine, theirs):
            terminal.say(f"{name} and {other} have a score on no track in common.\n")
            continue
        terminal.say(f"{name} against {other}:")
        for scored, found in bonny_agents.compare_reports(mine, theirs).items():
            terminal.say(f"  {scored}: {found.in_words(name, other)}")
        terminal.say(f"  Each 95% interval covers {found.covers}.\n")
    terminal.note(f"Saved {out}")
