"""`bonny compare`, `bonny crossplay`, `bonny rate` and `bonny review`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

import bonny_agents
from bonny_app import flags, terminal
from bonny_app.commands import reports

Policy = Annotated[str, typer.Argument(help="A name, a policy file, a run or module:attribute.")]
#: A review also shows the other moves that change the chance by this much.
SWING = 0.02


@flags.with_rules
def compare(
    a: Policy,
    b: Policy,
    against: Annotated[
        list[str] | None,
        typer.Option(help="Let each meet copies of this, and not each other. Repeat it for a policy in each chair."),
    ] = None,
    margin: Annotated[
        float, typer.Option(help="A difference in win rate that is too small to matter; 0.01 is a point.")
    ] = 0.005,
    max_games: Annotated[int, flags.count("Give up after this many.")] = 10**7,
    seed: reports.Seed = 0,
    series: reports.Series = 1,
    adjust: reports.Adjust = False,
    judge: reports.JudgeFile = None,
    as_json: reports.AsJson = False,
    *,
    rule_flags: flags.Given,
) -> None:
    """Find out whether A is better than B, and stop as soon as that is known."""
    rivals = against or []
    rules = flags.rules_from(({"num_players": 1 + len(rivals)} if rivals[1:] else {}) | rule_flags, [a, b, *rivals])
    met = rivals if rivals[1:] else next(iter(rivals), None)
    with terminal.Bar("Playing, at most") as bar:
        count = bar.counter(max(max_games, 1))
        verdict = bonny_agents.compare(
            a, b, rules, met, margin, max_games, seed, adjust=judge or adjust, progress=count, series=series
        )
    if not reports.printed_as_data(verdict, as_json):
        terminal.say(str(verdict))
    if verdict.better is None:
        remedy = "--max-turns" if verdict.truncated == verdict.games else "--max-games or --margin, or add --adjust"
        terminal.note(f"For a verdict, raise {remedy}.")


@flags.with_rules
def crossplay(
    policies: Annotated[list[str], typer.Argument(help="Policies, folders of snapshots, or one run for its own.")],
    games: Annotated[int, flags.count("In each cell.")] = 20_000,
    seed: reports.Seed = 0,
    as_json: reports.AsJson = False,
    as_csv: reports.AsCsv = False,
    chart: reports.Chart = None,
    *,
    rule_flags: flags.Given,
) -> None:
    """Play every policy against copies of every other."""
    from bonny_agents.arena.crosstable import entrants_of

    reports.check_outputs(as_json, as_csv, chart)
    entrants = [str(policy) for _, policy in entrants_of(policies)]
    rules = flags.rules_from(rule_flags, entrants)
    with terminal.Bar("Playing") as bar:
        count = bar.counter(max(games, 1) * len(entrants) ** 2)
        table = bonny_agents.crossplay(policies, rules, games, seed, progress=count)
    if not reports.printed_as_data(table, as_json, as_csv):
        terminal.say(str(table))
    reports.save_chart(table, chart)


@flags.with_rules
def rate(
    folder: Annotated[Path, typer.Argument(help="A folder of replays, as --record saves them.")],
    judge: Annotated[str | None, typer.Option(help="A judge's name, file or run, in place of the shipped one.")] = None,
    as_json: reports.AsJson = False,
    *,
    rule_flags: flags.Given,
) -> None:
    """Rate whoever played these games, as they ended and with the luck taken out. Rule flags choose among them."""
    from bonny_agents.arena.review.rating import replay_files

    terminal.announce_compiling()
    with terminal.Bar("Judging") as bar:
        rules = flags.rules_from(rule_flags) if rule_flags else None
        count = bar.counter(len(replay_files(folder)))
        records = bonny_agents.rate_replays(folder, judge or True, rules=rules, progress=count)
    if not reports.printed_as_data(records, as_json):
        terminal.say(str(records))


def review(
    file: Annotated[Path, typer.Argument(help="A replay, as --record saves them.")],
    seat: Annotated[str, typer.Option(help="Whose game to review: a seat's number, or who sat there.")] = "0",
    seed: reports.Seed = 0,
    as_json: reports.AsJson = False,
) -> None:
    """Show what each choice of a seat cost, and what luck gave it."""
    from bonny_agents.arena.review.reviews import BY_PLAYOUTS, seating_of
    from bonny_env.render.text import percent

    terminal.announce_compiling()
    with terminal.Bar("Reviewing") as bar:
        found = bonny_agents.review(file, int(seat) if seat.isdecimal() else seat, seed=seed, progress=bar.show)
    if reports.printed_as_data(found, as_json):
        return
    chances = [found.start, *(move.chances[found.seat] for move in found.moves)]
    rows = (
        (
            f"{move.move:3} " + ("" if move.seat is None else f"player_{move.seat}: ") + move.words,
            percent(after),
            f"{100 * move.luck:+.1f}" if move.luck else "",
            f"{100 * move.choice.cost:.1f}" if move.choice else "",
            move.choice.best_words if move.choice and move.choice.is_mistake else "",
        )
        for move, (before, after) in zip(found.moves, itertools.pairwise(chances), strict=True)
        if move.luck or move.choice or abs(after - before) >= SWING
    )
    terminal.say(f"For player_{found.seat}, where {seating_of(found.names)}.\n")
    terminal.show_table(("move", "chance after it", "luck", "cost", "a mistake; better was"), rows)
    terminal.say(f"\n{found.totals()}" + (f"\n{BY_PLAYOUTS}" if found.judged_by == "playouts" else ""))
