"""`bonny dataset`: a policy's games for Minari, or valued decisions for a language model."""

from pathlib import Path
from typing import Annotated

import typer

import bonny_agents
from bonny_app import compound_flags, flags, terminal
from bonny_app.commands import reports
from bonny_env import RuleRange

#: With --vary, so many rules are drawn. They are the same for every --seed, so that the two splits never share any.
VARIED_RULES = 100
_FOR_ID = ("opponents", "games", "observation")
_FOR_OUT = ("rows", "vary", "split", "simulations", "min_gap", "balanced")


@flags.with_rules
def dataset(
    context: typer.Context,
    policy: Annotated[
        str | None, typer.Argument(help="A name, a policy file, a run or module:attribute. Optional with --out.")
    ] = None,
    dataset_id: Annotated[
        str | None, typer.Option("--id", help="Store games for Minari: [NAMESPACE/]NAME[-vN].")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Store decisions as text, in this file of JSON Lines.")] = None,
    seed: reports.Seed = 0,
    opponents: Annotated[
        list[str] | None,
        typer.Option(help="With --id: one is drawn for each game. Repeat it, or use commas. Default: heuristic."),
    ] = None,
    games: Annotated[int, flags.count("With --id: each is one episode.")] = 1000,
    observation: Annotated[str, typer.Option(help="With --id: float, or compact for a tenth of the bytes.")] = "float",
    rows: Annotated[int, flags.count("With --out: each is one decision.")] = 1000,
    vary: Annotated[
        list[str] | None, typer.Option(help=f"With --out: RULE=VALUES, from which {VARIED_RULES} rules are drawn.")
    ] = None,
    split: Annotated[
        str | None, typer.Option(help="With --vary: test has a fifth of the rules, train the rest.")
    ] = None,
    simulations: Annotated[int, flags.count("With --out: playouts of each move.")] = 500,
    min_gap: Annotated[float, typer.Option(help="With --out: the least lead of the best move over the worst.")] = 0.02,
    balanced: Annotated[bool, typer.Option(help="With --out: keep constant answers from doing well.")] = True,
    *,
    rule_flags: flags.Given,
) -> None:
    """Store a policy's games as a Minari dataset, or positions with every move's value for a language model."""
    if dataset_id is None and out is None:
        raise ValueError("Missing option: give --id for a Minari dataset, or --out for decisions as JSON Lines")
    if dataset_id is not None and out is not None:
        raise ValueError("give --id or --out, not both")
    for name in _FOR_OUT if out is None else _FOR_ID:
        if (source := context.get_parameter_source(name)) and source.name != "DEFAULT":
            raise ValueError(f"--{name.replace('_', '-')} needs {'--out' if out is None else '--id'}")
    if out is not None:
        options = {"split": split, "simulations": simulations, "min_gap": min_gap, "balanced": balanced}
        _write_decisions(policy, out, seed, rule_flags, rows, vary or [], options)
    elif policy is None:
        raise ValueError("Missing argument: name the policy whose games to store")
    else:
        _write_games(policy, str(dataset_id), seed, rule_flags, opponents, games, observation)


def _write_games(
    policy: str,
    dataset_id: str,
    seed: int,
    rule_flags: flags.Given,
    opponents: list[str] | None,
    games: int,
    observation: str,
) -> None:
    from bonny_agents.arena.conditions import invalid_notes

    rivals = flags.entries(opponents or ["heuristic"])
    rules = flags.rules_from(rule_flags, [policy, *rivals])
    with terminal.Bar("Playing") as bar:
        made = bonny_agents.write_dataset(
            policy, dataset_id, rivals, rules, games, seed, observation=observation, progress=bar.counter(games)
        )
    terminal.say(
        f"{made.id}: {made.total_episodes:,} episodes, {made.total_steps:,} steps, in {made.storage.data_path.parent}"
    )
    for note in invalid_notes(made.storage.metadata["bonny"]["invalid_rates"]):
        terminal.say(note)


def _write_decisions(
    policy: str | None,
    out: Path,
    seed: int,
    rule_flags: flags.Given,
    rows: int,
    vary: list[str],
    options: flags.Given,
) -> None:
    from bonny_agents import text
    from bonny_agents.text.rows import check_new_file

    check_new_file(out)
    if options["split"] is not None and not vary:
        raise ValueError("--split holds rules out, so it needs --vary")
    rules = flags.rules_from(rule_flags, [] if policy is None else [policy])
    rule_range = RuleRange(rules, compound_flags.vary(vary))
    rule_range.refuse_impossible_values()
    rule_range.refuse_replacing(rules, rule_flags)
    with terminal.Bar("Valuing") as bar:
        mix = rule_range.for_env(VARIED_RULES, 0)
        found = text.decisions(mix, rows, seed, policy=policy, progress=bar.counter(rows), **options)
    text.write_decisions(found, out)
    terminal.say(f"{out}: {len(found):,} decisions.\n{text.baselines(found)}")
