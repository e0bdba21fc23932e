"""Entries in the registries of Gymnasium and PettingZoo. They name their envs, and import none."""

import gymnasium
import pettingzoo


def register() -> None:
    gymnasium.register(
        "Bonny-v0",
        entry_point="bonny_env.adapters.gymnasium:BonnyEnv",
        vector_entry_point="bonny_env.adapters.gymnasium:BonnyVectorEnv",
    )
    if hasattr(pettingzoo, "register"):  # older versions, which some trainers pin, have no registry
        pettingzoo.register("aec", "bonny_env/bonny-v0", entry_point="bonny_env.bonny_v0:env")
        pettingzoo.register("parallel", "bonny_env/bonny-v0", entry_point="bonny_env.bonny_v0:parallel_env")
