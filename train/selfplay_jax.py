"""PPO by self-play in JAX. A rollout and the updates on it are one compiled call, for several seeds at once.

python train/selfplay_jax.py [--players 2] [--minutes 3] [--seeds 1] [--opponents champion] [--out runs/mine]
python train/selfplay_jax.py --resume runs/mine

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

import bonny_agents.jax
from bonny_agents import PolicyFile, match
from bonny_agents.jax import JaxPolicy
from bonny_env import Rules, actions, observation
from bonny_env.adapters import jax as bonny_jax
from bonny_train import Config, RunRecorder, stored_config

#: The settings of `Config` that this trainer takes as flags, at its own defaults.
DEFAULTS = {"seed": 0, "games": 1024, "rollout": 64, "minibatch": 4096, "epochs": 1, "td_lambda": 0.7, "clip": 0.2}
DEFAULTS |= {"learning_rate": 0.008, "value_weight": 4.0, "entropy": 0.05, "final_entropy": 0.005}
DEFAULTS |= {"opponent_share": 0.25, "eval_seconds": 15.0, "eval_games": 4000, "checkpoint_seconds": 30.0}
#: What it leaves out of `bonny train`'s method. The run's config records that.
LEFT_OUT = {"standardize": False, "rivals_alike": 0, "dice_odds": False, "haste": 0, "final_games": 0}
MAX_GRADIENT_NORM, MAX_SEEDS, VALUE_OUTPUTS = 0.5, 256, 5
NAME, RIVAL = "selfplay_jax", "heuristic-v0"
#: Stated, since JAX's default is float64 in its 64-bit mode.
FLOAT = jnp.float32
#: Without this, a GPU waits for the host at each round of the env's loops.
LOOPS_ON_DEVICE = {"xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,WHILE,CONDITIONAL"}

#: Named and shaped as in a policy file, where a matrix is (outputs, inputs).
Weights = dict[str, Array]


class Learner(NamedTuple):
    """All that changes on the device while one seed trains."""

    weights: Weights
    optimizer_state: Any
    games: bonny_jax.State
    #: A key's raw data, which a checkpoint can hold.
    key: Array


class Training(NamedTuple):
    """Every array has a leading axis of seeds."""

    learners: Learner
    seeds: np.ndarray
    #: The choices that were learned from.
    steps: np.ndarray
    updates: np.ndarray
    seconds: np.ndarray


class Decisions(NamedTuple):
    """A rollout, at about 80 bytes for each decision."""

    compact_observation: Array
    mask_bits: Array
    action: Array
    log_probability: Array
    #: These come from `estimate`: the seats' chances in the mover's order, the rise in its own, and whether to learn.
    value_target: Array | None = None
    advantage: Array | None = None
    is_learned: Array | None = None


class Move(NamedTuple):
    """What `estimate` needs to know about a step."""

    mover: Array
    is_own: Array
    chances: Array
    rewards: Array
    truncated: Array


def make_env(config: Config) -> bonny_jax.Env:
    return bonny_jax.make(config.rules, skip_forced=True)


def new_weights(config: Config, key: Array) -> Weights:
    widths = (observation.SIZE, *config.hidden)
    layers = {f"hidden.{index}": (*sizes, 1.0) for index, sizes in enumerate(itertools.pairwise(widths))}
    layers |= {"policy": (widths[-1], actions.NUM_ACTIONS, 0.01), "value": (widths[-1], VALUE_OUTPUTS, 0.1)}
    weights = {}
    for own_key, (name, (inputs, outputs, gain)) in zip(
        jax.random.split(key, len(layers)), layers.items(), strict=True
    ):
        weights[f"{name}.weight"] = jax.random.normal(own_key, (outputs, inputs), FLOAT) * gain / math.sqrt(inputs)
        weights[f"{name}.bias"] = jnp.zeros(outputs, FLOAT)
    return weights


def network(config: Config, weights: Weights, seen: Array, action_mask: Array) -> tuple[Array, Array]:
    """The log-probabilities of the actions, and those of each seat's winning, with the observer's first."""

    def linear(name: str, x: Array) -> Array:
        return x @ weights[f"{name}.weight"][:, : x.shape[-1]].T + weights[f"{name}.bias"][None]

    x = seen[:, : observation.used_size(config.rules.num_players)]
    for index in range(len(config.hidden)):
        x = jax.nn.relu(linear(f"hidden.{index}", x))
    logits = jnp.where(action_mask, linear("policy", x), -1e4)
    return jax.nn.log_softmax(logits), jax.nn.log_softmax(linear("value", x)[:, : config.rules.num_players])


def of_action(log_policy: Array, action: Array) -> Array:
    return jnp.take_along_axis(log_policy, action[:, None], axis=1)[:, 0]


def sample(key: Array, log_policy: Array) -> Array:
    """With one random number for each row, where `jax.random.categorical` would draw one for each action."""
    probabilities = jnp.exp(log_policy)
    up_to = jnp.matmul(probabilities, np.triu(np.ones((actions.NUM_ACTIONS,) * 2, np.float32)), precision="highest")
    threshold = jax.random.uniform(key, (len(log_policy), 1), FLOAT, maxval=1 - 1e-6) * up_to[:, -1:]
    return ((up_to > threshold) & (probabilities > 0)).argmax(axis=1).astype(jnp.int32)


def games_of_opponents(config: Config) -> list[slice]:
    """For each opponent, the games in which it has all seats but one. The rest are self-play."""
    each = round(config.games * config.opponent_share) // max(len(config.opponents), 1)
    return [slice(index * each, (index + 1) * each) for index in range(len(config.opponents))]


def with_opponents(config: Config, opponents: list[JaxPolicy], games: bonny_jax.State, action: Array) -> Any:
    """The actions with the opponents' in their seats, and where the action is still the learner's own."""
    is_own = jnp.ones(config.games, bool)
    own_seat = np.arange(config.games, dtype=np.int32) % config.rules.num_players
    for opponent, rows in zip(opponents, games_of_opponents(config), strict=True):
        theirs = opponent(games.observation[rows], games.legal_action_mask[rows]).astype(jnp.int32)
        is_own = is_own.at[rows].set(games.current_player[rows] == own_seat[rows])
        action = action.at[rows].set(jnp.where(is_own[rows], action[rows], theirs))
    return action, is_own


def collect(config: Config, opponents: list[JaxPolicy], learner: Learner, key: Array) -> tuple[Any, Decisions]:
    """Play `rollout` choices of every game."""
    env = make_env(config)
    step = jax.vmap(bonny_jax.auto_reset(env))
    observe_compactly = jax.vmap(functools.partial(env.observe, form="compact"))

    def play(games: bonny_jax.State, key: Array) -> tuple[bonny_jax.State, tuple[Decisions, Move]]:
        choice, chance = jax.random.split(jax.random.clone(key))  # JAX's check for reuse takes a scanned key as used
        log_policy, log_chances = network(config, learner.weights, games.observation, games.legal_action_mask)
        action, is_own = with_opponents(config, opponents, games, sample(choice, log_policy))
        after = step(games, action, jax.random.split(chance, config.games))
        mask_bits = jnp.packbits(games.legal_action_mask, axis=1)
        decisions = Decisions(observe_compactly(games), mask_bits, action, of_action(log_policy, action))
        move = Move(games.current_player, is_own, jnp.exp(log_chances), after.rewards, after.truncated)
        return after, (decisions, move)

    games, (decisions, moves) = jax.lax.scan(play, learner.games, jax.random.split(key, config.rollout))
    target, advantage, is_learned = jax.vmap(functools.partial(estimate, config), in_axes=1, out_axes=1)(moves)
    return games, decisions._replace(value_target=target, advantage=advantage, is_learned=is_learned)


def estimate(config: Config, moves: Move) -> tuple[Array, Array, Array]:
    """TD(λ) on who wins, for one game's moves. Each bootstraps from the same seat's next, since only that seat
    knows the cards that it kept. A move with no such successor, as before a truncation, is not learned from."""
    seats = jnp.arange(config.rules.num_players, dtype=jnp.int32)

    def step_back(carried: tuple[Array, Array], move: Move) -> Any:
        ahead, is_known = carried
        is_won = (move.rewards > 0).any()
        ahead = jnp.where(is_won, (move.rewards > 0).astype(FLOAT)[None], ahead)
        is_known = is_won | is_known & ~move.truncated
        target = ahead[move.mover][(seats + move.mover) % len(seats)]
        has_target = is_known[move.mover]
        blend = jnp.where(has_target, move.chances + config.td_lambda * (target - move.chances), move.chances)
        ahead = jnp.where(seats[:, None] == move.mover, blend[(seats - move.mover) % len(seats)][None], ahead)
        advantage = target[0] - move.chances[0]
        return (ahead, is_known | (seats == move.mover)), (target, advantage, has_target & move.is_own)

    nothing = jnp.zeros((len(seats), len(seats)), FLOAT), jnp.zeros(len(seats), bool)
    return jax.lax.scan(step_back, nothing, moves, reverse=True)[1]


def ppo_loss(weights: Weights, config: Config, batch: Any, entropy_weight: Array) -> tuple[Array, dict[str, Array]]:
    seen = jax.vmap(make_env(config).expand)(batch.compact_observation)
    action_mask = jnp.unpackbits(batch.mask_bits, axis=1, count=actions.NUM_ACTIONS).astype(bool)
    log_policy, log_chances = network(config, weights, seen, action_mask)
    legal_moves = jax.lax.population_count(batch.mask_bits).sum(axis=1)
    is_choice = batch.is_learned & (legal_moves > 1)  # a game's first move may be forced

    def mean(values: Array) -> Array:
        return jnp.where(is_choice, values, 0).sum() / jnp.maximum(is_choice.sum(dtype=FLOAT), 1)

    advantage = batch.advantage - mean(batch.advantage)
    advantage /= jnp.sqrt(mean(advantage**2)) + 1e-8
    log_ratio = of_action(log_policy, batch.action) - batch.log_probability
    ratio = jnp.exp(jnp.where(is_choice, log_ratio, 0))
    policy_loss = -mean(jnp.minimum(ratio * advantage, ratio.clip(1 - config.clip, 1 + config.clip) * advantage))
    value_loss = -mean((batch.value_target * log_chances).sum(axis=1))
    entropy = -mean((jnp.exp(log_policy) * log_policy).sum(axis=1))
    loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy
    metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    return loss, metrics | {"approx_kl": mean(ratio - 1 - log_ratio), "choices": is_choice.sum(dtype=jnp.int32)}


def optimizer() -> optax.GradientTransformation:
    """Muon for the hidden layers' matrices, and Adam for the rest. `update` applies the learning rate."""

    def matrices(weights: Weights) -> Any:
        axes = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=0)
        return {name: axes if re.fullmatch(r"hidden.*weight", name) else None for name in weights}

    muon = optax.contrib.muon(1.0, consistent_rms=0.2, muon_weight_dimension_numbers=matrices)
    return optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), muon)


def minibatches(config: Config, key: Array) -> Array:
    """The rows of each. Of every few neighbouring rows, each gets one at random, which spares the sort of a shuffle."""
    count = config.games * config.rollout // config.minibatch
    shifts = jax.random.randint(key, (1, config.minibatch), 0, count, jnp.int32)
    minibatch, place = np.indices((count, config.minibatch), np.int32, sparse=True)
    return place * count + (minibatch + shifts) % count


def update(config: Config, opponents: list[JaxPolicy], learner: Learner, done: Array) -> Any:
    """One rollout, and the gradient steps on it. `done` is the share of the run that has passed.

    Returns the learner, the number of choices that it learned from, and the metrics.
    """
    key, playing, ordering = jax.random.split(jax.random.wrap_key_data(learner.key), 3)
    games, decisions = collect(config, opponents, learner, playing)
    decisions = jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), decisions)
    learning_rate, entropy_weight = config.schedules(done)

    def gradient_step(carried: tuple[Weights, Any], rows: Array) -> Any:
        weights, state = carried
        batch = jax.tree.map(lambda x: x[rows], decisions)
        gradients, metrics = jax.grad(ppo_loss, has_aux=True)(weights, config, batch, entropy_weight)
        with jax.numpy_dtype_promotion("standard"):  # Optax needs that
            changes, state = optimizer().update(gradients, state, weights)
        return (optax.apply_updates(weights, optax.tree.scale(learning_rate, changes)), state), metrics

    epochs = jax.vmap(functools.partial(minibatches, config))(jax.random.split(ordering, config.epochs))
    first = learner.weights, learner.optimizer_state
    (weights, state), metrics = jax.lax.scan(gradient_step, first, jax.lax.collapse(epochs, 0, 2))
    choices = metrics.pop("choices")[: epochs.shape[1]].sum()
    return Learner(weights, state, games, jax.random.key_data(key)), choices, jax.tree.map(jnp.mean, metrics)


def new_learner(config: Config, seed: Array) -> Learner:
    key, for_weights, for_games = jax.random.split(jax.random.key(seed), 3)
    games = jax.vmap(make_env(config).init)(jax.random.split(for_games, config.games))
    weights = new_weights(config, for_weights)
    return Learner(weights, optimizer().init(weights), games, jax.random.key_data(key))


def for_all_seeds(function: Callable[..., Any]) -> Any:
    """A CPU is quickest with one seed after another."""
    if jax.default_backend() == "cpu":
        return jax.jit(lambda *arguments: jax.lax.map(lambda own: function(*own), arguments))
    return jax.jit(jax.vmap(function), compiler_options=LOOPS_ON_DEVICE)


def by_name(learner: Learner) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(learner)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def start(config: Config, runs: list[RunRecorder], seeds: list[int]) -> Training:
    """Each seed from its checkpoint, or anew if it has none."""
    make, trainings = jax.jit(functools.partial(new_learner, config)), []
    for run, seed in zip(runs, np.array(seeds, np.uint32), strict=True):
        if run.checkpoint is None:
            trainings.append(Training(make(seed), seed, 0, 0, 0.0))
            continue
        like, stored = jax.eval_shape(make, seed), run.checkpoint.arrays
        if jax.tree.map(np.shape, by_name(like)) != jax.tree.map(np.shape, stored):
            raise ValueError(f"the checkpoint in {run.path} has other arrays than this script's Learner")
        learner = jax.tree.unflatten(jax.tree.structure(like), [stored[name] for name in by_name(like)])
        trainings.append(Training(learner, seed, *run.checkpoint.counters))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trainings)


def policy_of(config: Config, training: Training, index: int) -> PolicyFile:
    layers = {"kind": "mlp", "hidden": list(config.hidden), "activation": "relu"}
    weights = {name: np.asarray(array)[index] for name, array in training.learners.weights.items()}
    origin = {"algo": NAME, "seed": int(training.seeds[index]), "steps": int(training.steps[index])}
    return PolicyFile(config.rules, layers, weights, origin)


def save(config: Config, runs: list[RunRecorder], training: Training) -> None:
    def save_seed(index: int) -> None:
        learner = jax.tree.map(lambda leaf: np.asarray(leaf)[index, ...], training.learners)
        counters = training.steps[index], training.updates[index], training.seconds[index]
        policy = policy_of(config, training, index)
        policy.check()
        runs[index].save_checkpoint(*counters, by_name(learner))
        runs[index].save(policy)

    with contextlib.ExitStack() as saving:  # if one seed has diverged, that raises once the others are saved
        for index in range(len(runs)):
            saving.callback(save_seed, index)


def measure(config: Config, training: Training) -> list[float]:
    policies = (policy_of(config, training, index) for index in range(len(training.steps)))
    rates = [match(policy, RIVAL, config.rules, config.eval_games, config.seed).win_rate for policy in policies]
    steps, seconds, done = training.steps.min(), training.seconds.max(), progress(config, training).min()
    shown = " ".join(f"{rate:.1%}" for rate in rates)
    print(f"{done:4.0%} {steps:>14,} steps {steps / seconds:>12,.0f}/s  against {RIVAL}: {shown}", flush=True)
    return rates


def progress(config: Config, training: Training) -> np.ndarray:
    return np.array(list(map(config.progress, training.steps, training.seconds)))


def advanced(config: Config, update_all: Callable[..., Any], before: Training) -> tuple[Training, dict[str, Any]]:
    """After one more update. A seed that has finished has a learning rate of 0, and its counters stand still."""
    done, started = progress(config, before), time.perf_counter()
    learners, choices, metrics = jax.block_until_ready(update_all(before.learners, done.astype(np.float32)))
    goes_on = done < 1
    after = before._replace(
        learners=learners,
        steps=before.steps + goes_on * np.asarray(choices),
        updates=before.updates + goes_on,
        seconds=before.seconds + goes_on * (time.perf_counter() - started),
    )
    return after, metrics


def train(config: Config, runs: list[RunRecorder], seeds: list[int]) -> None:
    """Between updates, Python logs about once a second, and now and then it measures and saves."""
    print(f"Compiling for {jax.devices()[0].device_kind}", flush=True)
    training = start(config, runs, seeds)
    if progress(config, training).min() >= 1:
        save(config, runs, training)
        print("The run is complete. To train on, give it more --minutes or --steps.")
        return
    opponents = [bonny_agents.jax.load(runs[0].opponent(name), config.rules) for name in config.opponents]
    update_all = for_all_seeds(functools.partial(update, config, opponents))
    advanced(config, update_all, training)  # which is dropped, so that compiling does not count as training
    save(config, runs, training)
    print("Saving in", *(run.path for run in runs), flush=True)
    try:
        while (goes_on := progress(config, training) < 1).any():
            after, metrics = advanced(config, update_all, training)
            finishes = (goes_on & (progress(config, after) >= 1)).any()
            is_measured = finishes or has_passed(config.eval_seconds, training, after)
            if is_measured:
                metrics[f"win_rate/{RIVAL}"] = measure(config, after)
            if is_measured or has_passed(1, training, after):
                for index in np.flatnonzero(goes_on):
                    own = {name: values[index] for name, values in metrics.items()}
                    runs[index].log(after.steps[index], after.seconds[index], own)
            is_saved = (
                is_measured or not config.checkpoint_seconds or has_passed(config.checkpoint_seconds, training, after)
            )
            training = after  # only now, so that a stop during a measurement does not lose it
            if is_saved:
                save(config, runs, training)
    finally:  # which Ctrl-C also reaches
        save(config, runs, training)


def has_passed(seconds: float, before: Training, after: Training) -> bool:
    """Whether the time of training has passed a multiple of so many seconds."""
    return seconds > 0 and before.seconds.max() // seconds < after.seconds.max() // seconds


def read_flags() -> dict[str, Any]:
    """Only those that were given."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0], argument_default=argparse.SUPPRESS)
    parser.add_argument("--players", type=int, help="2 to 5, and by default 2")
    parser.add_argument("--rules", type=json.loads, help='other rules, such as {"target_coins": 10}')
    parser.add_argument("--seeds", type=int, help="how many to train at once, from --seed on. Default: 1")
    parser.add_argument("--out", help="the run's folder; several seeds get a folder each inside it")
    parser.add_argument("--resume", metavar="FOLDER", help="go on with the run that had this --out")
    parser.add_argument("--minutes", type=float, help="3, unless --steps is given")
    parser.add_argument("--steps", type=float, help="choices to learn from, for each seed")
    parser.add_argument("--opponents", nargs="+", help="networks without memory to meet as well: names, files or runs")
    parser.add_argument("--hidden", type=int, nargs="+", help="the layers' widths. Default: 128 128")
    for name, default in DEFAULTS.items():
        meaning = f"{Config.__dataclass_fields__[name].metadata['meaning']} Default: {default}"
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), help=meaning)
    flags = vars(parser.parse_args())
    if "players" in flags:
        flags["rules"] = {"num_players": flags.pop("players"), **flags.get("rules", {})}
    return flags


def new_configs(flags: dict[str, Any]) -> list[Config]:
    """One for each seed."""
    count = flags.pop("seeds", 1)
    config = Config(rules=Rules(), eval_against=[RIVAL], minutes=3, **DEFAULTS, **LEFT_OUT).updated(flags)
    if not 1 <= count <= MAX_SEEDS or config.seed + count > 2**32:
        raise ValueError(f"--seeds must be from 1 to {MAX_SEEDS}, and every seed below 2**32")
    if (moves := config.games * config.rollout) % config.minibatch:
        raise ValueError(f"--minibatch ({config.minibatch}) must divide --games times --rollout ({moves})")
    if "opponent_share" in flags and not config.opponents:
        raise ValueError("--opponent-share needs --opponents")
    for name, rows in zip(config.opponents, games_of_opponents(config), strict=True):
        if not isinstance(name, str) or not isinstance(bonny_agents.jax.load(name, config.rules), JaxPolicy):
            raise ValueError(f"--opponents takes single networks without memory, and {name} is none")
        if rows.start == rows.stop:
            raise ValueError("--games times --opponent-share must leave a game for each opponent")
    out = Path(config.out or f"runs/{time.strftime('%Y%m%d-%H%M%S')}-{config.rules.num_players}p-jax").expanduser()
    for earlier in (out, *out.glob("seed-*")):
        RunRecorder(config.updated({"out": earlier}), NAME, "jax")  # which refuses a folder that holds a run
    seeds = range(config.seed, config.seed + count)
    return [config.updated({"seed": seed, "out": out / f"seed-{seed}" if count > 1 else out}) for seed in seeds]


def stored_configs(flags: dict[str, Any]) -> list[Config]:
    out = Path(flags.pop("resume")).expanduser()
    if flags.keys() & {"out", "seeds"}:
        raise ValueError("--resume names the folder, and so takes neither --out nor --seeds")
    configs = [stored_config(folder).updated(flags) for folder in list(out.glob("seed-*/")) or [out]]
    if any(each.updated({"seed": configs[0].seed, "out": configs[0].out}) != configs[0] for each in configs):
        raise ValueError(f"the seeds in {out} differ in their settings: resume each by its own folder")
    return sorted(configs, key=lambda each: each.seed)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    flags = read_flags()
    resume = "resume" in flags
    configs = stored_configs(flags) if resume else new_configs(flags)
    runs = [RunRecorder(config, NAME, "jax", resume=resume) for config in configs]
    with contextlib.ExitStack() as open_runs:
        for run in runs:
            open_runs.enter_context(run)
        train(configs[0], runs, [config.seed for config in configs])


if __name__ == "__main__":
    try:
        main()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
