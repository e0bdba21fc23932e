"""An algorithm of your own in one file: double DQN, by self-play and against frozen opponents.

python examples/dqn.py [--minutes M | --steps N] [--out FOLDER] [--resume]

`TransitionEnv` does the bookkeeping of turns. As a `Learner`, the class gets a run's folder, checkpoints,
Ctrl-C, resuming, curves and closing matches from `bonny_train.train`, and leaves a file that the arena takes.
"""

import argparse
import copy
import itertools

import numpy as np
import torch
from torch import Tensor, nn

import bonny_train
from bonny_agents import PolicyFile
from bonny_env import Policy, TransitionEnv, Transitions, actions, observation

CAPACITY = 400_000
#: Gradient steps in one update, and how many of them the target network lags by at most.
GRADIENT_STEPS, TARGET_EVERY = 32, 8
FIRST_EPSILON, LAST_EPSILON = 0.3, 0.03


class ReplayBuffer:
    """The newest transitions. With compact observations, each takes about 270 bytes."""

    def __init__(self) -> None:
        self.columns: list[np.ndarray] = []
        self.added = 0

    def add(self, transitions: Transitions) -> None:
        if not self.columns:
            self.columns = [np.empty((CAPACITY, *array.shape[1:]), array.dtype) for array in transitions]
        places = (self.added + np.arange(len(transitions.action))) % CAPACITY
        for column, array in zip(self.columns, transitions, strict=True):
            column[places] = array
        self.added += len(places)

    def sample(self, count: int, rng: np.random.Generator) -> Transitions:
        places = rng.integers(min(self.added, CAPACITY), size=count)
        return Transitions(*(column.take(places, axis=0) for column in self.columns))


def floats(compact: np.ndarray) -> Tensor:
    return torch.from_numpy(observation.expand(compact))


def best_legal(values: Tensor, masks: np.ndarray) -> np.ndarray:
    return np.where(masks, values.numpy(), -np.inf).argmax(axis=1)


class Dqn:
    def __init__(self, config: bonny_train.Config, opponents: list[Policy]) -> None:
        self.config, self.opponents = config, opponents
        torch.manual_seed(config.seed)
        widths = [observation.SIZE, *config.hidden]
        hidden = [each for pair in itertools.pairwise(widths) for each in (nn.Linear(*pair), nn.ReLU())]
        self.network = nn.Sequential(*hidden, nn.Linear(widths[-1], actions.NUM_ACTIONS))
        self.target = copy.deepcopy(self.network)
        self.optimizer = torch.optim.Adam(self.network.parameters(), config.learning_rate, fused=True)
        self.buffer = ReplayBuffer()
        if config.vary or config.rule_sets:
            raise ValueError("this example learns one set of rules, and takes no vary or rule_sets")
        self.env: TransitionEnv | None = None

    def improve(self, update: int, done: float) -> tuple[int, dict[str, float]]:
        """Play, then learn. The games and the buffer are in no checkpoint, so a resumed run begins them anew."""
        config, rng = self.config, np.random.default_rng([self.config.seed, update])
        if self.env is None:
            self.env = TransitionEnv(
                config.games,
                config.rules,
                seed=int(rng.integers(2**63)),
                opponents=self.opponents,
                opponent_share=config.opponent_share,
                observation="compact",
            )
            self.choices = self.env.reset()

        epsilon = FIRST_EPSILON + (LAST_EPSILON - FIRST_EPSILON) * done
        for _ in range(config.rollout):
            self.choices, transitions = self.env.step(self.explore(epsilon, rng))
            self.buffer.add(transitions)

        self.optimizer.param_groups[0]["lr"] = config.learning_rate * (1 - done)
        losses = []
        for step in range(GRADIENT_STEPS):
            if step % TARGET_EVERY == 0:
                self.target.load_state_dict(self.network.state_dict())
            losses.append(self.learn(self.buffer.sample(config.minibatch, rng)))
        return config.games * config.rollout, {"td_loss": float(np.mean(losses)), "epsilon": epsilon}

    @torch.no_grad()
    def explore(self, epsilon: float, rng: np.random.Generator) -> np.ndarray:
        seen, masks, _ = self.choices
        greedy = best_legal(self.network(floats(seen)), masks)
        any_legal = (rng.random(masks.shape, np.float32) + masks).argmax(axis=1)
        return np.where(rng.random(len(masks)) < epsilon, any_legal, greedy)

    def learn(self, batch: Transitions) -> float:
        """A transition leads to the same seat's next choice, so the usual target holds, with no change of sign."""
        rows = np.arange(len(batch.action))
        with torch.no_grad():
            seen_next = floats(batch.next_observation)
            best = best_legal(self.network(seen_next), batch.next_action_mask)
            ahead = self.target(seen_next)[rows, best].clamp(-1, 1)
            target = torch.from_numpy(batch.reward) + ahead * torch.from_numpy(~batch.terminated)
        loss = nn.functional.mse_loss(self.network(floats(batch.observation))[rows, batch.action], target)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def policy(self) -> PolicyFile:
        """A policy file plays its highest legal output, which suits action values as it does logits."""
        return bonny_train.mlp_file(self.config.rules, self.network)

    def snapshot(self) -> dict[str, np.ndarray]:
        return bonny_train.arrays_of({"network": self.network, "optimizer": self.optimizer})

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        bonny_train.load_arrays({"network": self.network, "optimizer": self.optimizer}, arrays)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train a double DQN.")
    parser.add_argument("--minutes", type=float, help="one, unless --steps is given")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--out", help="the run's folder")
    parser.add_argument("--resume", action="store_true", help="continue the run in --out")
    given = parser.parse_args()
    config = bonny_train.Config(
        minutes=given.minutes,
        steps=given.steps,
        out=given.out,
        games=512,
        rollout=16,
        minibatch=512,
        learning_rate=0.002,
        opponents=("random",),
        opponent_share=0.5,
        threads=1,
    )
    print(run := bonny_train.train(config, learner=Dqn, resume=given.resume))
    raise SystemExit(130 if run.interrupted else 0)
