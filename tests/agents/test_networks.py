"""Each registered architecture, in every form that it has."""

import pickle
import pkgutil

import array_api_strict
import numpy as np
import pytest
import torch
from torch import nn

from bonny_agents.networks.architectures import ARCHITECTURES
from bonny_agents.networks.judge import judge_inputs
from bonny_agents.policies.recurrent import PackedEvents
from bonny_env import Rules, SelfPlayEnv, history
from bonny_train.networks.trainable import module_of


def inputs_for(architecture, rules):
    env, rng = (
        SelfPlayEnv(9, rules, 0, initial_state=lambda count: np.zeros((count, 64), np.float32)),
        np.random.default_rng(0),
    )
    decisions = env.reset()
    for _ in range(10):
        decisions, _ = env.step(env.ask("random", rng), rng.normal(size=decisions.state.shape))
    if not architecture.plays:
        return [judge_inputs(env.state(), env.expected_dice(), rules.num_players)], None
    if size := getattr(pkgutil.resolve_name(architecture.module), "FEATURE_SIZE", None):
        return [decisions.observation, rng.uniform(-1, 1, (9, 4, size)).astype(np.float32)], None
    news = PackedEvents.of(decisions.events)
    memory = [decisions.state, news.flags(rules.num_players), news.rows] if architecture.has_memory else []
    return [decisions.observation, *memory], decisions.events


def as_list(outputs):
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_torch_numpy_and_any_array_namespace_compute_the_same(kind, players):
    rules = Rules(players)
    inputs, events = inputs_for(ARCHITECTURES[kind], rules)
    torch.manual_seed(0)
    module = module_of(kind)(rules, (16, 8), 1)
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.2)
    stored = module.to_file()
    if kind == "gru":
        (logits, _), state = module(
            *map(torch.from_numpy, (inputs[0], history.indices_of(events, players).astype(int), inputs[1]))
        )
        in_torch = [logits, state]
    else:
        in_torch = as_list(getattr(module, "from_features", module)(*map(torch.from_numpy, inputs)))
    in_numpy = as_list(pickle.loads(pickle.dumps(stored.forward()))(*inputs))
    in_strict = as_list(stored.forward(xp=array_api_strict)(*map(array_api_strict.asarray, inputs)))
    for expected, *found in zip(
        [in_torch[0], in_torch[-1]], *([each[0], each[-1]] for each in (in_numpy, in_strict)), strict=True
    ):
        assert expected.std() > 0.01
        for each in found:
            np.testing.assert_allclose(np.from_dlpack(each)[:, : expected.shape[1]], expected.detach(), atol=1e-4)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_forward_pass_refuses_inputs_of_another_shape(kind):
    (first, *rest), _ = inputs_for(ARCHITECTURES[kind], Rules())
    forward = module_of(kind)(Rules(), (8,), 1).to_file().forward()
    for wrong in (first[:, :54], first[0]):
        with pytest.raises(ValueError, match="this network takes"):
            forward(wrong, *rest)
