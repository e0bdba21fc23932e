"""The options and the output that the rating commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from bonny_app import terminal
from bonny_env.support import as_path, import_extra, side_output

Policies = Annotated[list[str], typer.Argument(help="Names, policy files, runs or module:attribute.")]
Series = Annotated[int, typer.Option(help="Play so many games in a row with the same seats and rivals.")]
Seed = Annotated[int, typer.Option(help="Fixes the games and all other random choices.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Chart = Annotated[Path | None, typer.Option(help="Also draw the result to this PNG, SVG or PDF file.")]
Adjust = Annotated[bool, typer.Option("--adjust", help="Take the luck out, with the shipped judge.")]
JudgeFile = Annotated[str | None, typer.Option(help="Take the luck out, with the judge of this name, file or run.")]


def check_outputs(as_json: bool, as_csv: bool, chart: Path | None) -> None:
    """Find out now, and not after the games."""
    from bonny_agents.charts.figures import chart_format

    if as_json and as_csv:
        raise ValueError("give --json or --csv, not both")
    if chart is not None:
        import_extra("matplotlib", "plot")
        chart_format(chart)
        if not as_path(chart).parent.is_dir():
            raise ValueError(f"--chart needs a file in a folder that exists, not {chart}")


def printed_as_data(result: Any, as_json: bool, as_csv: bool = False) -> bool:
    if as_json or as_csv:
        terminal.say(json.dumps(result.to_dict()) if as_json else result.to_csv().rstrip("\n"))
    return as_json or as_csv


def save_chart(result: Any, chart: Path | None) -> None:
    if chart is not None:
        with side_output("the chart"):
            result.save_chart(chart)
