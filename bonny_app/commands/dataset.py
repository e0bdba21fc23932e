"""`bonny dataset`."""

from typing import Annotated

import typer

import bonny_agents
from bonny_app import flags, terminal


@flags.with_rules
def dataset(
    policy: Annotated[str, typer.Argument(help="A name, a policy file, a run or module:attribute.")],
    dataset_id: Annotated[str, typer.Option("--id", help="[NAMESPACE/]NAME[-vN].", show_default=False)],
    opponents: Annotated[
        list[str] | None, typer.Option(help="One is drawn for each game. Repeat it, or use commas. Default: heuristic.")
    ] = None,
    games: Annotated[int, flags.count("Each is one episode.")] = 1000,
    seed: int = 0,
    observation: Annotated[str, typer.Option(help="float, or compact for a tenth of the bytes.")] = "float",
    *,
    rule_flags: flags.Given,
) -> None:
    """Store a policy's games as a Minari dataset."""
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
