"""PPO's loss. A loss of your own takes and returns the same."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from bonny_env.policy import HABIT_SIZE
from bonny_train.algorithms.ppo.minibatches import Minibatch
from bonny_train.algorithms.targets import log_chances_of
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.modules import from_head

#: From a minibatch and the network's outputs for it, to the number to minimise and to metrics by name.
Loss: TypeAlias = Callable[[Minibatch, Sequence[Any]], tuple[Tensor, Mapping[str, Tensor | float]]]


def ppo_loss(batch: Minibatch, outputs: Sequence[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
    """Return the default loss and its metrics: PPO's clipped objective, the value loss and the entropy bonus.

    `outputs` begin with the (B, 70) action logits, not yet masked, and the logits of who wins. The metrics
    "policy_loss", "value_loss" and "entropy" keep their gradients, so a loss of your own can replace one term.
    """
    config = batch.config
    logits, value_logits, *_ = outputs
    seats = batch.value_target.shape[1]
    used = used_actions(seats)
    log_probabilities = masked_log_softmax(logits[:, :used], batch.action_mask[:, :used])
    log_ratio = log_probabilities.gather(1, batch.action[:, None])[:, 0] - batch.log_probability
    ratio = log_ratio.exp()

    # The clipped surrogate objective
    clipped_ratio = ratio.clamp(1 - config.clip, 1 + config.clip)
    policy_loss = -torch.minimum(ratio * batch.advantage, clipped_ratio * batch.advantage) @ batch.weight

    # The cross-entropy of who wins.
    log_chances = log_chances_of(from_head(value_logits, batch.head, seats), batch.num_players)
    value_loss = -(batch.value_target.T * log_chances).sum(dim=0) @ batch.weight

    # The clamp spares exp its slow path for tiny results.
    entropy = -(log_probabilities.clamp(min=-60).exp() * log_probabilities).sum(dim=1) @ batch.weight

    loss = policy_loss + config.value_weight * value_loss - batch.entropy_weight * entropy

    with torch.no_grad():
        approx_kl = (ratio - 1 - log_ratio) @ batch.weight
        clip_fraction = (ratio != clipped_ratio).float() @ batch.weight
    metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    if batch.habits is not None:
        metrics["habit_loss"] = habit_loss(batch.habits, outputs[2:]) @ batch.weight
        loss = loss + config.habit_weight * metrics["habit_loss"]
    return loss, metrics | {"approx_kl": approx_kl, "clip_fraction": clip_fraction}


def habit_loss(habits: Tensor, further: Sequence[Tensor]) -> Tensor:
    """For each decision, the binary cross-entropy of its drawn rivals' habits, summed over their features."""
    if not further or getattr(further[0], "shape", None) != habits.shape:
        raise ValueError(f"with habit_weight, the network's third output must be logits of shape (B, 4, {HABIT_SIZE})")
    is_drawn = habits.amax(dim=2)  # a drawn stranger has an aim, whose feature is 1
    by_rival = binary_cross_entropy_with_logits(further[0], habits, reduction="none").sum(dim=2)
    return (by_rival * is_drawn).sum(dim=1) / is_drawn.sum(dim=1).clamp(min=1)


def masked_log_softmax(logits: Tensor, action_mask: Tensor) -> Tensor:
    """Return log-probabilities over the legal actions. The others get about -10,000, so `exp(x) * x` is 0."""
    penalty = action_mask.view(torch.uint8).float().sub_(1)  # adding it is quicker than a masked fill
    return torch.add(logits, penalty, alpha=1e4).log_softmax(dim=1)
