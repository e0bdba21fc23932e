"""Collects a rollout: the network plays its seats in a `SelfPlayEnv`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents.policies.network import sample
from bonny_env import Decisions, SelfPlayEnv, history, observation
from bonny_env.batch_rules import BatchRules, RulesOrList
from bonny_env.support import Array
from bonny_train.algorithms.rollout import RolloutBuffer
from bonny_train.networks.expand import Expand
from bonny_train.networks.recurrent import News, events_for, with_new_states

#: The devices whose tensors the compiled forms take.
COMPILED_FOR = ("cpu",)


class DeviceOps:
    """The two operations that also have a compiled form for the CPU, where Torch takes several times as long."""

    def __init__(self, rules: RulesOrList, device: torch.device, coalition: int = 1) -> None:
        self.device = device
        self._is_compiled = device.type in COMPILED_FOR
        self._expand = Expand(rules).to(device)
        self._rules = BatchRules(rules, 1)
        #: Whether each game has rules of its own, from a list.
        self.is_mixed = isinstance(self._rules.given, tuple)
        self.most_seats = self._rules.most_seats
        self._contexts = self.sent(self._rules.features if coalition == 1 else np.eye(coalition, dtype=np.float32))

    def seats(self, rules_index: Array | None) -> Any:
        """The number of seats under each of these rules, or one int for all."""
        return self.most_seats if rules_index is None else self._rules.seats[rules_index]

    def sent(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def floats(self, compact: Tensor, context: Tensor | None = None) -> Tensor:
        """What the network reads: observations, and then the features of rules that vary or a coalition's places."""
        if self._is_compiled:
            floats = torch.from_numpy(observation.expand(compact.numpy(), threads=1))
        else:
            floats = self._expand.forward(compact)
        return floats if context is None else torch.cat([floats, self._contexts.index_select(0, context)], 1)

    def sample(self, logits: Tensor, masks: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """An action from each row's softmax over its legal actions, and that action's log-probability."""
        if self._is_compiled:
            chosen, log_probability = sample(logits.numpy(), masks.numpy(), rng)
            return torch.from_numpy(chosen), torch.from_numpy(log_probability)
        width = min(logits.shape[1], masks.shape[1])
        logits, illegal = logits[:, :width], ~masks[:, :width]
        generator = torch.Generator(self.device).manual_seed(int(rng.integers(2**63)))
        uniform = torch.rand(logits.shape, generator=generator, device=self.device).clamp_(min=1e-20)
        gumbel = -(-uniform.log()).log()
        action = (logits.nan_to_num() + gumbel).masked_fill(illegal, -torch.inf).argmax(dim=1)
        return action, logits.masked_fill(illegal, -torch.inf).log_softmax(dim=1).gather(1, action[:, None])[:, 0]


class Collecting(NamedTuple):
    """The settings of a `Config` that collecting needs."""

    rollout: int
    dice_odds: bool
    keep_hands: bool
    habit_weight: float
    haste: float


class Memories(NamedTuple):
    """What a recurrent network got besides the observation, and the state that it gave. A row is a decision."""

    #: As (B, N) rows of `history.flag_table`, and once batches are joined as `News`.
    events: Any
    state: Tensor
    is_first: Tensor
    next_state: Tensor


class Samples(NamedTuple):
    """What the network saw and did, on its device, with a row for each decision."""

    #: Compact.
    observation: Tensor
    action_mask: Tensor
    action: Tensor
    log_probability: Tensor
    #: Of who wins, in the mover's order, from all value heads.
    value_logits: Tensor
    memory: Memories | None
    #: The index of what follows the observation: with `vary` the game's rules, and in a coalition the seat's place.
    context: Tensor | None = None
    #: With `keep_hands`. The network never gets them.
    hands: Tensor | None = None
    #: With `habit_weight`, as half floats. Nor does it get these.
    habits: Tensor | None = None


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
        samples = act(network, decisions, ops, rng)
        actions = samples.action.cpu().numpy()
        hands = ops.sent(env.hands()) if settings.keep_hands else None
        habits = ops.sent(env.habits()).half() if settings.habit_weight else None
        buffer.add_decisions(move, decisions, samples._replace(hands=hands, habits=habits))
        if settings.haste:
            buffer.mark_missed_wins(move, decisions, actions, env.winning_actions())

        decisions, result = env.step(actions, samples.memory and samples.memory.next_state.cpu().numpy())
        buffer.add_result(move, result)
        if result.final is not None:  # truncation is no loss: the game is worth what would have come next
            buffer.add_final(move, result.final, act(network, result.final, ops, rng))

    buffer.add_decisions(settings.rollout, decisions, act(network, decisions, ops, rng))  # to bootstrap from
    return buffer, decisions


def act(network: Any, decisions: Decisions, ops: DeviceOps, rng: np.random.Generator) -> Samples:
    """Sample an action for each decision."""
    observation, mask = ops.sent(decisions.observation), ops.sent(decisions.action_mask)
    indices = decisions.place if decisions.rules_index is None else decisions.rules_index
    context = None if indices is None else ops.sent(indices)
    floats = ops.floats(observation, context)
    outputs, memory = (network(floats), None) if decisions.state is None else _remember(network, floats, decisions, ops)
    logits, value_logits, *_ = outputs
    action, log_probability = ops.sample(logits, mask, rng)
    return Samples(observation, mask, action, log_probability, value_logits, memory, context)


def _remember(network: Any, floats: Tensor, decisions: Any, ops: DeviceOps) -> tuple[Sequence[Tensor], Memories]:
    events = history.indices_of(decisions.events, ops.seats(decisions.rules_index))
    is_first = ops.sent(decisions.is_first)
    state = with_new_states(network, ops.sent(decisions.state), is_first)
    outputs, next_state = network(floats, events_for(network, events, ops.device), state.clone())  # it may write to it
    return outputs, Memories(events, state, is_first, next_state)


def joined(batches: Sequence[Samples]) -> Samples:
    """A buffer's samples as one, in the order of the decisions' numbers."""
    *tensors, memories, contexts, hands, habits = zip(*batches, strict=True)
    memory = None
    if memories[0] is not None:
        events, *others = zip(*memories, strict=True)
        memory = Memories(News.joined(events), *map(torch.cat, others))
    context = None if contexts[0] is None else torch.cat(contexts)
    samples = Samples._make(
        [*map(torch.cat, tensors), memory, context, *(_labels(each, batches) for each in (hands, habits))]
    )
    if not (samples.log_probability.sum() + samples.value_logits.sum()).isfinite():
        raise FloatingPointError("the network's policy or value is NaN")
    return samples


def _labels(parts: Sequence[Tensor | None], batches: Sequence[Samples]) -> Tensor | None:
    """Decisions that only give a value have none, and are not learned from."""
    if (first := parts[0]) is None:
        return None
    pairs = zip(parts, batches, strict=True)
    return torch.cat(
        [first.new_zeros(len(batch.action), *first.shape[1:]) if own is None else own for own, batch in pairs]
    )
