"""What the trainers' examples share: a time limit, and a match against `random` every ten seconds."""

import argparse
import time

import torch

import bonny_agents


class Greedy:
    """Turns a function from observations to logits into a `Policy` that plays the best legal move."""

    name = "learner"

    def __init__(self, logits_of):
        self.logits_of = logits_of

    @torch.no_grad()
    def act(self, observation, action_mask, rng):
        logits = self.logits_of(torch.from_numpy(observation))
        return logits.masked_fill(~torch.from_numpy(action_mask), -torch.inf).argmax(dim=1).numpy()


class Scoreboard:
    def __init__(self, policy, minutes):
        parser = argparse.ArgumentParser()
        parser.add_argument("--minutes", type=float, default=minutes)
        self.policy, self.limit = policy, 60 * parser.parse_args().minutes
        self.updates, self.seconds, self.shown, self.since = 0, 0.0, 0.0, time.perf_counter()

    def is_done(self):
        """Call this after each update. The matches do not count as training time."""
        self.updates += 1
        self.seconds += time.perf_counter() - self.since
        done = self.seconds >= self.limit and self.updates >= 2
        if done or self.seconds - self.shown >= 10:
            result = bonny_agents.match(self.policy, "random", games=20_000 if done else 4000)
            print(
                f"{self.seconds:4.0f} s, {self.updates} updates: {str(result).splitlines()[0]} against random",
                flush=True,
            )
            self.shown = self.seconds
        self.since = time.perf_counter()
        return done
