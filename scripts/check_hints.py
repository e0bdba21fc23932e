"""The checks behind the figures on hints and reviews in docs/playing.md. Name the parts to run.

python scripts/check_hints.py [certainty] [figures] [mistakes] [times] [TABLE...]

The tables are default, target-8 and five-seats, and by default all are used. All of it takes about an hour of one core.

What is certain is found here by a search of its own, through `Game` alone. It ends with status 1 if a target is missed.
"""

import functools
import itertools
import json
import sys
import time
from collections.abc import Iterator

import numpy as np

from bonny_agents import advise, load, review
from bonny_agents.analysis import hint
from bonny_agents.policies.simulation import simulate
from bonny_agents.storage.shipped import default_policy
from bonny_env import Game, Replay, Rules, actions

TABLES = {"default": Rules(), "target-8": Rules(target_coins=8), "five-seats": Rules(5)}
#: Who sits in seat 0, game by game. None is the default policy, which has the other seats too.
PLAYERS = ("heuristic", None, "greedy", "random")
POSITIONS, MISTAKES, LONG_PLAYOUTS = 3000, 150, 20_000
policy = functools.cache(load)


def games(rules: Rules) -> Iterator[Replay]:
    for seed in itertools.count():
        game, rng = Game(rules, seed, record=True), np.random.default_rng(seed)
        while game.to_act is not None:
            player = policy((game.to_act == 0 and PLAYERS[seed % len(PLAYERS)]) or default_policy(rules), rules)
            game.step(player.act(game.observe(game.to_act)[None], game.action_mask()[None], rng)[0])
        yield Replay.of(game)


def choices(rules: Rules, near: int = 99) -> Iterator[Game]:
    """Those of all seats, where the active seat needs at most this many coins."""
    for game in itertools.chain.from_iterable(map(Replay.follow, games(rules))):
        view = game.view(None)
        if len(game.legal_actions()) > 1 and view["coins"][view["active"]] + near >= rules.target_coins:
            yield game.clone()


def after(game: Game, step: int) -> Game:
    twin = game.clone()
    (twin.apply_chance if twin.is_chance else twin.step)(step)
    return twin


def with_a_forbidden(game: Game, viewer: int) -> Game:
    """The seat that is asked holds one, if the viewer cannot rule that out."""
    position = game.to_dict()
    hands, asked = position["hands"], game.to_act
    if asked == viewer or (hands[viewer] + position["discard"]).count("forbidden") == game.rules.deck["forbidden"]:
        return game
    holder = next((hand for seat, hand in enumerate(hands) if seat != viewer and "forbidden" in hand), ["forbidden"])
    if "forbidden" not in hands[asked]:
        holder[holder.index("forbidden")], hands[asked][0] = hands[asked][0], "forbidden"
    return Game.from_dict(position, explicit_chance=True)


def is_won(game: Game, seat: int, turn: int, known: dict[str, bool]) -> bool:
    """Whether the active seat wins within this turn, whatever falls and whatever the rivals hold and do."""
    view = game.view(seat)
    if game.is_over or view["turn"] != turn:
        return game.winner == seat
    if game.is_chance:
        return all(is_won(after(game, each), seat, turn, known) for each, _ in reversed(game.chance_outcomes()))
    if (key := json.dumps(view)) not in known:
        game, combine = (game, any) if game.to_act == seat else (with_a_forbidden(game, seat), all)
        known[key] = combine(is_won(after(game, action), seat, turn, known) for action in game.legal_actions())
    return known[key]


def certainty(rules: Rules) -> bool:
    wins = losses = faults = 0
    for game in itertools.islice(choices(rules, near=5), POSITIONS):
        seat, view, hinted = game.to_act, game.view(None), hint(game)
        bare, known = Game.from_dict(game.to_dict(), explicit_chance=True), {}
        if seat != view["active"]:
            if after(bare, actions.PASS).winner is not None:
                losses, faults = losses + 1, faults + (hinted.action != actions.FORBIDDEN)
        elif winning := [each for each in game.legal_actions() if is_won(after(bare, each), seat, view["turn"], known)]:
            wins, faults = wins + 1, faults + (hinted.action not in winning or hinted.chance != 1)
    print(f"  {POSITIONS:,} positions near the end, {wins} certain wins, {losses} losses to stop: {faults} faults")
    return faults == 0


def played_out(game: Game, moves: list[int], guide: str, count: int) -> np.ndarray:
    """The wins of the seat to act after each move, in the same worlds, played to their end."""
    rng, rules = np.random.default_rng(12345), game.rules
    worlds = game.knowledge(game.to_act).worlds(rng.integers(2**63, size=count))
    return np.array(
        [simulate(worlds, game.to_act, np.full(count, move), policy(guide, rules), rng)[:, 0] for move in moves]
    )


def figures(rules: Rules) -> bool:
    errors, gaps, same = [], [], 0
    for game in itertools.islice(choices(rules), 0, 7 * 100, 7):
        hinted, advice = hint(game), advise(game)
        errors.append(abs(hinted.chance - played_out(game, [hinted.action], default_policy(rules), 10_000).mean()))
        gaps.append(abs(hinted.chance - advice[0].win_chance))
        same += advice[0].action == hinted.action
    print(
        f"  {len(errors)} positions: the hint is advice's first move in {same}. Its chance is off by "
        f"{100 * np.mean(errors):.1f} points on average and {100 * max(errors):.1f} at most from whole playouts, "
        f"and by {100 * np.mean(gaps):.1f} and {100 * max(gaps):.1f} from advice"
    )
    return same == len(errors)


def mistakes(rules: Rules) -> bool:
    leads, reviewed = [], 0
    for replay in games(rules):
        found, reviewed = {move.move: move.choice for move in review(replay, 0).mistakes}, reviewed + 1
        for number, game in enumerate(replay.follow(), 1):
            if number in found:
                assert found[number].best == hint(game).action
                moves = [found[number].best, replay.moves[number].action]
                leads.append(np.subtract(*played_out(game, moves, default_policy(rules), LONG_PLAYOUTS)).mean())
        if len(leads) >= MISTAKES:
            break
    held = np.array(leads) > 0
    print(f"  {len(leads)} mistakes in {reviewed} games: {held.sum()} are worse in whole playouts too")
    return held.mean() >= 0.95


def seconds(function, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def times(rules: Rules) -> bool:
    review(next(games(rules)), 0)  # compiles
    hints = [seconds(hint, game) for game in itertools.islice(choices(rules), 500)]
    reviews = [seconds(review, replay, 0) for replay in itertools.islice(games(rules), 20)]
    print(
        f"  a hint: median {np.median(hints):.3f} s, slowest {max(hints):.2f} s; "
        f"a review: median {np.median(reviews):.1f} s, slowest {max(reviews):.1f} s"
    )
    return max(hints) <= 0.5 and max(reviews) <= 5


if __name__ == "__main__":
    met = []
    for part in (each for each in (certainty, figures, mistakes, times) if each.__name__ in sys.argv):
        for label in [each for each in TABLES if each in sys.argv] or TABLES:
            print(f"{part.__name__}, {label}", flush=True)
            met.append(part(TABLES[label]))
    sys.exit(not all(met) if met else __doc__)
