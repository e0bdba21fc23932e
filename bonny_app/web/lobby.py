"""The games that a server holds."""

import contextlib
import functools
import itertools
import secrets
import threading
import warnings
from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from fastapi import HTTPException

from bonny_agents import exact, load
from bonny_agents.analysis import default_adviser
from bonny_agents.storage.shipped import DRAWN, is_champions_game, unambiguous
from bonny_app.human_session import PERSON, HumanSession
from bonny_app.web.frames import habits_of, live_frame
from bonny_app.web.replay_session import ReplaySession, position_for
from bonny_env import Rules
from bonny_env.components import MAX_PLAYERS
from bonny_env.errors import RulesMismatchWarning
from bonny_env.policy import refuse_other_rules
from bonny_env.support import Json, checks, side_output

#: Beyond this, the game that has waited longest is dropped.
MAX_GAMES = 100
_BOTS = {
    "search": "Strong. It tries its moves in imagined games.",
    "heuristic": "A fair match. It knows the odds of the dice, and bombs whoever is richest.",
    "greedy": "Easy. It never rerolls.",
    "random": "Easiest. It plays any legal move.",
}
#: The shipped networks, strongest first, under the printed rules and under others.
_NETWORKS = {
    "champion": "Strongest. A network that was trained for these rules.",
    "generalist": "Nearly as strong. A network that has learned many other rules as well.",
}
_NETWORKS_ELSEWHERE = {
    "generalist": "Strongest. A network that has learned many rules.",
    "champion": "A network that has learned only the printed rules, and may be weak under these.",
}
_OPTIMAL = {"optimal": "Perfect. Without cards, the game for two is solved."}
_WITH_MEMORY = {
    "adaptive": "A network that watches whom each rival bombs, and adapts.",
    "a stranger": "The champion with a secret habit, which is revealed after the game. Best with three or more seats.",
}
#: What the page calls otherwise than `load` does.
_FULL_NAMES = {"a stranger": DRAWN[-1]}


class Lobby:
    """Opens only the shipped policies and those in `named`. With a seed, the n-th game has that seed plus n."""

    def __init__(
        self, rules: Rules, named: Sequence[str] = (), seed: int | None = None, record: Path | None = None
    ) -> None:
        self.rules = rules
        networks = _NETWORKS if is_champions_game(rules) else _NETWORKS_ELSEWHERE
        own = dict.fromkeys(named, "Your own. Rate it with bonny arena.")
        self.strengths = own | networks | _BOTS | _OPTIMAL | _WITH_MEMORY
        self._seeds = itertools.repeat(None) if seed is None else itertools.count(checks.seed_or_fresh(seed))
        self._record = record
        self._policy = functools.cache(
            lambda name, rules: load(name if name in own else unambiguous(_FULL_NAMES.get(name) or name), rules)
        )
        self._games: OrderedDict[str, HumanSession] = OrderedDict()
        self._replay_sessions: WeakKeyDictionary[HumanSession, ReplaySession] = WeakKeyDictionary()
        self._lock = threading.Lock()
        if record is not None:
            record.mkdir(parents=True, exist_ok=True)
        for name in named:  # a mistake shows now, in the terminal
            self._policy(name, rules)
        #: By the number of seats, for those that the rules allow: the opponents that can play there.
        self.tables = {
            size: [
                name for name in self.strengths if self._can_play(name, rules.replace(num_players=size), name in own)
            ]
            for size in range(max(2, 1 + (rules.first_player or 0)), MAX_PLAYERS + 1)
        }
        self.offered = [name for name in self.strengths if any(name in names for names in self.tables.values())]
        warm_up = HumanSession(rules, [default_adviser(rules)] * (rules.num_players - 1))
        list(warm_up.play(None))  # so that no click waits for the compiler
        live_frame(warm_up, [])

    def start(self, opponents: list[str]) -> Json:
        if not set(opponents) <= set(self.offered):
            raise ValueError(f"the opponents on offer are {', '.join(self.offered)}")
        with self._lock:
            rules = self.rules.replace(num_players=len(opponents) + 1)
            session = HumanSession(rules, [self._policy(name, rules) for name in opponents], next(self._seeds))
            key = secrets.token_urlsafe(12)
            self._games[key] = session
            if len(self._games) > MAX_GAMES:
                self._save_if_left(self._games.popitem(last=False)[1])
            now = self._now(key)
            return now | {"frames": now["frames"] + self._advance(session, None)}

    def look(self, key: str) -> Json:
        with self._lock:
            return self._now(key)

    def move(self, key: str, number: int, action: int) -> Json:
        """`number` is that of the frame that was clicked on."""
        with self._lock:
            session = self._session(key)
            if number != session.moves or session.game.to_act != PERSON:
                raise HTTPException(409, "the game has moved on since that click")
            return {"frames": self._advance(session, action)}

    def position(self, key: str) -> Json:
        """With the cards that the person cannot see dealt anew."""
        with self._lock:
            return position_for(self._session(key).game, PERSON)

    def replay_session(self, key: str) -> ReplaySession:
        with self._lock:
            session = self._session(key)
            if not session.game.is_over:
                raise HTTPException(409, "a replay shows every hand, so it waits for the end of the game")
            if session not in self._replay_sessions:
                self._replay_sessions[session] = ReplaySession(session.replay())
            return self._replay_sessions[session]

    def close(self) -> None:
        """Games that were left are recorded too, or leaving would hide a loss from `bonny rate`."""
        for session in list(self._games.values()):
            self._save_if_left(session)

    def _can_play(self, name: str, rules: Rules, is_own: bool) -> bool:
        if not is_own:
            return name not in _OPTIMAL or exact.is_solvable(rules)
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore", category=RulesMismatchWarning):
            refuse_other_rules(self._policy(name, rules), rules)
            return True
        return False

    def _save_if_left(self, session: HumanSession) -> None:
        if not session.game.is_over:
            self._save(session)

    def _save(self, session: HumanSession) -> None:
        if self._record is not None:
            with side_output("the game's replay"):
                session.replay().save_in(self._record)

    def _now(self, key: str) -> Json:
        session = self._session(key)
        rules = session.game.rules
        frame = live_frame(session, list(session.log))
        shown = {full: name for name, full in _FULL_NAMES.items()}
        names = [shown.get(name, name) for name in session.names]
        game = {"id": key, "names": names, "habits": habits_of(session.names), "target": rules.target_coins}
        return game | {"frames": [frame]}

    def _advance(self, session: HumanSession, action: int | None) -> list[Json]:
        frames = [live_frame(session, lines) for lines in session.play(action)]
        if session.game.is_over:
            self._save(session)
        return frames

    def _session(self, key: str) -> HumanSession:
        if key not in self._games:
            raise HTTPException(404, "this server no longer has that game")
        self._games.move_to_end(key)
        return self._games[key]
