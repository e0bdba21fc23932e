"""PPO by self-play in JAX. Games, network and updates run in one compiled loop, for several seeds at once.

python train/selfplay_jax.py [--players 2] [--minutes 3] [--seeds 1] [--out runs/mine]

It needs the [jax] extra, and no Torch. Copy this file to start a study of your own.
"""

import argparse
import contextlib
import functools
import itertools
import json
import math
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from bonny_agents import PolicyFile, match
from bonny_env import Rules, actions, observation
from bonny_env.adapters import jax as bonny_jax
from bonny_train import Config, RunRecorder

#: The settings of `Config` that this trainer takes as flags, at its own defaults.
DEFAULTS = {"seed": 0, "games": 1024, "rollout": 64, "minibatch": 4096, "epochs": 1, "td_lambda": 0.7, "clip": 0.2}
DEFAULTS |= {"learning_rate": 0.008, "value_weight": 4.0, "entropy": 0.05, "final_entropy": 0.005}
DEFAULTS |= {"eval_seconds": 15.0, "eval_games": 4000}
#: What it leaves out of `bonny train`'s method. The run's config records that.
LEFT_OUT = {"standardize": False, "rivals_alike": 0, "dice_odds": False, "haste": 0, "final_games": 0}
MAX_GRADIENT_NORM, MAX_SEEDS, VALUE_OUTPUTS = 0.5, 256, 5
NAME, RIVAL = "selfplay_jax", "heuristic-v0"
#: Stated, since JAX's default is float64 in its 64-bit mode.
FLOAT = jnp.float32

#: Named and shaped as in a policy file, where a matrix is (outputs, inputs).
Weights = dict[str, Array]


class Learner(NamedTuple):
    """All that changes while one seed trains."""

    weights: Weights
    optimizer_state: Any
    games: bonny_jax.State
    key: Array


class Decisions(NamedTuple):
    observation: Array
    action_mask: Array
    action: Array
    log_probability: Array
    #: These come from `estimate`: the seats' chances in the mover's order, the rise in its own, and 1 or 0.
    value_target: Array | None = None
    advantage: Array | None = None
    weight: Array | None = None


def new_weights(config: Config, key: Array) -> Weights:
    widths = (observation.SIZE, *config.hidden)
    layers = {f"hidden.{index}": (*sizes, 1.0) for index, sizes in enumerate(itertools.pairwise(widths))}
    layers |= {"policy": (widths[-1], actions.NUM_ACTIONS, 0.01), "value": (widths[-1], VALUE_OUTPUTS, 0.1)}
    weights, keys = {}, jax.random.split(key, len(layers))
    for own_key, (name, (inputs, outputs, gain)) in zip(keys, layers.items(), strict=True):
        weights[f"{name}.weight"] = jax.random.normal(own_key, (outputs, inputs), FLOAT) * gain / math.sqrt(inputs)
        weights[f"{name}.bias"] = jnp.zeros(outputs, FLOAT)
    return weights


def network(config: Config, weights: Weights, seen: Array, action_mask: Array) -> tuple[Array, Array]:
    """The log-probabilities of the actions, and those of each seat's winning, with the observer's first."""

    def linear(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.weight"][:, : x.shape[-1]].T + weights[f"{name}.bias"][None]

    x = seen
    for index in range(len(config.hidden)):
        x = jax.nn.relu(linear(f"hidden.{index}", x))
    logits = jnp.where(action_mask, linear("policy", x), -1e4)
    return jax.nn.log_softmax(logits), jax.nn.log_softmax(linear("value", x)[:, : config.rules.num_players])


def collect(config: Config, learner: Learner, key: Array) -> tuple[bonny_jax.State, Decisions]:
    """Play `rollout` moves of every game, with the one network in all seats."""
    step = jax.vmap(bonny_jax.auto_reset(bonny_jax.make(config.rules)))

    def move(games: bonny_jax.State, key: Array) -> tuple[bonny_jax.State, Any]:
        choice, chance = jax.random.split(jax.random.clone(key))  # JAX's check for reuse takes a scanned key as used
        seen, mask = games.observation[:, : observation.used_size(config.rules.num_players)], games.legal_action_mask
        log_policy, log_chances = network(config, learner.weights, seen, mask)
        action = jax.random.categorical(choice, log_policy)
        after = step(games, action, jax.random.split(chance, config.games))
        decisions = Decisions(seen, mask, action, jnp.take_along_axis(log_policy, action[:, None], 1)[:, 0])
        return after, (decisions, (games.current_player, jnp.exp(log_chances), after.rewards, after.truncated))

    games, (decisions, history) = jax.lax.scan(move, learner.games, jax.random.split(key, config.rollout))
    target, advantage, weight = jax.vmap(functools.partial(estimate, config), in_axes=1, out_axes=1)(history)
    return games, decisions._replace(value_target=target, advantage=advantage, weight=weight)


def estimate(config: Config, history: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    """TD(λ) on who wins, for one game's moves. Each bootstraps from the same seat's next, since only that seat
    knows the cards that it kept. A move with no such successor, as before a truncation, is not learned from."""
    seats = jnp.arange(config.rules.num_players, dtype=jnp.int32)

    def step_back(carried: tuple[Array, Array], move: tuple[Array, ...]) -> Any:
        (ahead, is_known), (mover, chances, rewards, truncated) = carried, move
        is_won = (rewards > 0).any()
        ahead, is_known = jnp.where(is_won, (rewards > 0).astype(FLOAT)[None], ahead), is_won | is_known & ~truncated
        target, weight = ahead[mover][(seats + mover) % len(seats)], is_known[mover]
        blend = jnp.where(weight, chances + config.td_lambda * (target - chances), chances)
        ahead = jnp.where(seats[:, None] == mover, blend[(seats - mover) % len(seats)][None], ahead)
        return (ahead, is_known | (seats == mover)), (target, target[0] - chances[0], weight.astype(FLOAT))

    nothing = jnp.zeros((len(seats), len(seats)), FLOAT), jnp.zeros(len(seats), bool)
    return jax.lax.scan(step_back, nothing, history, reverse=True)[1]


def ppo_loss(weights: Weights, config: Config, batch: Any, entropy_weight: Array) -> tuple[Array, dict[str, Array]]:
    log_policy, log_chances = network(config, weights, batch.observation, batch.action_mask)
    has_choice = jnp.where(batch.action_mask.sum(axis=1) > 1, batch.weight, 0)

    def mean(values: Array, weight: Array = has_choice) -> Array:
        return values @ weight / jnp.maximum(weight.sum(), 1)

    advantage = batch.advantage - mean(batch.advantage)
    advantage /= jnp.sqrt(mean(advantage**2)) + 1e-8
    log_ratio = jnp.take_along_axis(log_policy, batch.action[:, None], 1)[:, 0] - batch.log_probability
    ratio = jnp.exp(log_ratio)
    policy_loss = -mean(jnp.minimum(ratio * advantage, ratio.clip(1 - config.clip, 1 + config.clip) * advantage))
    value_loss = -mean((batch.value_target * log_chances).sum(axis=1), batch.weight)
    entropy = -mean((jnp.exp(log_policy) * log_policy).sum(axis=1))
    loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy
    metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    return loss, metrics | {"approx_kl": mean(ratio - 1 - log_ratio)}


def optimizer(config: Config) -> optax.GradientTransformation:
    """Muon for the hidden layers' matrices, and Adam for the rest."""

    def matrices(weights: Weights) -> Any:
        axes = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=0)
        return {name: axes if re.fullmatch(r"hidden.*weight", name) else None for name in weights}

    muon = optax.contrib.muon(config.learning_rate, consistent_rms=0.2, muon_weight_dimension_numbers=matrices)
    return optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), muon)


def update(config: Config, learner: Learner, done: Array) -> tuple[Learner, dict[str, Array]]:
    """One rollout, and the gradient steps on it. `done` is the share of the run that has passed."""
    key, playing, shuffling = jax.random.split(learner.key, 3)
    games, decisions = collect(config, learner, playing)
    decisions, count = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), decisions), config.games * config.rollout
    _, entropy_weight = config.schedules(done)

    def gradient_step(carried: tuple[Weights, Any], rows: Array) -> Any:
        (weights, state), batch = carried, jax.tree.map(lambda x: x[rows], decisions)
        gradients, metrics = jax.grad(ppo_loss, has_aux=True)(weights, config, batch, entropy_weight)
        with jax.numpy_dtype_promotion("standard"):  # Optax needs that
            changes, state = optimizer(config).update(gradients, state, weights)
        return (optax.apply_updates(weights, optax.tree.scale(1 - done, changes)), state), metrics

    orders = jax.vmap(lambda key: jax.random.permutation(key, count))(jax.random.split(shuffling, config.epochs))
    minibatches = orders.reshape(-1, config.minibatch)
    (weights, state), metrics = jax.lax.scan(gradient_step, (learner.weights, learner.optimizer_state), minibatches)
    return Learner(weights, state, games, key), jax.tree.map(jnp.mean, metrics)


def new_learner(config: Config, seed: Array) -> Learner:
    key, for_weights, for_games = jax.random.split(jax.random.key(seed), 3)
    games = jax.vmap(bonny_jax.make(config.rules).init)(jax.random.split(for_games, config.games))
    weights = new_weights(config, for_weights)
    return Learner(weights, optimizer(config).init(weights), games, key)


def training_loop(config: Config) -> Callable[..., tuple[Learner, dict[str, Array]]]:
    """A function that takes all seeds' learners through the updates `first` to `last` - 1, of `total`."""

    def run(learners: Learner, first: Array, last: Array, total: Array) -> tuple[Learner, dict[str, Array]]:
        def advance(index: Array, carried: Any) -> Any:
            return jax.vmap(lambda learner: update(config, learner, FLOAT(index) / FLOAT(total)))(carried[0])

        names = ("policy_loss", "value_loss", "entropy", "approx_kl")
        metrics = dict.fromkeys(names, jnp.zeros(len(learners.key), FLOAT))
        return jax.lax.fori_loop(first, last, advance, (learners, metrics))

    return jax.jit(run)


def save(config: Config, runs: list[RunRecorder], weights: Weights, steps: int) -> list[PolicyFile]:
    layers, files = {"kind": "mlp", "hidden": list(config.hidden), "activation": "relu"}, []
    with contextlib.ExitStack() as saving:  # if one seed has diverged, that raises once the others are saved
        for index, run in enumerate(runs):
            own = {name: np.asarray(array)[index] for name, array in weights.items()}
            files.append(
                PolicyFile(config.rules, layers, own, {"algo": NAME, "seed": config.seed + index, "steps": steps})
            )
            saving.callback(run.save, files[-1])
    return files


def train(config: Config, runs: list[RunRecorder]) -> None:
    """Python takes over about once a second, to log, and now and then to measure and to save."""
    print(f"Compiling for {jax.devices()[0].device_kind}", flush=True)
    seeds, per_update = config.seed + np.arange(len(runs), dtype=np.uint32), config.games * config.rollout
    learners = jax.jit(jax.vmap(functools.partial(new_learner, config)))(seeds)
    loop = training_loop(config)
    learners, _ = jax.block_until_ready(loop(learners, 0, 0, 0))  # no update, but it compiles
    updates, seconds, measured_at, done = 0, 0.0, 0.0, 0.0
    with contextlib.ExitStack() as at_the_end:  # which Ctrl-C also reaches
        for run in runs:
            at_the_end.enter_context(run)
        print("Saving in", *(run.path for run in runs), flush=True)
        at_the_end.callback(lambda: save(config, runs, learners.weights, updates * per_update))
        while done < 1:
            speed = updates / seconds if updates else 1
            total = math.ceil(config.steps / per_update if config.steps else speed * 60 * config.minutes)
            last, started = max(min(updates + math.ceil(speed), total), updates + 1), time.perf_counter()
            learners, metrics = jax.block_until_ready(loop(learners, updates, last, max(total, last)))
            updates, steps, seconds = last, last * per_update, seconds + time.perf_counter() - started
            done = config.progress(steps, seconds)
            if done >= 1 or 0 < config.eval_seconds <= seconds - measured_at:
                policies, measured_at = save(config, runs, learners.weights, steps), seconds
                rates = [match(each, RIVAL, config.rules, config.eval_games, steps).win_rate for each in policies]
                metrics[f"win_rate/{RIVAL}"], shown = rates, " ".join(f"{rate:.1%}" for rate in rates)
                print(
                    f"{done:4.0%} {steps:>14,} steps {steps / seconds:>12,.0f}/s  against {RIVAL}: {shown}", flush=True
                )
            for index, run in enumerate(runs):
                run.log(steps, seconds, {name: values[index] for name, values in metrics.items()})


def read_flags() -> tuple[Config, int]:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--players", type=int, default=2, help="2 to 5, and by default 2")
    parser.add_argument("--rules", type=json.loads, default={}, help='other rules, such as {"target_coins": 10}')
    parser.add_argument("--seeds", type=int, default=1, help="how many to train at once, from --seed on")
    parser.add_argument("--out", help="the run's folder; several seeds get a folder each inside it")
    parser.add_argument("--minutes", type=float, help="3, unless --steps is given")
    parser.add_argument("--steps", type=float, help="moves to learn from, for each seed")
    parser.add_argument("--hidden", type=int, nargs="+", default=[128, 128], help="layers' widths. Default: 128 128")
    for name, default in DEFAULTS.items():
        meaning = f"{Config.__dataclass_fields__[name].metadata['meaning']} Default: {default}"
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default, help=meaning)
    flags = vars(parser.parse_args())
    players, seeds = flags.pop("players"), flags.pop("seeds")
    length = {"minutes": 3} if flags["minutes"] is None and flags["steps"] is None else {}
    config = Config(rules=Rules(players), eval_against=[RIVAL]).updated(flags | LEFT_OUT | length)
    if not 1 <= seeds <= MAX_SEEDS or config.seed + seeds > 2**32:
        raise ValueError(f"--seeds must be from 1 to {MAX_SEEDS}, and every seed below 2**32")
    if (moves := config.games * config.rollout) % config.minibatch:
        raise ValueError(f"--minibatch ({config.minibatch}) must divide --games times --rollout ({moves})")
    return config, seeds


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    config, count = read_flags()
    out = Path(config.out or f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{config.rules.num_players}p-jax").expanduser()
    for earlier in (out, *out.glob("seed-*")):
        RunRecorder(config.updated({"out": earlier}), NAME, "jax")  # which refuses a folder that holds a run
    seeds = range(config.seed, config.seed + count)
    configs = [config.updated({"seed": seed, "out": out / f"seed-{seed}" if count > 1 else out}) for seed in seeds]
    train(config, [RunRecorder(each, NAME, "jax") for each in configs])


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
