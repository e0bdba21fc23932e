"""Plays the leaderboard again, and rewrites it in docs/arena.md and its chart."""

import re
from pathlib import Path

from bonny_agents import Result, match, tournament
from bonny_agents.arena.results import as_percent
from bonny_env import Rules

DOCS = Path(__file__).parent.parent / "docs"
GAMES = 100_000
#: Search takes milliseconds for a move, so it gets fewer games, and wider intervals.
SLOW_GAMES = {2: 1000, 3: 450, 4: 600, 5: 400}
LADDER = ("champion-v0", "search-v0", "heuristic-v0", "greedy-v0", "random-v0")


def cell(result: Result) -> str:
    return as_percent(result.win_rate, result.interval)


def main() -> None:
    rates = {name: [name] for name in LADDER}
    ratings = {name: [name] for name in LADDER if name != "search-v0"}
    for players, slow in SLOW_GAMES.items():
        for name, row in rates.items():
            row.append(cell(match(name, "heuristic-v0", Rules(players), slow if name == "search-v0" else GAMES)))
            print(players, name, row[-1], flush=True)
        rated = tournament(list(ratings), Rules(players), GAMES)
        for each in rated.standings:
            ratings[each.name].append("{:+.0f} ({:+.0f} to {:+.0f})".format(each.rating, *each.rating_interval or ()))
        if players == 4:
            rated.save_chart(DOCS / "images" / "ratings.png")

    def table(corner: str, rows: dict[str, list[str]]) -> str:
        lines = [[corner, *(f"{players} players" for players in SLOW_GAMES)], ["---"] * 5, *rows.values()]
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)

    counts = (
        f"Seed 0, {GAMES:,} games for each figure; `search-v0` has {', '.join(f'{n:,}' for n in SLOW_GAMES.values())}."
    )
    block = f"{table('win rate against `heuristic-v0`', rates)}\n{table('Elo in a tournament', ratings)}\n{counts}\n"
    page = DOCS / "arena.md"
    page.write_text(
        re.sub(r"(?s)(<!-- leaderboard -->\n).*?(<!-- end -->)", lambda old: old[1] + block + old[2], page.read_text())
    )


if __name__ == "__main__":
    main()
