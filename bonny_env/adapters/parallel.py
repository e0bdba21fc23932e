"""The PettingZoo parallel env, for trainers that want every agent to act at every step."""

from typing import Any, ClassVar

from gymnasium import spaces
from pettingzoo import ParallelEnv

from bonny_env.actions import PASS
from bonny_env.adapters.aec import BonnyAECEnv, Observation, checked_cycles
from bonny_env.adapters.options import RenderingEnv
from bonny_env.errors import IllegalActionError
from bonny_env.game import Game
from bonny_env.rules import Rules
from bonny_env.support import Floats, Json

Infos = dict[str, dict[str, Any]]


class BonnyParallelEnv(RenderingEnv, ParallelEnv):  # type: ignore[misc]
    """This is PettingZoo's parallel env, which takes the arguments of the AEC env.

    A waiting seat's one legal action is `PASS`, and what it sends is ignored. Here `max_cycles` counts the env's steps.
    It can be assigned, and then holds from the next `reset`.
    """

    metadata = BonnyAECEnv.metadata
    _assignable: ClassVar = {**RenderingEnv._assignable, "max_cycles": checked_cycles}

    def __init__(self, rules: Rules | None = None, **options: Any) -> None:
        self._turns = BonnyAECEnv(rules, **options)
        self.max_cycles = options.get("max_cycles")
        self.observation_spaces, self.action_spaces = self._turns.observation_spaces, self._turns.action_spaces
        self.state_space = self._turns.state_space
        self.possible_agents = list(self._turns.possible_agents)
        self.agents: list[str] = []
        self._is_made = True

    @property
    def rules(self) -> Rules:
        """These are the game's `Rules`."""
        return self._turns.rules

    @property
    def render_mode(self) -> str | None:
        return self._turns.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._turns.render_mode = mode

    @property
    def game(self) -> Game:
        """This is the `Game` behind the env, with every hand open."""
        return self._turns.game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Json | None = None) -> tuple[dict[str, Observation], Infos]:
        self._start_in(options)  # which refuses a setting before anything has changed
        self._turns._limit_cycles(self.max_cycles)
        self._turns.reset(seed, options)
        self.agents, self._cycles = list(self._turns.agents), 0
        return self._observations(), {agent: {} for agent in self.agents}

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        turns = self._turns
        if not self.agents:
            raise IllegalActionError("no game is in play: call reset()")
        if turns.agent_selection not in actions:
            raise IllegalActionError(f"{turns.agent_selection} is to act, and has no action")
        turns.step(actions[turns.agent_selection])
        self._cycles += 1
        if any(turns.terminations.values()) or any(turns.truncations.values()):
            self.agents = []
        elif self._cycles == turns._max_cycles:
            turns.truncate()
            self.agents = []
        infos: Infos = {agent: {} for agent in turns.agents}
        return self._observations(), dict(turns.rewards), dict(turns.terminations), dict(turns.truncations), infos

    def state(self) -> Floats:
        """Return 242 floats: the observation of the seat to act, its seat number, all hands and the deck."""
        return self._turns.state()

    def render(self) -> Any:
        return self._turns.render()

    def _observations(self) -> dict[str, Observation]:
        observations = {agent: self._turns.observe(agent) for agent in self._turns.agents}
        for each in observations.values():
            each["action_mask"][PASS] |= not each["action_mask"].any()
        return observations
