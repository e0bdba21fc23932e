"""Stable-Baselines3: MaskablePPO against `random`, on the native VecEnv. Needs the [sb3] extra."""

import torch
from sb3_contrib import MaskablePPO
from scoreboard import Scoreboard

from bonny_env.adapters.sb3 import BonnyVecEnv, SB3Policy

torch.set_num_threads(1)
env = BonnyVecEnv(512, opponents="random", seed=0)
model = MaskablePPO(
    "MlpPolicy",
    env,
    n_steps=32,
    batch_size=1024,
    n_epochs=2,
    learning_rate=2e-3,
    gamma=1.0,
    gae_lambda=0.8,
    ent_coef=0.01,
    seed=0,
)

board = Scoreboard(SB3Policy(model), minutes=3)
while True:
    model.learn(512 * 32, reset_num_timesteps=False)
    if board.is_done():
        break
