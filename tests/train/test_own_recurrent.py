"""A recurrent network of the user's, and training over series."""

import json

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from bonny_agents import draw_gaps, load, match
from bonny_env import MemoryPolicy, PolicyInfo, Rules, actions, history
from bonny_train import Config, TorchPolicy, exploit, load_module, ppo_loss, stored_config, train
from tests.table import ROOT
from tests.train.test_runs import ALONE, weights, without

SERIES = without(ALONE, "hidden") | {"rules": {"num_players": 3, "target_coins": 3}, "series": 3, "rollout": 40}


def ends_in(events):
    return events[:, :, :6].all(dim=2).sum(dim=1, keepdim=True)


class Mine(nn.Module):
    """It learns its initial state, and counts the games that it has seen end in the state's last column."""

    def __init__(self, inputs=160):
        super().__init__()
        self.start = nn.Parameter(torch.zeros(8))
        self.cell = nn.GRU(inputs + 50, 8)
        self.policy, self.value = nn.Linear(8, 70), nn.Linear(8, 3)

    def initial_state(self, count):
        return nn.functional.pad(self.start, (0, 1)).expand(count, -1)

    def forward(self, observation, events, state):
        hidden = self.cell(torch.cat([observation, events.sum(dim=1)], dim=1)[None], state[None, :, :8].contiguous())[
            1
        ][0]
        ends = state[:, 8:] + ends_in(events)
        return (self.policy(hidden), self.value(hidden), ends), torch.cat([hidden, ends], dim=1)


class Fused(Mine):
    def forward(self, observation, events, state):
        outputs, state = super().forward(observation, events, state)
        return outputs[:2], state

    def unroll(self, observation, events, state, batch_sizes):
        inputs = PackedSequence(torch.cat([observation, events.sum(dim=1)], dim=1), batch_sizes)
        hidden = self.cell(inputs, state[None, :, :8].contiguous())[0].data
        return self.policy(hidden), self.value(hidden)


def made(kind=Mine, *arguments):
    torch.manual_seed(0)
    return kind(*arguments)


@pytest.mark.parametrize("series", [1, 3])
@pytest.mark.parametrize("kind", [Mine, Fused])
def test_the_update_computes_what_was_played_and_the_state_lasts_for_a_series(tmp_path, kind, series):
    ends = set()

    def checking(batch, outputs):
        loss, metrics = ppo_loss(batch, outputs)
        assert metrics["approx_kl"].abs() < 1e-6
        ends.update(outputs[2].flatten().tolist() if kind is Mine else range(series))
        return loss, metrics

    settings = SERIES | {"series": series, "learning_rate": 0, "steps": 3000, "out": tmp_path}
    run = train(settings | {"opponents": ["greedy", "past"]}, made(kind), loss=checking)
    assert ends == set(range(series))
    for policy in (run.policy, load_module(run.policy_path, kind())):
        assert isinstance(policy, MemoryPolicy) and policy.info.remembers_series == (series > 1)


def test_it_resumes_exactly_with_opponents_varied_rules_and_later_games(tmp_path):
    settings = SERIES | {
        "steps": 4000,
        "series_discount": 0.9,
        "opponents": ["train-grudge-bot", "past"],
        "pool_every": 2,
        "vary": {"num_players": [2, 3], "target_coins": [3, 4]},
    }
    whole = train(settings | {"out": tmp_path / "whole"}, made(Mine, 204))
    train(settings | {"out": tmp_path / "halves"}, made(Mine, 204), lambda progress: progress.done < 0.5)
    resumed = train(stored_config(tmp_path / "halves"), Mine(204), resume=True)
    assert weights(resumed.folder) == weights(whole.folder) and whole.policy.network.start.any()
    loaded = load_module(whole.folder, Mine(204))
    assert match(loaded, "greedy", games=90, series=3) == match(loaded, "greedy", games=90, series=3)
    assert (
        match(loaded, "greedy", games=90, series=3).win_rate
        == match(whole.policy, "greedy", games=90, series=3).win_rate
    )


class CardKeeper(nn.Module):
    """It can write its hand down only in the first game of a series, and is asked for it only in later ones.

    The state holds its note, the true answer, and the games that have ended.
    """

    def __init__(self, keeps_gradient):
        super().__init__()
        self.keeps_gradient = keeps_gradient
        self.write, self.read, self.heads = nn.Linear(7, 7, bias=False), nn.Linear(7, 7), nn.Linear(160, 73)
        nn.init.zeros_(self.write.weight)

    def initial_state(self, count):
        return torch.zeros(count, 15)

    def forward(self, observation, events, state):
        note, answer, ends = (state if self.keeps_gradient else state.detach()).split([7, 7, 1], dim=1)
        ends = ends + ends_in(events)
        is_own_deal = events[:, :, history.KINDS.index("deal"), None] * events[:, :, 6, None]
        card = (events[:, :, -7:] * is_own_deal).sum(dim=1) * (ends == 0)
        note, answer = note + self.write(card), answer + card
        outputs = *self.heads(observation).split([70, 3], dim=1), self.read(note), answer * (ends > 0)
        return outputs, torch.cat([note, answer, ends], dim=1)


def recall_loss(batch, outputs):
    asked = outputs[3].sum(dim=1) == 1
    guess, answer = outputs[2][asked], outputs[3][asked].argmax(dim=1)
    accuracy = (guess.argmax(dim=1) == answer).float().mean()
    return nn.functional.cross_entropy(guess, answer), {"accuracy": accuracy}


@pytest.mark.parametrize(("keeps_gradient", "low", "high"), [(True, 0.95, 1), (False, 0, 0.5)])
def test_only_a_gradient_through_time_and_across_games_teaches_it_its_first_card(tmp_path, keeps_gradient, low, high):
    rules = {"num_players": 3, "target_coins": 3, "starting_cards": 1}
    settings = {"rules": rules, "steps": 25_000, "games": 64, "minibatch": 800, "learning_rate": 0.1, "out": tmp_path}
    found = []
    train(SERIES | settings, made(CardKeeper, keeps_gradient), lambda now: found.append(now.metrics), loss=recall_loss)
    assert low <= found[-1]["accuracy"] <= high


class Flattered:
    """If its rival's first choice in a series is to stop, it always rerolls in the later games, and so loses them."""

    info = PolicyInfo(name="flattered", remembers_series=True)

    def __init__(self, rules):
        self.good = load("heuristic", rules)

    def initial_state(self, count):
        return np.zeros(count, [("first", np.int8), ("has_ended", bool)])

    def act_from(self, state, observation, action_mask, events, rng):
        kind, seat, what, _ = np.moveaxis(events, 2, 0)
        is_choice = (kind == 0) & (seat == 1) & (what >= actions.STOP) & (what < actions.FIRST_BOMB)
        first = np.where(is_choice.any(axis=1), what[np.arange(len(what)), is_choice.argmax(axis=1)], 0)
        state = state.copy()
        state["first"] = np.where(state["first"] > 0, state["first"], first)
        state["has_ended"] |= (kind == history.KINDS.index("end")).any(axis=1)
        last = 69 - action_mask[:, ::-1].argmax(axis=1)
        gives_up = state["has_ended"] & (state["first"] == actions.STOP)
        return np.where(gives_up, last, self.good.act(observation, action_mask, rng)), state


@pytest.mark.slow
def test_deceiving_a_rival_pays_only_where_later_games_count(tmp_path):
    rules, rival = Rules.dice_only(target_coins=5), "tests.train.test_own_recurrent:Flattered"
    config = Config(rules=rules, steps=400_000, series=4, minibatch=1024, threads=1, architecture="gru")
    alone = {"opponents": [rival], "opponent_share": 1, "eval_against": [], "out": tmp_path / "myopic"}
    myopic = match(train(config.updated(alone)).policy, rival, rules, 20_000, series=4)
    response = exploit(rival, config.updated({"out": tmp_path / "response"}), games=20_000)
    print(myopic, response, sep="\n")
    assert response.series == 4 and response.win_rate > myopic.win_rate + 0.04


def test_a_response_over_series_remembers_them_and_counts_every_game(tmp_path):
    found = exploit(
        "greedy", Rules(3, target_coins=3), Config(steps=1, games=16, out=tmp_path), 100, series=2, coalition=2
    )
    config = stored_config(tmp_path)
    assert (config.architecture, config.series, config.series_discount, found.games) == ("gru", 2, 1, 102)
    assert all(load(each).info.remembers_series for each in found.responses) and "in series of 2" in str(found)


class Broken(Mine):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def forward(self, observation, events, state):
        return self.change(*super().forward(observation, events, state), events)


class Unlike(Fused):
    def unroll(self, observation, events, state, batch_sizes):
        return super().unroll(observation.flip(0), events.flip(0), state, batch_sizes)


class Forgetful(Fused):
    def unroll(self, observation, events, state, batch_sizes):
        return super().unroll(observation, events, 0 * state, batch_sizes)


class WithState(Fused):
    def unroll(self, observation, events, state, batch_sizes):
        return super().unroll(observation, events, state, batch_sizes), state


class Gated(Mine):
    """Its fault shows only once its first weight has left 0."""

    def forward(self, observation, events, state):
        outputs, state = super().forward(observation, events, state)
        return outputs, state + self.start[0] * events.shape[1]


def changed(**attributes):
    network = Mine()
    for name, value in attributes.items():
        setattr(network, name, value)
    return network


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (Broken(lambda outputs, state, events: (outputs, state + events.shape[1])), "how far the events are padded"),
        (Broken(lambda outputs, state, events: (outputs, state + events.mean())), "depends on the other rows"),
        (Gated(), "how far the events are padded"),
        (Broken(lambda outputs, state, _: (outputs, state.cumsum(dim=0))), "depends on the other rows"),
        (Broken(lambda outputs, state, _: (outputs, state + torch.rand(9))), "other outputs for the same inputs"),
        (changed(initial_state=lambda count: torch.randn(count, 9)), "the same each time"),
        (changed(initial_state=lambda count: (torch.zeros(count, 9),) * 2), "not a tuple"),
        (changed(norm=nn.BatchNorm1d(8)), "use LayerNorm"),
        (Forgetful(), "from the given state"),
        (WithState(), "and no state"),
        (TorchPolicy(Mine(), Rules(3)), "this is a policy"),
        (Broken(lambda outputs, state, _: (*outputs, state)), r"must return \(\(logits, value_logits\), next_state\)"),
        (Broken(lambda outputs, state, _: (outputs, state[:, :3])), "a state like the one it got"),
        (Broken(lambda outputs, state, _: (outputs[:1], state)), "must return logits of shapes"),
        (Mine(100), "given the shapes"),
        (Unlike(), "unroll must give the outputs that its forward gives"),
    ],
)
def test_a_module_that_breaks_the_contract_is_refused_before_the_run_begins(tmp_path, network, words):
    with pytest.raises(ValueError, match=words):
        train(SERIES | {"out": tmp_path / "run"}, network)
    assert not (tmp_path / "run").exists()


def test_a_state_may_hold_infinities(tmp_path):
    network = Broken(lambda outputs, state, _: (outputs, state.index_fill(1, torch.tensor(8), -torch.inf)))
    assert train(SERIES | {"series_discount": 1, "steps": 1500, "out": tmp_path}, network).finished


def test_only_a_recurrent_module_can_remember_a_series():
    assert TorchPolicy(Mine(), Rules(3), remembers_series=True).info.remembers_series
    with pytest.raises(ValueError, match="needs a recurrent module"):
        TorchPolicy(nn.Linear(160, 70), Rules(), remembers_series=True)


@pytest.mark.slow
def test_the_commands_score_and_draw_the_seeds_of_a_network_of_ones_own(bonny, tmp_path):
    for seed in (0, 1):
        train(SERIES | {"rules": {"num_players": 3}, "steps": 1, "seed": seed, "out": tmp_path / f"s{seed}"}, made())
    flags = ["--network", f"{__name__}:Mine", "--track", "standard", "--games", 3]
    status, printed, _ = bonny("benchmark", "s0", "s1", *flags, "--json")
    played = [[task["missing"] is None for task in run] for run in json.loads(printed)["runs"]]
    assert status == 0 and played == [[False, True, False, False]] * 2
    assert "same weights" in bonny("benchmark", "s0", "./s0", *flags)[2]
    assert "--network" in bonny("benchmark", "s0", *flags[2:])[2]
    (tmp_path / "mine.json").write_text(printed)
    reports = [tmp_path / "mine.json", ROOT / "docs" / "baselines" / "ppo.json"]
    assert [len(draw_gaps(reports, **only).axes) for only in ({}, {"tracks": "standard"})] == [4, 1]
    assert "none of these reports" in bonny("gaps", "mine.json", "--track", "rules")[2]
