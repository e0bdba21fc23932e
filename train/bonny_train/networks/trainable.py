"""What the trainer needs from the Torch module of a registered architecture."""

import abc
import pkgutil
from collections.abc import Callable
from typing import Any, ClassVar, TypeGuard

import numpy as np
import torch
from torch import Tensor, nn

from bonny_agents import PolicyFile
from bonny_agents.networks.architectures import ARCHITECTURES, PLAYING
from bonny_agents.networks.layers import RULES_LAYER
from bonny_agents.policies.bots import HeuristicBot, RandomBot
from bonny_env import BatchEnv, RuleRange, Rules, observation
from bonny_env.actions import NUM_ACTIONS
from bonny_env.support import Arrays


def sample_observations(rules: Rules | list[Rules], seed: int) -> Tensor:
    """Observations from games between bots. Under a list of rules they play at random, and have their features."""
    batch, rng = BatchEnv(256, rules, seed, skip_forced=True), np.random.default_rng(seed)
    bots, out, seen = (HeuristicBot(rules) if isinstance(rules, Rules) else RandomBot(), RandomBot()), batch.reset(), []
    for step in range(256):
        out = batch.step(bots[step % 4 == 0].act(out.observation, out.action_mask, rng))
        seen.append(out.observation)
    if isinstance(rules, list):
        features = [observation.rule_features(rules[row % len(rules)]) for row in range(len(batch))]
        seen = [np.concatenate([each, features], axis=1) for each in seen]
    return torch.from_numpy(np.concatenate(seen)).double()


def mean_and_scale(sample: Tensor) -> tuple[Tensor, Tensor]:
    """The floor keeps rare features from being amplified."""
    return sample.mean(dim=0), 1 / sample.std(dim=0).clamp(min=0.1)


def folded(layer: nn.Linear, mean: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
    """The weight and the bias that take raw inputs."""
    weight = layer.weight * scale
    return weight, layer.bias - weight @ mean


@torch.no_grad()
def unfold(layer: nn.Linear, mean: Tensor, scale: Tensor) -> None:
    """The layer has been given such a weight and bias."""
    layer.bias.add_(layer.weight @ mean)
    layer.weight.div_(scale)


class Standardized(nn.Linear):
    """It centres and scales its inputs by changing its weights, of which there are fewer."""

    mean: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def fit(self, sample: Tensor) -> None:
        """To a sample of its first inputs."""
        self.mean[: sample.shape[1]], self.scale[: sample.shape[1]] = mean_and_scale(sample)

    def folded(self) -> tuple[Tensor, Tensor]:
        return folded(self, self.mean, self.scale)

    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.linear(input, *self.folded())


class Trainable(nn.Module, abc.ABC):
    """A subclass is made from the rules, the widths of the hidden layers and the number of value heads.

    Given a range of rules, it takes inputs that are followed by `rule_features`, and has room for the largest table.
    """

    #: The hidden layers, which a `ModuleList` holds without their types.
    hidden: Any
    #: What its files state besides `hidden`. It can start only from a file that agrees.
    WIDTHS: ClassVar[dict[str, int]] = {}
    #: Otherwise its logits stop at the last action that its tables have, which is quicker.
    has_all_actions = False
    #: As the file that it was loaded from says.
    remembers_series = False

    def __init__(self, rules: Rules | RuleRange, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.rule_range = rules if isinstance(rules, RuleRange) else RuleRange(rules)
        self.seats = self.rule_range.table_sizes[-1]
        self._widths: dict[str, Any] = {"hidden": list(hidden), **self.WIDTHS}
        self.hidden_rules = Standardized(observation.RULES_SIZE, hidden[0]) if self.rule_range.is_varied else None
        self.by_place: nn.Parameter | None = None

    def share_among(self, seats: int) -> None:
        """Play for a coalition. Each input then ends in a flag for each place, which picks a bias of its own."""
        self.by_place = nn.Parameter(torch.zeros(seats, self._widths["hidden"][0]))

    def with_context(self, first_layer: Tensor, inputs: Tensor) -> Tensor:
        """Adds what follows the observation, if anything, to the first hidden layer before its activation."""
        if self.by_place is not None:
            return first_layer.addmm_(inputs[:, -len(self.by_place) :], self.by_place)
        if self.hidden_rules is None:
            return first_layer
        weight, bias = self.hidden_rules.folded()
        return first_layer.addmm_(inputs[:, -observation.RULES_SIZE :], weight.T).add_(bias)

    def refuse_other_use(self, rule_range: RuleRange, value_heads: int) -> None:
        """For a module that the user has loaded, and wants to train under these rules."""
        own = self.rule_range
        if value_heads > 1:
            raise ValueError("opponent_values needs more value heads than the network has: name its file as init")
        if rule_range.is_varied and not (own.is_varied and own.table_sizes == rule_range.table_sizes):
            raise ValueError(
                "where rules vary, the network must read the rules, and be made for tables of "
                f"{list(rule_range.table_sizes)} seats: name its file as init, which fits it to them"
            )
        if not rule_range.is_varied and (own.is_varied or own.rules.differences(rule_range.rules)):
            raise ValueError("the network was loaded for other rules than the config's: give load_module those")

    def for_all_actions(self, logits: Tensor) -> Tensor:
        return nn.functional.pad(logits, (0, NUM_ACTIONS - logits.shape[1])) if self.has_all_actions else logits

    def standardize(self, sample: Tensor) -> None:
        """Centre and scale its inputs, by the mean and the spread of a sample of them."""
        if self.hidden_rules is not None:
            self.hidden_rules.fit(sample[:, -observation.RULES_SIZE :])
        self._standardize(sample)

    @abc.abstractmethod
    def _standardize(self, sample: Tensor) -> None:
        """The same for the layers of the subclass."""

    def file_weights(self) -> dict[str, Tensor]:
        """Weights that take raw inputs. A subclass keeps only its first value head."""
        tensors: dict[str, Tensor] = dict(self.named_parameters())
        for name, layer in self.named_modules():
            if isinstance(layer, Standardized):
                tensors[f"{name}.weight"], tensors[f"{name}.bias"] = layer.folded()
        return tensors

    @torch.no_grad()
    def take_weights(self, stored: PolicyFile) -> None:
        """Compute what a stored network of the same layers does. Every value head starts as the stored one."""
        if self.hidden_rules is None:
            self._take_weights(stored.for_rules(self.rule_range.rules).weights)
        else:
            blank = {
                f"{RULES_LAYER}.{name}": 0 * each.detach().numpy()
                for name, each in self.hidden_rules.named_parameters()
            }
            self._take_weights(blank | stored.weights)
            unfold(self.hidden_rules, self.hidden_rules.mean, self.hidden_rules.scale)

    @abc.abstractmethod
    def _take_weights(self, weights: Arrays) -> None:
        """The same for the layers of the subclass."""

    def symmetrizer(self) -> Callable[[float], None] | None:
        """What moves its weights at a given rate toward treating rivals alike, if it has use for that."""
        return None

    def to_file(self, place: int = 0) -> PolicyFile:
        """An ordinary policy. A coalition has one for each place."""
        weights = {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.file_weights().items()}
        if self.by_place is not None:
            weights["hidden.0.bias"] += weights.pop("by_place")[place]
        return PolicyFile.for_range(
            self.rule_range, {"kind": self._kind, "activation": "relu", **self._widths}, weights
        )

    @property
    def _kind(self) -> str:
        return next(kind for kind in ARCHITECTURES if module_of(kind) is type(self))


def is_bonnys(network: nn.Module) -> TypeGuard[Trainable]:
    """Whether it is of one of the registered architectures, and of no subclass."""
    return isinstance(network, Trainable) and any(type(network) is module_of(kind) for kind in PLAYING)


def module_of(kind: str) -> Any:
    return pkgutil.resolve_name(ARCHITECTURES[kind].module)
