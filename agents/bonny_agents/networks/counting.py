"""The symmetric network with a memory of its rivals' habits, for opponent modelling.

The memory is `rival_counts`, and is not learned. One more layer encodes each rival's counts together with its seat,
and that code joins the rival's own.
"""

from collections.abc import Mapping

from bonny_agents.networks.layers import Shapes, Tensor, first_width, layer_shapes, width
from bonny_agents.networks.rival_counts import FEATURE_SIZE
from bonny_agents.networks.symmetric import OWN_SIZE, PLACE_SIZE, SEAT_SIZE, Symmetric


class Counting(Symmetric):
    @classmethod
    def shapes(cls, architecture: Mapping[str, object], has_value: bool) -> Shapes:
        rival, habit = width(architecture, "rival"), width(architecture, "habit")
        return super().shapes(architecture, has_value) | {
            **layer_shapes("habit", habit, FEATURE_SIZE + SEAT_SIZE),
            "habit_place.weight": (habit, PLACE_SIZE),
            "hidden.0.weight": (first_width(architecture), OWN_SIZE + rival + habit),
            "target.weight": (rival, rival + habit),
        }

    def __call__(self, observation: Tensor, features: Tensor) -> tuple[Tensor, Tensor | None]:  # type: ignore[override]
        """As `Symmetric`. `features` is what `rival_counts.features` gives, of shape (B, 4, FEATURE_SIZE)."""
        xp, blocks, rivals = observation.__array_namespace__(), self.blocks(observation), self.seats - 1
        inputs = xp.concat([xp.reshape(features[:, :rivals, :], (blocks.shape[0], FEATURE_SIZE)), blocks], axis=1)
        habits = self.encoded("habit", "habit_place", inputs)
        codes = xp.concat([self.encoded("rival", "place", blocks), habits], axis=2)
        return self.outputs(observation, codes, with_values=True)
