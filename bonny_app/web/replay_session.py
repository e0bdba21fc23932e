"""A replay for the browser's viewer, with its reviews.

Wherever a method takes a `seat`, its reply holds only what that seat saw. None stands for open hands.
"""

import dataclasses
import threading

from bonny_agents import review
from bonny_agents.arena.review.chance_curve import curve_of
from bonny_app.web.frames import habits_of, replay_frames
from bonny_env import Game, Replay
from bonny_env.compiler import running_time
from bonny_env.support import Json, checks

#: Reviews take turns, so that many cannot crowd out the games.
_REVIEWING = threading.Lock()
#: A review that nobody has asked after for this long is given up.
PATIENCE_SECONDS = 5


class ReplaySession:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        #: By the seat, and whether the hands are open.
        self._reviews: dict[tuple[int, bool], Json] = {}
        self._asked: dict[tuple[int, bool], float] = {}

    def frames(self, seat: int | None) -> Json:
        replay = self.replay
        game = {"names": replay.names, "habits": habits_of(replay.names), "target": replay.rules.target_coins}
        return game | {"frames": replay_frames(replay, seat)}

    def frames_with_chances(self, seat: int | None) -> Json:
        shown = self.frames(seat)
        for frame, chances in zip(shown["frames"], curve_of(self.replay, viewer=seat).chances.tolist(), strict=True):
            frame["chances"] = chances
        return shown

    def position(self, move: int, seat: int | None) -> Json:
        """After that move."""
        moves = self.replay.moves[: 1 + checks.whole_number("move", move, 0, len(self.replay.moves) - 1)]
        return position_for(dataclasses.replace(self.replay, moves=moves).game(), seat)

    def review(self, seat: int, open_hands: bool) -> Json:
        """At once: how much is `done`, and in the end the `review` or an `error`. The first call starts it."""
        key = checks.whole_number("seat", seat, 0, self.replay.rules.num_players - 1), open_hands
        self._asked[key] = running_time()
        begun: Json = {"done": 0.0, "review": None, "error": None}
        state = self._reviews.setdefault(key, begun)
        if state is begun:
            threading.Thread(target=self._review, args=(key, state), daemon=True).start()
        return dict(state)

    def _review(self, key: tuple[int, bool], state: Json) -> None:
        def report(done: float) -> None:
            state.update(done=done)
            if running_time() - self._asked[key] > PATIENCE_SECONDS:
                raise TimeoutError

        try:
            with _REVIEWING:
                found = review(self.replay, key[0], open_hands=key[1], progress=report)
            state.update(done=1.0, review=found.to_dict())
        except TimeoutError:
            del self._reviews[key]
        except Exception as error:  # or the page would wait for ever
            state.update(error=str(error))


def position_for(game: Game, seat: int | None) -> Json:
    """With the cards that the seat cannot see dealt anew. Whoever takes it up gets a fresh seed."""
    shown = game if seat is None else game.resample(seat, seed=0)
    return {key: value for key, value in shown.to_dict().items() if key != "luck"}
