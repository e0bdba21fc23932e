"""The PPO update. Nothing in it waits for the device."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from bonny_env.actions import NUM_ACTIONS
from bonny_train.algorithms.ppo.checked_loss import TOTAL, CheckedLoss
from bonny_train.algorithms.ppo.minibatches import Minibatch
from bonny_train.networks.recurrent import unrolled
from bonny_train.networks.trainable import Trainable
from bonny_train.run.process_group import ProcessGroup

MAX_GRADIENT_NORM = 0.5


def update(
    network: nn.Module,
    optimizers: Sequence[torch.optim.Optimizer],
    minibatches: Iterable[Minibatch],
    loss_function: CheckedLoss,
    group: ProcessGroup,
) -> dict[str, Tensor]:
    """Take a gradient step on each minibatch. Returns the means of the loss, its metrics and the gradient's norm."""
    trained = nn.ModuleList([network, *loss_function.parts.values()])
    parameters, measured = list(trained.parameters()), defaultdict(list)
    for batch in minibatches:
        loss, metrics = loss_function(*forward(network, batch))

        trained.zero_grad()
        loss_function.backward(loss, network)
        group.average_gradients(trained)
        gradient_norm = nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        for optimizer in optimizers:
            optimizer.step()
        for name, value in (metrics | {"gradient_norm": gradient_norm, TOTAL: loss}).items():
            measured[name].append(value.detach())
    return {name: torch.stack(values).mean() for name, values in measured.items()}


def forward(network: nn.Module, batch: Minibatch) -> tuple[Minibatch, tuple[Tensor, ...]]:
    """A loss's arguments. The logits are for all 70 actions, though Bonny's own networks stop at the last used one."""
    with contextlib.ExitStack() as stack:
        features: list[Tensor] = []
        if isinstance(network, Trainable):
            head = network.get_submodule("policy")
            stack.enter_context(head.register_forward_pre_hook(lambda _, inputs: features.extend(inputs)))
        if batch.memory is None:
            logits, value_logits, *further = network(batch.observation)
        else:
            logits, value_logits, *further = unrolled(network, batch.observation, batch.memory)
    if features:
        batch = batch._replace(features=features[0])
    if logits.shape[1] != NUM_ACTIONS:
        logits = nn.functional.pad(logits, (0, NUM_ACTIONS - logits.shape[1]))
    return batch, (logits, value_logits, *further)
