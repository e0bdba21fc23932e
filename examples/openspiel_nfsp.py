"""OpenSpiel's own NFSP on the information-state tensor of a short game, rated in Bonny's arena.

python examples/openspiel_nfsp.py [--episodes 6000] [--games 1000]
"""

import argparse

import pyspiel
import torch
from open_spiel.python import rl_agent_policy, rl_environment
from open_spiel.python.pytorch import nfsp  # it needs dm-tree, which OpenSpiel does not install

import bonny_agents
from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters.openspiel import OpenSpielPolicy

parser = argparse.ArgumentParser(description="Train OpenSpiel's NFSP.")
parser.add_argument("--episodes", type=int, default=6000)
parser.add_argument("--games", type=int, default=1000, help="against random, at the end")
given = parser.parse_args()
episodes = given.episodes

torch.set_num_threads(1)
game = pyspiel.load_game("bonny(target_coins=5,window=4)")
env = rl_environment.Environment(game, seed=0)
settings = {"optimizer_str": "adam", "rl_learning_rate": 0.001, "sl_learning_rate": 0.002, "learn_every": 8}
settings |= {"epsilon_start": 0.3, "epsilon_end": 0.05, "epsilon_decay_duration": episodes}
settings |= {"update_target_network_every": 200, "min_buffer_size_to_learn": 256, "replay_buffer_capacity": 50_000}
size = game.information_state_tensor_size()
agents = [nfsp.NFSP(player, size, NUM_ACTIONS, [64], 4000, 0.5, **settings) for player in range(2)]

for _ in range(episodes):
    step = env.reset()
    while not step.last():
        step = env.step([agents[step.current_player()].step(step).action])
    for agent in agents:
        agent.step(step)

with agents[0].temp_mode_as(nfsp.MODE.AVERAGE_POLICY), agents[1].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
    average = rl_agent_policy.JointRLAgentPolicy(game, dict(enumerate(agents)), use_observation=False)
    print(bonny_agents.match(OpenSpielPolicy(game, average, "NFSP"), "random", games=given.games))
