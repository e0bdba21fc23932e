"""A recurrent network learns over series among the training strangers in one compiled loop, and is then benchmarked.

python examples/jax_strangers.py [--updates 500] [--games 12000] [--seed 0]

The network aims the bombs, which is where knowing a rival pays, and the champion makes all its other moves.
It has one GRU for each rival, which reads who bombs whom. They share their weights, so it plays at any table.
PPO trains it at a table of four, together with a loss by which each GRU predicts its rival's habits.
"""

import argparse
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

import bonny_agents
import bonny_agents.jax
from bonny_env import PolicyInfo, Rules, actions, history, observation
from bonny_env.adapters import jax as bonny_jax

SEATS, SERIES, WIDTH = 4, 8, 48
#: A rollout has so many moves of so many tables. Of each table's bombs and ends of games, the first are learned from.
TABLES, MOVES, EVENTS = 512, 256, 56
MINIBATCHES, EPOCHS, LEARNING_RATE = 8, 2, 0.004
TD_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT, HABIT_WEIGHT = 0.8, 0.2, 0.02, 2.0, 0.5
#: In place of the bomber's seat.
NO_EVENT, END = -1, -2
SEAT_SIZE = observation.used_size(3) - observation.used_size(2)

ENV = bonny_jax.make(Rules(SEATS), skip_forced=True)
STRANGERS = bonny_agents.jax.load("train-strangers-v1", ENV.rules)
#: An array of JAX in training, and of NumPy in the benchmark. The learner is seat 0 in both.
Array = Any
Weights = dict[str, tuple[Array, Array]]


def new_weights(key: Array) -> Weights:
    sizes = {"event": (14, 3 * WIDTH), "memory": (WIDTH, 3 * WIDTH), "belief": (WIDTH, WIDTH), "habits": (WIDTH, 38)}
    sizes |= {"rival": (WIDTH + 2 * SEAT_SIZE, 64), "table": (128, 64), "aim": (64, 1), "value": (64, 1)}
    weights = {}
    for own_key, (name, size) in zip(jax.random.split(key, len(sizes)), sizes.items(), strict=True):
        weights[name] = jax.random.normal(own_key, size) / size[0] ** 0.5, jnp.zeros(size[1])
    return weights


def linear(weights: Weights, name: str, x: Array) -> Array:
    return x @ weights[name][0] + weights[name][1]


def remember(weights: Weights, memory: Array, bomber: Array, target: Array) -> Array:
    """The (B, rivals, WIDTH) memory after one event at each table."""
    xp, seats = memory.__array_namespace__(), memory.shape[1] + 1
    rival, bomber, target = xp.broadcast_arrays(xp.arange(1, seats), bomber[:, None], target[:, None])
    bomber_roles, target_roles = ([each == 0, each == rival, (each > 0) & (each != rival)] for each in (bomber, target))
    flags = [one & other for one in bomber_roles for other in target_roles]
    flags += [(bomber >= 0) & ((target - bomber) % seats == places) for places in (1, seats - 1)]
    flags += [rival == 1, rival == seats - 1, bomber == END]
    new = xp.split(linear(weights, "event", xp.stack(flags, axis=2).astype(memory.dtype)), 3, axis=2)
    old = xp.split(linear(weights, "memory", memory), 3, axis=2)
    reset = 0.5 + 0.5 * xp.tanh(new[0] + old[0])
    # Some units start with a short memory, and others with a long one.
    change = 0.5 + 0.5 * xp.tanh(new[1] + old[1] - xp.linspace(0, 2.5, WIDTH, dtype=memory.dtype))
    moved = memory + change * (xp.tanh(new[2] + reset * old[2]) - memory)
    return xp.where(bomber[:, :, None] == NO_EVENT, memory, moved)


def heads(weights: Weights, memory: Array, blocks: Array) -> tuple[Array, Array, Array]:
    """The logits of each target, of winning and of each rival's habits. `blocks` is (..., seats, SEAT_SIZE)."""
    xp = memory.__array_namespace__()
    belief = xp.tanh(linear(weights, "belief", memory)) + memory
    own, rivals = xp.broadcast_arrays(blocks[..., :1, :], blocks[..., 1:, :])
    codes = xp.maximum(linear(weights, "rival", xp.concat([belief, 4 * (rivals - own), own], axis=-1)), 0)
    codes = xp.concat(xp.broadcast_arrays(codes, codes.mean(axis=-2, keepdims=True)), axis=-1)
    codes = xp.maximum(linear(weights, "table", codes), 0)
    value = linear(weights, "value", codes.mean(axis=-2))
    return linear(weights, "aim", codes)[..., 0], value[..., 0], linear(weights, "habits", belief)


def seat_blocks(observations: Array, seats: int) -> Array:
    """The part of each observation that describes the seats."""
    end = observation.used_size(seats)
    return observations[:, end - seats * SEAT_SIZE : end].reshape(-1, seats, SEAT_SIZE)


def bomb_in(seat: Array, action: Array, seats: int) -> tuple[Array, Array]:
    """The bomber, which is NO_EVENT for any other action, and the target."""
    distance = action - actions.bomb(1) + 1
    is_bomb = (distance > 0) & (distance < seats)
    return seat.__array_namespace__().where(is_bomb, seat, NO_EVENT), (seat + distance) % seats


class Play(NamedTuple):
    """What goes on from one rollout to the next."""

    games: bonny_jax.State
    tables: bonny_agents.jax.Table
    game_number: Array
    memory: Array


class Step(NamedTuple):
    bomber: Array
    target: Array
    #: These three describe the game that ended just before the step, if one did.
    terminated: Array
    is_won: Array
    ends_series: Array
    blocks: Array
    habits: Array
    log_probability: Array
    chance: Array


def draw_table(key: Array) -> bonny_agents.jax.Table:
    """Without habits, the stranger in the learner's seat plays as the champion does."""
    table = STRANGERS.draw(key)
    return table._replace(habits=jax.tree.map(lambda habit: habit.at[0].set(0), table.habits))


def where(mask: Array, chosen: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda new, old: jax.vmap(jnp.where)(mask, new, old), chosen, otherwise)


def collect(weights: Weights, play: Play, key: Array) -> tuple[Play, Step]:
    """A rollout, of which only the events are kept, as arrays of shape (TABLES, EVENTS, ...)."""
    drawing, playing = jax.random.split(key)
    next_tables = jax.vmap(draw_table)(jax.random.split(drawing, TABLES))  # a series is longer than a rollout

    def move(play: Play, key: Array) -> tuple[Play, Step]:
        aiming, luck = jax.random.split(key)
        games = play.games
        has_ended = games.terminated | games.truncated  # and so the move is the first of a game, and no bomb
        game_number = (play.game_number + has_ended) % SERIES
        ends_series = has_ended & (game_number == 0)
        tables = where(ends_series, next_tables, play.tables)

        blocks = seat_blocks(games.observation, SEATS)
        logits, value, _ = heads(weights, play.memory, blocks)
        aim = jax.random.categorical(aiming, logits)
        log_probability = jax.nn.log_softmax(logits)[jnp.arange(TABLES), aim]
        is_aiming = (games.current_player == 0) & games.legal_action_mask[:, actions.bomb(1)]
        action = jnp.where(is_aiming, actions.bomb(1) + aim, jax.vmap(STRANGERS.act)(tables, games))

        bomber, target = bomb_in(games.current_player, action, SEATS)
        bomber = jnp.where(has_ended, END, bomber)
        memory = remember(weights, play.memory, bomber, target) * ~ends_series[:, None, None]
        tables = jax.vmap(STRANGERS.tell)(tables, games, action)
        after = jax.vmap(bonny_jax.auto_reset(ENV))(games, action, jax.random.split(luck, TABLES))
        habits = jax.vmap(STRANGERS.habit_features)(tables)[:, 1:]
        ending = games.terminated, games.rewards[:, 0] > 0, ends_series
        step = Step(bomber, target, *ending, blocks, habits, log_probability, jax.nn.sigmoid(value))
        return Play(after, tables, game_number, memory), step

    def events_of(steps: Step) -> Step:
        (moves,) = jnp.nonzero(steps.bomber != NO_EVENT, size=EVENTS, fill_value=MOVES)
        events = jax.tree.map(lambda x: x.at[moves].get(mode="fill", fill_value=0), steps)
        return events._replace(bomber=jnp.where(moves < MOVES, events.bomber, NO_EVENT))

    play, steps = jax.lax.scan(move, play, jax.random.split(playing, MOVES))
    return play, jax.vmap(events_of, in_axes=1)(steps)


def estimate(events: Step) -> tuple[Array, Array]:
    """For one table: each event's TD(λ) chance to win, and whether it is an own bomb that has one."""

    def step_back(carried: tuple[Array, Array], event: Step) -> Any:
        ahead, is_known = carried
        is_own, is_end = event.bomber == 0, event.bomber == END
        blend = jnp.where(is_known, event.chance + TD_LAMBDA * (ahead - event.chance), event.chance)
        before = jnp.where(is_end, event.is_won, jnp.where(is_own, blend, ahead))
        return (before, jnp.where(is_end, event.terminated, is_known | is_own)), (ahead, is_own & is_known)

    return jax.lax.scan(step_back, (jnp.float32(0), False), events, reverse=True)[1]


def loss(weights: Weights, first_memory: Array, events: Step) -> Array:
    def read(memory: Array, event: Step) -> tuple[Array, Array]:
        return remember(weights, memory, event.bomber, event.target) * ~event.ends_series[:, None, None], memory

    memories = jax.lax.scan(read, first_memory, jax.tree.map(lambda x: x.swapaxes(0, 1), events))[1].swapaxes(0, 1)
    logits, value, habit_logits = heads(weights, memories, events.blocks)
    target, is_learned = jax.vmap(estimate)(events)

    log_policy = jax.nn.log_softmax(logits)
    ratio = jnp.exp((log_policy * jax.nn.one_hot(events.target - 1, SEATS - 1)).sum(axis=2) - events.log_probability)
    advantage = target - events.chance
    advantage = (advantage - advantage.mean(where=is_learned)) / advantage.std(where=is_learned)
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - CLIP, 1 + CLIP) * advantage)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=2)
    value_loss = optax.sigmoid_binary_cross_entropy(value, target)
    habit_loss = optax.sigmoid_binary_cross_entropy(habit_logits, events.habits).sum(axis=3).mean(axis=2)
    ppo_loss = (VALUE_WEIGHT * value_loss - gain - ENTROPY * entropy).mean(where=is_learned)
    return ppo_loss + HABIT_WEIGHT * habit_loss.mean(where=events.bomber >= 0)


def train(key: Array, updates: int) -> tuple[Weights, Array]:
    """The weights, and the win rate during each update."""
    schedule = optax.linear_schedule(LEARNING_RATE, 0, updates * EPOCHS * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule, b2=0.99))

    def gradient_step(learner: tuple[Weights, Any], minibatch: tuple[Array, Step]) -> Any:
        weights, state = learner
        changes, state = optimizer.update(jax.grad(loss)(weights, *minibatch), state)
        return (optax.apply_updates(weights, changes), state), None

    def update(carried: Any, key: Array) -> Any:
        learner, play = carried
        after, events = collect(learner[0], play, key)
        minibatches = jax.tree.map(lambda x: x.reshape(MINIBATCHES, -1, *x.shape[1:]), (play.memory, events))
        learner = jax.lax.fori_loop(0, EPOCHS, lambda _, old: jax.lax.scan(gradient_step, old, minibatches)[0], learner)
        return (learner, after), events.is_won.mean(where=events.bomber == END)

    for_weights, dealing, drawing, updating = jax.random.split(key, 4)
    weights = new_weights(for_weights)
    games = jax.vmap(ENV.init)(jax.random.split(dealing, TABLES))
    tables = jax.vmap(draw_table)(jax.random.split(drawing, TABLES))
    play = Play(games, tables, jnp.arange(TABLES) % SERIES, jnp.zeros((TABLES, SEATS - 1, WIDTH)))
    start = (weights, optimizer.init(weights)), play
    ((weights, _), _), win_rates = jax.lax.scan(update, start, jax.random.split(updating, updates))
    return weights, win_rates


class Aimer:
    """The trained network as a `MemoryPolicy`, in NumPy."""

    info = PolicyInfo(name="jax-aimer", remembers_series=True)

    def __init__(self, weights: Weights, rules: Rules) -> None:
        self.weights = weights
        self.seats = rules.num_players
        self.champion = bonny_agents.load("champion-v1", rules)

    def initial_state(self, count: int) -> Array:
        return np.zeros((count, self.seats - 1, WIDTH), np.float32)

    def act_from(self, state: Array, seen: Array, mask: Array, events: Array, rng: Any) -> tuple[Array, Array]:
        kind, seat, action = events[:, :, 0], events[:, :, 1], events[:, :, 2]
        bomber, target = bomb_in(seat, np.where(kind == history.KINDS.index("action"), action, 0), self.seats)
        bomber[kind == history.KINDS.index("end")] = END
        state, number = state.copy(), (bomber != NO_EVENT).cumsum(axis=1) * (bomber != NO_EVENT)
        for each in range(1, number.max(initial=0) + 1):
            rows, columns = (number == each).nonzero()
            state[rows] = remember(self.weights, state[rows], bomber[rows, columns], target[rows, columns])

        chosen, aims = self.champion.act(seen, mask, rng), mask[:, actions.bomb(1)].nonzero()[0]
        logits = heads(self.weights, state[aims], seat_blocks(seen[aims], self.seats))[0]
        chosen[aims] = actions.bomb(1) + logits.argmax(axis=1)
        return chosen, state


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--updates", type=int, default=500, help=f"each learns from {TABLES * MOVES:,} moves")
    parser.add_argument("--games", type=int, default=12_000, help="for each task of the benchmark")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()

    print(f"Training on {jax.devices()[0].device_kind}, in one call that prints nothing until it ends", flush=True)
    started = time.perf_counter()
    weights, win_rates = jax.device_get(jax.jit(train, static_argnums=1)(jax.random.key(flags.seed), flags.updates))
    parts = ", ".join(f"{part.mean():.1%}" for part in np.array_split(win_rates, min(flags.updates, 10)))
    print(f"It took {time.perf_counter() - started:.0f} s. Its win rate in the course of training: {parts}")

    report = bonny_agents.benchmark(lambda rules: Aimer(weights, rules), tracks=["strangers"], games=flags.games)
    print(report)
    for number, (low, high) in enumerate(report.by_game_intervals["strangers"], 1):
        print(f"game {number}: {report.by_game['strangers'][number - 1]:.1%} ({low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
