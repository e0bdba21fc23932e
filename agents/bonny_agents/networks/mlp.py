"""A multilayer perceptron, with a policy head and perhaps a value head."""

from collections.abc import Mapping
from typing import Any

from bonny_agents.networks.layers import Network, Shapes, Tensor, trunk_shapes
from bonny_env import observation as observations
from bonny_env.actions import NUM_ACTIONS
from bonny_env.components import MAX_PLAYERS


class Mlp(Network):
    @classmethod
    def shapes(cls, architecture: Mapping[str, Any], has_value: bool) -> Shapes:
        heads = {"policy": NUM_ACTIONS} | ({"value": MAX_PLAYERS} if has_value else {})
        return trunk_shapes(observations.SIZE, architecture["hidden"], heads)

    def __call__(self, observation: Tensor, with_values: bool = True) -> tuple[Tensor, Tensor | None]:
        """(B, 70) action logits, and with a value head (B, num_players) logits of who wins."""
        x = self.trunk(self.seated(observation), observation)
        values = self.linear("value", x)[:, : self.seats] if with_values and "value.weight" in self.weights else None
        return self.linear("policy", x), values
