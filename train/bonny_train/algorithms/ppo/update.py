"""The PPO update. Nothing in it waits for the device."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from bonny_train.algorithms.ppo.minibatches import Minibatch
from bonny_train.algorithms.rollout import Choices
from bonny_train.algorithms.targets import Targets
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.modules import from_head

METRICS = ("policy_loss", "value_loss", "entropy", "approx_kl", "clip_fraction")
MAX_GRADIENT_NORM = 0.5


class Objective(NamedTuple):
    clip: float
    value_weight: float
    entropy_weight: float


def update(
    network: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    choices: Choices,
    targets: Targets,
    minibatches: Iterable[Minibatch],
    objective: Objective,
    share_gradients: Callable[[nn.Module], None],
) -> Tensor:
    """Learn from a rollout. Returns a row for each minibatch: its `METRICS`, and last its gradient's norm."""
    seats, parameters = targets.value.shape[1], list(network.parameters())
    width = used_actions(seats)
    advantages = (targets.advantage - targets.advantage.mean()) / (targets.advantage.std(correction=0) + 1e-8)
    factors = advantages.new_tensor([1, objective.value_weight, -objective.entropy_weight])
    measured = []
    for picked, weight, logits, value_logits in minibatches:
        rows = targets.rows[picked]
        mask, action, old = (each.index_select(0, rows) for each in choices[1:4])
        advantage, value, head = (each.index_select(0, picked) for each in (advantages, targets.value, targets.head))
        policy_loss, entropy, approx_kl, clipped = policy_terms(
            logits[:, :width], mask[:, :width], action, old, advantage, objective.clip
        )
        value_loss = -(value.T * from_head(value_logits, head, seats).T.log_softmax(dim=0)).sum(dim=0)
        means = torch.stack([policy_loss, value_loss, entropy, approx_kl, clipped]) @ weight
        for parameter in parameters:
            parameter.grad = None
        (means[:3] @ factors).backward()
        share_gradients(network)
        norm = nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        for optimizer in optimizers:
            optimizer.step()
        measured.append(torch.cat([means.detach(), norm[None]]))
    return torch.stack(measured)


def policy_terms(
    logits: Tensor, mask: Tensor, action: Tensor, old: Tensor, advantage: Tensor, clip: float
) -> tuple[Tensor, ...]:
    """For each choice: the clipped loss, the entropy, the KL divergence from the old policy and if it was clipped."""
    # Adding is quicker than a masked fill. The clamp spares exp its slow path for tiny results.
    log_probabilities = torch.add(logits, mask.view(torch.uint8).float().sub_(1), alpha=1e4).log_softmax(dim=1)
    entropy = -(log_probabilities.clamp(min=-60).exp() * log_probabilities).sum(dim=1)
    log_ratio = log_probabilities.gather(1, action[:, None])[:, 0] - old
    ratio = log_ratio.exp()
    loss = -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
    with torch.no_grad():
        return loss, entropy, ratio - 1 - log_ratio, ((ratio - 1).abs() > clip).float()
