"""The one list of architectures. It imports no class, so that reading it needs neither Numba nor Torch."""

from typing import NamedTuple


class Architecture(NamedTuple):
    #: A `layers.Network`, which has the shapes of the weights and the forward pass over an array namespace.
    network: str
    #: The Torch module that learns those weights: a `bonny_train.networks.trainable.Trainable`.
    module: str
    #: The `MemoryPolicy` that plays it, if it has memory. Its module is then a recurrent one.
    memory_policy: str | None = None
    #: A network that sees all hands may not play.
    plays: bool = True
    #: Another architecture, from whose weights training can start.
    extends: str | None = None

    @property
    def has_memory(self) -> bool:
        return self.memory_policy is not None


ARCHITECTURES = {
    "mlp": Architecture("bonny_agents.networks.mlp:Mlp", "bonny_train.networks.mlp:Mlp"),
    "symmetric": Architecture("bonny_agents.networks.symmetric:Symmetric", "bonny_train.networks.symmetric:Symmetric"),
    "gru": Architecture(
        "bonny_agents.networks.gru:Gru",
        "bonny_train.networks.gru:Gru",
        "bonny_agents.policies.recurrent:RecurrentPolicy",
        extends="mlp",
    ),
    "counting": Architecture(
        "bonny_agents.networks.symmetric:Counting",
        "bonny_train.networks.symmetric:Counting",
        "bonny_agents.policies.recurrent:CountingPolicy",
        extends="symmetric",
    ),
    "relational": Architecture(
        "bonny_agents.networks.relational:Relational",
        "bonny_train.networks.relational:Relational",
        "bonny_agents.policies.recurrent:RelationalPolicy",
        extends="symmetric",
    ),
    "judge": Architecture("bonny_agents.networks.judge:Judge", "bonny_train.networks.judge:Judge", plays=False),
}
PLAYING = tuple(kind for kind, architecture in ARCHITECTURES.items() if architecture.plays)
