"""`bonny arena`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bonny_agents
from bonny_app import flags, terminal
from bonny_app.commands import reports

if TYPE_CHECKING:
    from bonny_agents import Result


@flags.with_rules
def arena(
    policies: reports.Policies,
    games: Annotated[int, flags.count("In all. It rounds up to whole deals.")] = 20_000,
    seed: reports.Seed = 0,
    series: reports.Series = 1,
    as_json: reports.AsJson = False,
    as_csv: reports.AsCsv = False,
    chart: reports.Chart = None,
    record: Annotated[Path | None, typer.Option(help="Save replays of the first deals in this folder.")] = None,
    record_deals: Annotated[int, typer.Option(help="How many deals to save.")] = 10,
    simulations: Annotated[int | None, flags.count("The budget of search for each move.")] = None,
    guide: Annotated[str | None, typer.Option(help="The policy that guides search.")] = None,
    workers: Annotated[int | None, typer.Option(help="Share the deals among this many Ray workers.")] = None,
    ray_address: Annotated[
        str | None, typer.Option(help="The Ray cluster to join. By default a local one is started.")
    ] = None,
    adjust: reports.Adjust = False,
    judge: reports.JudgeFile = None,
    chairs: Annotated[
        bool, typer.Option("--chairs", help="A match at one table, with a policy in each chair.")
    ] = False,
    keep_outcomes: Annotated[
        bool, typer.Option("--keep-outcomes", help="Add each deal's outcome to the JSON.")
    ] = False,
    journal: Annotated[Path | None, typer.Option(help="Keep finished deals in this file, and go on from it.")] = None,
    anchor: Annotated[str | None, typer.Option(help="In a tournament, the policy whose Elo rating is 0.")] = None,
    *,
    rule_flags: flags.Given,
) -> None:
    """Play one A against copies of B, or rate three or more policies in a tournament."""
    from bonny_agents.storage.shipped import shipped_name

    if len(policies) < 2:
        raise ValueError("name at least two policies, as in: bonny arena heuristic random")
    reports.check_outputs(as_json, as_csv, chart)
    if chart and journal and chart.resolve() == journal.resolve():
        raise ValueError("--chart would replace the journal: name another file")
    is_match = chairs or len(policies) == 2
    if (adjust or judge or keep_outcomes) and not is_match:
        raise ValueError("--adjust, --judge and --keep-outcomes are for a match: name two policies, or add --chairs")
    if anchor is not None and is_match:
        raise ValueError("--anchor is for a tournament: name three or more policies, without --chairs")
    if keep_outcomes and not as_json:
        raise ValueError("--keep-outcomes goes with --json")
    rule_flags = ({"num_players": len(policies)} if chairs else {}) | rule_flags
    rules = flags.rules_from(rule_flags, policies)
    search = {key: value for key, value in (("simulations", simulations), ("guide", guide)) if value is not None}
    is_search = [(shipped_name(name) or "").startswith("search") for name in policies]
    if search and not any(is_search):
        raise ValueError("--simulations and --guide are for search, which is not playing")
    entrants = [
        bonny_agents.load(name, rules, **search if wanted else {})
        for name, wanted in zip(policies, is_search, strict=True)
    ]

    with terminal.Bar("Playing") as bar:
        count = bar.counter(games)
        options: dict[str, Any] = {
            "record": record,
            "record_deals": record_deals,
            "journal": journal,
            "series": series,
            "workers": workers,
            "ray_address": ray_address,
        }
        if is_match:
            options |= {"adjust": judge or adjust, "keep_outcomes": keep_outcomes}
            rivals = entrants[1:] if chairs else entrants[1]
            result = bonny_agents.match(entrants[0], rivals, rules, games, seed, progress=count, **options)
        else:
            options["anchor"] = policies.index(anchor) if anchor in policies else anchor
            result = bonny_agents.tournament(entrants, rules, games, seed, progress=count, **options)
    if not reports.printed_as_data(result, as_json, as_csv):
        _show(result)
    if result.replays:
        _note_replays(result)
    reports.save_chart(result, chart)


def _show(result: "Result") -> None:
    from bonny_agents.arena.results import as_elo, as_percent
    from bonny_env import Rules, __version__

    ranked = result.ranked()
    adjusted = [result.adjusted, *[None] * (len(ranked) - 1)]
    columns = {
        "policy": [each.name for each in ranked],
        "Elo (95% interval)": [as_elo(each.rating, each.rating_interval) for each in ranked],
        "win rate (95% interval)": [as_percent(each.win_rate, each.interval) for each in ranked],
        "without luck": [as_percent(each.win_rate, each.interval) if each else "" for each in adjusted],
        "no legal answer": ["" if each.invalid_rate is None else f"{each.invalid_rate:.1%}" for each in ranked],
        "seats filled": [f"{each.seats_filled:,}" for each in ranked],
    }
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    terminal.show_table(list(filled), zip(*filled.values(), strict=True))
    if result.series > 1:
        terminal.say(result.by_game_in_words())
    print()
    habits = {
        "turns that bust": lambda each: f"{each.bust_rate:.1%}",
        "coins a turn": lambda each: f"{each.coins_per_turn:.2f}",
        "time a move": lambda each: _duration(each.seconds_per_move),
    }
    rows = [[label, *map(cell, ranked)] for label, cell in habits.items()]
    for place in range(result.rules.num_players):
        rates = (each.win_rate_by_order[place] for each in ranked)
        rows.append(
            [
                f"wins when {('1st', '2nd', '3rd', '4th', '5th')[place]} to play",
                *("-" if rate is None else f"{rate:.1%}" for rate in rates),
            ]
        )
    for card in (card for card, copies in result.rules.deck.items() if copies):
        rows.append([f"{card} cards a game", *(f"{each.cards_per_game[card]:.2f}" for each in ranked)])
    terminal.show_table(["how they play", *(each.name for each in ranked)], rows)
    unit = f"{result.deals:,} series of {result.series}" if result.series > 1 else f"{result.deals:,} deals"
    terminal.say(
        f"\n{result.games:,} games in {unit}, {result.truncated:,} truncated. Seed {result.seed}, "
        f"bonny-env {__version__}, rules: {result.rules.differences(Rules()) or 'the defaults'}"
    )


def _note_replays(result: "Result") -> None:
    first, last = result.replays[0].path, result.replays[-1].path
    terminal.note(f"Saved {len(result.replays)} replays, from {first} to {last.name}.")
    lost = [each.path for each in result.replays if each.winner not in (0, None)]
    if lost and len(result.standings) == 2:
        name = result.standings[0].name
        terminal.note(f"{name} lost {len(lost)}, among them {', '.join(path.name for path in lost[:5])}.")
        terminal.note(f"See why with: {shlex.join(['bonny', 'review', str(lost[0]), '--seat', name])}")


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.2f} us"
