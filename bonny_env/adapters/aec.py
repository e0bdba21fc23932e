"""The PettingZoo AEC env. It makes its own checks, since the stock wrappers cost more than the game."""

import os
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv

from bonny_env.actions import NUM_ACTIONS
from bonny_env.adapters import options as shared
from bonny_env.components import seat_name
from bonny_env.engine import layout
from bonny_env.errors import IllegalActionError
from bonny_env.game import Game
from bonny_env.rules import MAX_TURNS, Rules, as_rules
from bonny_env.support import checks

Observation = dict[str, NDArray[Any]]


class BonnyAECEnv(AECEnv):  # type: ignore[misc]
    """Agents `player_0` and so on take turns. An observation is `{"observation", "action_mask"}`.

    Args:
        rules: a `Rules`. Its fields can be given as keywords too.
        render_mode: "human" prints the table, "ansi" returns it as text and "rgb_array" as a picture.
            Each shows only what the selected agent sees.
        skip_forced: as in `BatchEnv`.
        illegal_action: "raise"; "forfeit", which ends the game with -1 for the offender and 0 for
            the rest; or "default", which plays the lowest legal id.
        record: True keeps each game's history, and a folder also gets a replay of each finished game.
        max_cycles: PettingZoo's name for a limit on rounds. It sets `max_turns`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "bonny_v0",
        "render_modes": shared.RENDER_MODES,
        "render_fps": shared.RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: Rules | None = None,
        *,
        render_mode: str | None = None,
        skip_forced: bool = False,
        illegal_action: str = "raise",
        record: bool | str | os.PathLike[str] | None = False,
        max_cycles: int | None = None,
        **fields: Any,
    ) -> None:
        self.rules = as_rules(rules, **fields)
        seats = self.rules.num_players
        if max_cycles is not None:
            turns = checks.whole_number("max_cycles", max_cycles, 1, 2**63) * seats
            self.rules = self.rules.replace(max_turns=min(turns, MAX_TURNS))
        self.render_mode = shared.render_mode(render_mode)
        self._skip_forced = checks.flag("skip_forced", skip_forced)
        self._on_illegal = shared.on_illegal(illegal_action)
        self._recording, self._replays = bool(record), record if record and record is not True else None
        self._names = tuple(map(seat_name, range(seats)))
        self._seats = {name: seat for seat, name in enumerate(self._names)}
        self.possible_agents = list(self._names)
        self.agents: list[str] = []
        self.action_spaces = {name: spaces.Discrete(NUM_ACTIONS) for name in self._names}
        self.observation_spaces = {name: _observation_space() for name in self._names}
        self.state_space = spaces.Box(0, 1, (layout.STATE_SIZE,), np.float32)
        self._seeds = np.random.default_rng()
        self._game: Game | None = None
        self._in_play = False

    @property
    def game(self) -> Game:
        """The game behind the env, with every hand open."""
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start the game that `Game(rules, seed)` is, or from `options["position"]`."""
        seeds = self._seeds if seed is None else np.random.default_rng(checks.seed_or_fresh(seed))
        position = (options or {}).get("position")
        has_own_luck = shared.has_luck(position)
        if seed is None and not has_own_luck:
            seed = int(seeds.integers(2**63))
        if position is None:
            game = Game(self.rules, seed, record=self._recording)
        else:
            game = shared.game_at(position, self.rules, seed, self._recording)
        if game.to_act is None:
            raise ValueError("phase: a game cannot start from a position that is over")
        self._game, self._seeds, self._in_play = game, seeds, True
        self._forfeit: int | None = None
        self.agents = list(self._names)
        self.rewards = dict.fromkeys(self._names, 0.0)
        self._cumulative_rewards = dict.fromkeys(self._names, 0.0)
        self.terminations = dict.fromkeys(self._names, False)
        self.truncations = dict.fromkeys(self._names, False)
        self.infos: dict[str, dict[str, Any]] = {name: {} for name in self._names}
        self.agent_selection = self._names[game.to_act]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        """Any agent's view. Its mask is zero unless it is to act."""
        game, seat = self._game or self.game, self._seats.get(agent)
        if seat is None:
            raise ValueError(f"no agent {checks.shown(agent)}: they are {', '.join(self._names)}")
        status = game._status
        mask = status.mask.copy() if seat == status.to_act and self._in_play else np.zeros(NUM_ACTIONS, np.int8)
        return {"observation": game.observe(seat), "action_mask": mask}

    def step(self, action: Any) -> None:
        game = self._game or self.game
        if not self._in_play:
            return self._retire(action)
        try:
            game.step(action)
        except IllegalActionError:
            if self._on_illegal == "raise":
                raise
            if self._on_illegal == "forfeit":
                self._forfeit = self._seats[self.agent_selection]
                return self._finish([-float(name == self.agent_selection) for name in self._names], truncated=False)
            game.step(game.legal_actions()[0])
        while self._skip_forced and len(game._status.legal) == 1:
            game.step(game._status.legal[0])
        seat = game._status.to_act
        if seat is None:
            return self._finish(game.rewards, truncated=game.winner is None)
        self.agent_selection = self._names[seat]
        if self.render_mode == "human":
            self.render()
        return None

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self.game  # noqa: B018 (it raises before the first reset)
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> NDArray[np.float32]:
        """The observation of the seat to act, followed by its seat number, all hands and the deck."""
        return self.game.state()

    def render(self) -> Any:
        return shared.render(self.game, self._seats[self.agent_selection], self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _finish(self, rewards: list[float], truncated: bool) -> None:
        self._in_play = False
        self.rewards = dict(zip(self._names, rewards, strict=True))
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self._names, not truncated)
        self.truncations = dict.fromkeys(self._names, truncated)
        if self._replays is not None:
            from bonny_env.replay import Replay, free_path

            Replay.of(self.game, forfeit=self._forfeit).save(free_path(self._replays))
        if self.render_mode == "human":
            self.render()

    def _retire(self, action: Any) -> None:
        if not self.agents:
            raise IllegalActionError("the game is over and every agent has left: call reset()")
        if action is not None:
            raise IllegalActionError("the game is over: the only action of a finished agent is None")
        self._was_dead_step(None)


def _observation_space() -> spaces.Dict:
    return spaces.Dict(
        observation=spaces.Box(0, 1, (layout.SIZE,), np.float32),
        action_mask=spaces.Box(0, 1, (NUM_ACTIONS,), np.int8),
    )
