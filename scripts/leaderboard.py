"""Plays the leaderboard again, and rewrites it in docs/arena.md and its chart."""

from doc_tables import DOCS, table, with_block

from bonny_agents import Result, match, tournament
from bonny_agents.arena.results import as_elo, as_percent
from bonny_env import Rules

GAMES = 100_000
#: Search takes milliseconds for a move, so it gets fewer games, and wider intervals.
SLOW_GAMES = {2: 1000, 3: 600, 4: 600, 5: 500}
LADDER = ("champion-v1", "champion-v0", "search-v0", "heuristic-v0", "greedy-v0", "random-v0")


def cell(result: Result) -> str:
    return as_percent(result.win_rate, result.interval)


def main() -> None:
    rates = {name: [name] for name in LADDER if name != "heuristic-v0"}
    ratings = {name: [name] for name in LADDER if name != "search-v0"}
    for players, slow in SLOW_GAMES.items():
        for name, row in rates.items():
            row.append(cell(match(name, "heuristic-v0", Rules(players), slow if name == "search-v0" else GAMES)))
            print(players, name, row[-1], flush=True)
        rated = tournament(list(ratings), Rules(players), GAMES, anchor="heuristic-v0")
        for each in rated.standings:
            ratings[each.name].append(as_elo(each.rating, each.rating_interval))
        if players == 4:
            rated.save_chart(DOCS / "images" / "ratings.png")

    columns = [f"{players} players" for players in SLOW_GAMES]
    block = [
        table(["win rate against `heuristic-v0`", *columns], rates.values()),
        table(["Elo above `heuristic-v0`", *columns], ratings.values()),
        f"Seed 0. Each figure has {GAMES:,} games, "
        f"but those of search have {', '.join(f'{n:,}' for n in SLOW_GAMES.values())}.\n",
    ]
    page = DOCS / "arena.md"
    page.write_text(with_block(page.read_text("utf-8"), "leaderboard", "\n".join(block)), "utf-8")


if __name__ == "__main__":
    main()
