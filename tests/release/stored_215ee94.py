"""What release 215ee94 stored, and the tests then open. Paths are relative to the folder of samples."""

import numpy as np

from bonny_agents import TextPolicy, compare, crossplay, load, match, rate_replays, review, tournament
from bonny_env import BatchEnv, Game, Replay, actions
from tests.release.games import SHORT, pick
from tests.table import finished


def game_under_way():
    game = Game(SHORT, 5, record=True)
    for step in range(20):
        game.step(pick(game.action_mask(), step))
    return game


def batch_under_way():
    batch = BatchEnv(3, SHORT, 5, history=8)
    out = batch.reset()
    for step in range(20):
        out = batch.step(pick(out.action_mask, step))
    return batch


def outputs_of(run):
    """What a run's network makes of some games."""
    if run == "judge":
        return match("greedy-v0", "heuristic-v0", SHORT, 9, adjust=run, keep_outcomes=True).adjusted.outcomes.tolist()
    return match(run, "greedy-v0", SHORT, 90, keep_outcomes=True).outcomes.tolist()


def timid(observation, action_mask):
    return actions.STOP if action_mask[actions.STOP] else np.argmax(action_mask)


def model():
    return TextPolicy(lambda prompt: "Answer: 2" if len(prompt) % 3 else "", SHORT, name="my-model")


#: Each has a whole part of 16 deals, or a part that was cut short, or both.
JOURNALS = {
    "bots": lambda path: match("greedy-v0", "heuristic-v0", SHORT, 54, 5, adjust=True, journal=path),
    "tournament": lambda path: tournament(["greedy-v0", "heuristic-v0", "mlp"], SHORT, 48, journal=path),
    "recorded": lambda path: match("gru", "greedy-v0", SHORT, 6, journal=path, record="games", record_deals=1),
    "search": lambda path: match(load("search-v0", SHORT, simulations=8, guide="mlp"), "mlp", SHORT, 6, journal=path),
    "function": lambda path: match(timid, "greedy-v0", SHORT, 12, journal=path),
    "model": lambda path: match(model(), "greedy-v0", SHORT, 6, journal=path),
}


def reports():
    pair, replay = ("greedy-v0", "heuristic-v0"), Replay.of(finished(SHORT.replace(max_turns=3), 0, record=True))
    return {
        "match": match(*pair, SHORT, 3, adjust=True, keep_outcomes=True),
        "compare": compare(*pair, SHORT, max_games=30),
        "crossplay": crossplay(pair, SHORT, 3),
        "rate": rate_replays([replay, replay]),
        "review": review(replay),
    }


def columns(report):
    return report.to_csv().splitlines()[0].split(",")
