"""OpenSpiel's information-set MCTS against random moves, in a short game. Needs the [openspiel] extra."""

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import bonny_env.adapters.openspiel  # noqa: F401 (it registers the game)

game, rng = pyspiel.load_game("bonny(players=2,target_coins=6)"), np.random.RandomState(0)
searcher = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), uct_c=2.0, max_simulations=30, random_state=rng)
for _ in range(3):
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choice(outcomes, p=chances))
        else:
            state.apply_action(
                searcher.step(state) if state.current_player() == 0 else rng.choice(state.legal_actions())
            )
    print("returns:", state.returns())
