"""A replay for the browser's viewer, with its reviews."""

import dataclasses
import threading

from bonny_agents import review
from bonny_app.web.frames import Json, replay_frames
from bonny_env import Game
from bonny_env.engine import running_time
from bonny_env.replay import Replay
from bonny_env.support import checks

#: Reviews take turns, so that many cannot crowd out the games.
_REVIEWING = threading.Lock()
#: A review that nobody has asked after for this long is given up.
PATIENCE_SECONDS = 5


class Screening:
    def __init__(self, replay: Replay) -> None:
        self.replay = replay
        self._reviews: dict[int, Json] = {}
        self._asked: dict[int, float] = {}

    def frames(self, seat: int | None) -> Json:
        replay = self.replay
        return {"names": replay.names, "target": replay.rules.target_coins, "frames": replay_frames(replay, seat)}

    def position(self, move: int) -> Json:
        """After that move."""
        moves = self.replay.moves[: 1 + checks.whole_number("move", move, 0, len(self.replay.moves) - 1)]
        return without_luck(dataclasses.replace(self.replay, moves=moves).game())

    def review(self, seat: int) -> Json:
        """At once: how much is `done`, and in the end the `review` or an `error`. The first call starts it."""
        checks.whole_number("seat", seat, 0, self.replay.rules.num_players - 1)
        self._asked[seat] = running_time()
        begun: Json = {"done": 0.0, "review": None, "error": None}
        state = self._reviews.setdefault(seat, begun)
        if state is begun:
            threading.Thread(target=self._review, args=(seat, state), daemon=True).start()
        return dict(state)

    def _review(self, seat: int, state: Json) -> None:
        def report(done: float) -> None:
            state.update(done=done)
            if running_time() - self._asked[seat] > PATIENCE_SECONDS:
                raise TimeoutError

        try:
            with _REVIEWING:
                found = review(self.replay, seat, progress=report)
            state.update(done=1.0, review=found.to_dict())
        except TimeoutError:
            del self._reviews[seat]
        except Exception as error:  # or the page would wait for ever
            state.update(error=str(error))


def without_luck(game: Game) -> Json:
    """Its position. Whoever takes that up gets fresh luck."""
    return {key: value for key, value in game.to_dict().items() if key != "luck"}
