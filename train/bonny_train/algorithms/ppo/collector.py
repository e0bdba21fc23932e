"""Collects a rollout: the network plays its seats in a `SelfPlayEnv`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.policies.recurrent import PackedEvents
from bonny_env import Decisions, SelfPlayEnv
from bonny_env.support import Floats
from bonny_train.algorithms.ppo.on_device import DeviceOps
from bonny_train.algorithms.rollout import RolloutBuffer
from bonny_train.networks.gru import RecurrentInputs


class Collecting(NamedTuple):
    """The settings of a `Config` that collecting needs."""

    rollout: int
    dice_odds: bool
    keep_hands: bool
    haste: float


class Samples(NamedTuple):
    """What the network saw and did, on its device, with a row for each decision."""

    #: Compact.
    observation: Tensor
    action_mask: Tensor
    action: Tensor
    log_probability: Tensor
    #: Of who wins, in the mover's order, from all value heads.
    value_logits: Tensor
    #: What a network with memory needs to compute the same again, as its `advance` gave it.
    memory: RecurrentInputs | Tensor | None
    #: The index of what follows the observation: with `vary` the game's rules, and in a coalition the seat's place.
    context: Tensor | None = None
    #: With `keep_hands`. The network never gets them.
    hands: Tensor | None = None


@torch.no_grad()
def collect(
    network: nn.Module,
    env: SelfPlayEnv,
    decisions: Decisions,
    settings: Collecting,
    ops: DeviceOps,
    rng: np.random.Generator,
) -> tuple[RolloutBuffer, Decisions]:
    """Play `settings.rollout` moves on from these decisions. Returns them, and the decisions that are then open."""
    buffer = RolloutBuffer(settings.rollout, env.num_games, ops.most_seats, settings.dice_odds)
    for move in range(settings.rollout):
        samples, state = act(network, decisions, ops, rng)
        actions = samples.action.cpu().numpy()
        buffer.add_decisions(
            move, decisions, samples._replace(hands=ops.sent(env.hands())) if settings.keep_hands else samples
        )
        if settings.haste:
            buffer.mark_missed_wins(move, decisions, actions, env.winning_actions())

        decisions, result = env.step(actions, state)
        buffer.add_result(move, result)
        if result.final is not None:  # truncation is no loss: the game is worth what would have come next
            buffer.add_final(move, result.final, act(network, result.final, ops, rng)[0])

    buffer.add_decisions(settings.rollout, decisions, act(network, decisions, ops, rng)[0])  # to bootstrap from
    return buffer, decisions


def act(network: Any, decisions: Decisions, ops: DeviceOps, rng: np.random.Generator) -> tuple[Samples, Floats | None]:
    """Sample an action for each decision. A network with memory gives its next state too."""
    observation, mask = ops.sent(decisions.observation), ops.sent(decisions.action_mask)
    state = None
    memory: RecurrentInputs | Tensor | None = None
    indices = decisions.place if decisions.rules_index is None else decisions.rules_index
    context = None if indices is None else ops.sent(indices)
    floats = ops.floats(observation, context)
    if decisions.state is None:
        logits, value_logits, *_ = network(floats)
    else:
        logits, value_logits, memory, state = network.advance(floats, decisions, ops.seats(decisions.rules_index))
    action, log_probability = ops.sample(logits, mask, rng)
    return Samples(observation, mask, action, log_probability, value_logits, memory, context), state


def joined(batches: Sequence[Samples]) -> Samples:
    """A buffer's samples as one, in the order of the decisions' numbers."""
    *tensors, memories, contexts, hands = zip(*batches, strict=True)
    memory: RecurrentInputs | Tensor | None = torch.cat(memories) if isinstance(memories[0], Tensor) else None
    all_hands = None
    if isinstance(memories[0], RecurrentInputs):
        states, news = zip(*memories, strict=True)
        memory = RecurrentInputs(np.concatenate(states), PackedEvents.joined(news, [len(state) for state in states]))
    if hands[0] is not None:  # decisions that only give a value have none, and are not learned from
        blanks = (hands[0].new_zeros(len(batch.action), *hands[0].shape[1:]) for batch in batches)
        all_hands = torch.cat([blank if own is None else own for own, blank in zip(hands, blanks, strict=True)])
    context = None if contexts[0] is None else torch.cat(contexts)
    samples = Samples._make([*map(torch.cat, tensors), memory, context, all_hands])
    if not (samples.log_probability.sum() + samples.value_logits.sum()).isfinite():
        raise FloatingPointError("the network's policy or value is NaN")
    return samples
