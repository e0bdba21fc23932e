"""The PPO update. Nothing in it waits for the device."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from bonny_train.algorithms.ppo.minibatches import Minibatch
from bonny_train.algorithms.targets import log_chances_of
from bonny_train.networks.mlp import used_actions
from bonny_train.networks.modules import from_head
from bonny_train.run.config import Config
from bonny_train.run.process_group import ProcessGroup

MAX_GRADIENT_NORM = 0.5


def update(
    network: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    minibatches: Iterable[Minibatch],
    config: Config,
    entropy_weight: float,
    group: ProcessGroup,
) -> dict[str, Tensor]:
    """Take a gradient step on each minibatch. Returns the means of the loss's metrics and of the gradient's norm."""
    parameters, measured = list(network.parameters()), []
    for batch in minibatches:
        outputs = network(batch.observation, *batch.memory)
        loss, metrics = ppo_loss(batch, outputs, config, entropy_weight)

        network.zero_grad()
        loss.backward()
        group.average_gradients(network)
        gradient_norm = nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        for optimizer in optimizers:
            optimizer.step()
        measured.append(metrics | {"gradient_norm": gradient_norm})
    return {name: torch.stack([metrics[name].detach() for metrics in measured]).mean() for name in measured[0]}


def ppo_loss(
    batch: Minibatch, outputs: Sequence[Tensor], config: Config, entropy_weight: float
) -> tuple[Tensor, dict[str, Tensor]]:
    logits, value_logits, *_ = outputs
    seats = batch.value_target.shape[1]
    log_probabilities = masked_log_softmax(logits, batch.action_mask, used_actions(seats))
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

    loss = policy_loss + config.value_weight * value_loss - entropy_weight * entropy

    with torch.no_grad():
        approx_kl = (ratio - 1 - log_ratio) @ batch.weight
        clip_fraction = (ratio != clipped_ratio).float() @ batch.weight
    metrics = {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
    return loss, metrics | {"approx_kl": approx_kl, "clip_fraction": clip_fraction}


def masked_log_softmax(logits: Tensor, mask: Tensor, width: int) -> Tensor:
    """Over the legal actions among the first `width`. Adding a penalty is quicker than a masked fill."""
    penalty = mask[:, :width].view(torch.uint8).float().sub_(1)
    return torch.add(logits[:, :width], penalty, alpha=1e4).log_softmax(dim=1)
