"""The PettingZoo AEC env. It makes its own checks, since the stock wrappers cost more than the game."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from bonny_env import history as histories
from bonny_env.actions import NUM_ACTIONS, PASS
from bonny_env.adapters import options as shared
from bonny_env.batch import history_length
from bonny_env.components import seat_name
from bonny_env.encoding.layout import STATE_SIZE
from bonny_env.errors import IllegalActionError
from bonny_env.formats import position as positions
from bonny_env.game import Game
from bonny_env.replay import Replay
from bonny_env.rules import Rules, as_rules
from bonny_env.support import Array, Floats, Json, PathLike, checks, files

Observation = dict[str, Array]
#: NumPy makes a view sooner from a dtype than from a scalar type.
_MASK_DTYPE = np.dtype(np.int8)


def checked_cycles(name: str, value: object) -> int | None:
    return None if value is None else checks.whole_number(name, value, 1, 2**63)


class BonnyAECEnv(shared.RenderingEnv, AECEnv):  # type: ignore[misc]
    """This is PettingZoo's AEC env, in which the agents `player_0` and so on take turns.

    An observation is a dict with "observation" and "action_mask". If you copy an env that never had a seed, the copies
    finish the present game alike, and then deal different games.

    Args:
        rules: These are the `Rules`. Their fields can be given as keywords too.
        render_mode: "human" prints the table, "ansi" returns it as text and "rgb_array" as a picture. Each shows only
            what the selected agent sees.
        skip_forced: This is as in `BatchEnv`.
        illegal_action: With "raise", an illegal action is an error. "forfeit" ends the game, with -1 for the offender
            and 0 for the rest. "default" plays the lowest legal id. Checkers that ignore masks need one of the last
            two.
        record: True keeps each game's history. A folder also gets a replay of each finished game.
        max_cycles: The game is truncated when every agent has had this many steps. Once the agent to act has had its
            own, the others get the rest of theirs with only `PASS` legal. `max_turns` holds too.
        history: If above 0, an observation also has "history", which is this many of the last events as flags.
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
        record: bool | PathLike | None = False,
        max_cycles: int | None = None,
        history: int = 0,
        **fields: Any,
    ) -> None:
        self._given_rules = as_rules(rules, **fields)
        self._limit_cycles(checked_cycles("max_cycles", max_cycles))
        seats = self.rules.num_players
        self._history = history_length(history, 1)
        self.render_mode = render_mode
        self._skip_forced = checks.flag("skip_forced", skip_forced)
        self._on_illegal = checks.one_of("illegal_action", illegal_action, ("raise", "forfeit", "default"))
        self._recording = bool(record or history)
        self._replays = record if record and record is not True else None
        self._names = tuple(map(seat_name, range(seats)))
        self._seats = {name: seat for seat, name in enumerate(self._names)}
        self.possible_agents = list(self._names)
        self.agents: list[str] = []
        self.action_spaces = {name: shared.action_space() for name in self._names}
        self.observation_spaces = {name: _observation_space(self._history) for name in self._names}
        self.state_space = spaces.Box(0, 1, (STATE_SIZE,), np.float32)
        self._seeds: np.random.Generator | None = None  # until there is a seed, so that copies deal other games
        self._game: Game | None = None
        self._is_made = True

    @property
    def rules(self) -> Rules:
        """These are the `Rules`, with the limit of turns that follows from `max_cycles`."""
        return self._rules

    @property
    def game(self) -> Game:
        """This is the `Game` behind the env, with every hand open."""
        if self._game is None:
            raise RuntimeError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Json | None = None) -> None:
        """Start the game that `Game(rules, seed)` is, or from `options["position"]`."""
        position = self._start_in(options)
        seeds = self._seeds if seed is None else np.random.default_rng(checks.seed_or_fresh(seed))
        has_own_seed = positions.has_seed(position)
        if seed is None and not has_own_seed:
            seed = int((seeds or np.random.default_rng()).integers(2**63))
        if position is None:
            game = Game(self.rules, seed, record=self._recording)
        else:
            game = Game.from_positions(positions.read_start(position, self.rules, seed), record=self._recording)
        assert game.to_act is not None
        self._game, self._seeds = game, seeds
        self._steps = dict.fromkeys(self._names, 0)
        #: Whether the game stands still, because the agent to act has had all its steps.
        self._is_running_out = False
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
        """Return any agent's observation. Its mask is all zero unless it is to act."""
        game, seat = self._game or self.game, self._seats.get(agent)
        if seat is None:
            raise ValueError(f"no agent {checks.shown(agent)}: they are {', '.join(self._names)}")
        if seat == game.to_act and not self._is_running_out and not self._is_done(agent):
            mask = game.action_mask().view(_MASK_DTYPE)
        else:
            mask = np.zeros(NUM_ACTIONS, np.int8)
            if self._is_running_out and agent == self.agent_selection and not self._is_done(agent):
                mask[PASS] = 1
        seen: Observation = {"observation": game.observe(seat), "action_mask": mask}
        if self._history:
            events = histories.as_numbers(game.history(seat, since=-self._history), seat, self.rules, self._history)
            seen["history"] = histories.encode(events, self.rules)
        return seen

    def step(self, action: Any) -> None:
        game = self._game or self.game
        mover = self.agent_selection
        if self._is_done(mover):
            return self._step_finished_agent(action)
        if self._is_running_out:
            return self._count_step(mover)
        try:
            game.step(action)
        except IllegalActionError:
            if self._on_illegal == "raise":
                raise
            if self._on_illegal == "forfeit":
                self._forfeit = self._seats[mover]
                return self._finish([-float(name == mover) for name in self._names], truncated=False)
            game.step(game.legal_actions()[0])
        while self._skip_forced and len(legal := game.legal_actions()) == 1:
            game.step(legal[0])
        seat = game.to_act
        if seat is None:
            return self._finish(game.rewards, truncated=game.winner is None)
        object.__setattr__(self, "agent_selection", self._names[seat])  # the check for settings would cost a tenth
        if self.render_mode == "human":
            self.render()
        return None if self._max_cycles is None else self._count_step(mover)

    def truncate(self) -> None:
        """Internal: cut the game off where it stands."""
        self._finish([0.0] * len(self._names), truncated=True)

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        self.game  # noqa: B018 (it raises before the first reset)
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def state(self) -> Floats:
        """Return 242 floats: the observation of the seat to act, its seat number, all hands and the deck."""
        return self.game.state()

    def render(self) -> Any:
        return shared.render(self.game, self._seats[self.agent_selection], self.render_mode)

    def close(self) -> None:
        """There is nothing to release."""

    def _is_done(self, agent: str) -> bool:
        """By the flags, which wrappers set too."""
        return self.terminations.get(agent, True) or self.truncations[agent]

    def _limit_cycles(self, max_cycles: int | None) -> None:
        self._max_cycles, self._rules = max_cycles, (rules := self._given_rules)
        if max_cycles is not None:
            self._rules = rules.replace(max_turns=min(max_cycles * rules.num_players, rules.max_turns))

    def _count_step(self, mover: str) -> None:
        self._steps[mover] += 1
        if self._steps[self.agent_selection] == self._max_cycles:
            self._is_running_out = True
            behind = [agent for agent, steps in self._steps.items() if steps != self._max_cycles]
            if behind:
                self.agent_selection = behind[0]
            else:
                self.truncate()

    def _finish(self, rewards: list[float], truncated: bool) -> None:
        self.rewards = dict(zip(self._names, rewards, strict=True))
        self._cumulative_rewards = dict(self.rewards)
        self.terminations = dict.fromkeys(self._names, not truncated)
        self.truncations = dict.fromkeys(self._names, truncated)
        if self._replays is not None:
            with files.side_output("the game's replay"):
                Replay.of(self.game, forfeit=self._forfeit, truncated=truncated).save_in(self._replays)
        if self.render_mode == "human":
            self.render()

    def _step_finished_agent(self, action: object) -> None:
        if not self.agents:
            raise IllegalActionError("the game is over and every agent has left: call reset()")
        if action is not None:
            raise IllegalActionError("the game is over: the only action of a finished agent is None")
        self._was_dead_step(None)


def _observation_space(history: int) -> spaces.Dict:
    parts: dict[str, Any] = {
        "observation": shared.view_space(),
        "action_mask": spaces.Box(0, 1, (NUM_ACTIONS,), np.int8),
    }
    if history:
        parts["history"] = shared.history_space(history)
    return spaces.Dict(**parts)
