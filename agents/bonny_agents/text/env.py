"""Whole games in TextArena's convention."""

from collections.abc import Callable

import numpy as np

from bonny_agents.policies.language.prompts import Question, Situation, checked_prompt, default_prompt, situation_of
from bonny_env import Game, Rules, history
from bonny_env.batch_rules import BatchRules
from bonny_env.env_settings import FixedSettings
from bonny_env.rules import as_rules
from bonny_env.seating import CALLER, Follower
from bonny_env.seating.opponents import OpponentPool, Opponents, RowGenerators
from bonny_env.support import Json, checks

GAME_OVER = "The game is over, so you have no move to make."


class TextEnv(FixedSettings):
    """Plays a game whose observations are `TextPolicy`'s prompts, and whose actions are a model's replies.

    A seat is asked only where it has a choice, and its prompt always calls it player_0. The winner gets 1, the other
    seats share -1, and a game that runs out of turns pays 0. A seat whose replies cannot be read forfeits: it gets -1,
    and the others share 1.

    Args:
        rules: By default they are `Rules()`.
        opponents: Without any, you play all seats. Otherwise one of these is drawn for each game, and fills all seats
            but yours.
        seat: Among opponents you have this seat, by default 0.
        retries: A seat is asked again so many times at one choice, before an unreadable reply forfeits.
        prompt: This function makes the prompt from a `Situation`.
        events: The situation has this many of the seat's last events. The rows of `text.decisions` have none.
    """

    def __init__(
        self,
        rules: Rules | None = None,
        opponents: Opponents | None = None,
        *,
        seat: int | None = None,
        retries: int = 1,
        prompt: Callable[[Situation], str] = default_prompt,
        events: int = 100,
    ) -> None:
        self.rules = as_rules(rules)
        self._pool = OpponentPool(opponents, BatchRules(self.rules, 1))
        if not self._pool.count and (seat is not None or opponents is not None):
            raise ValueError("to play one seat, name at least one policy as opponents")
        self._seat = checks.whole_number("seat", 0 if seat is None else seat, 0, self.rules.num_players - 1)
        self._retries = checks.whole_number("retries", retries, 0, 100)
        self._prompt = checked_prompt(prompt)
        self._events = checks.whole_number("events", events, 0, history.MAX_HISTORY)
        self._seeds: np.random.Generator | None = None
        self._game: Game | None = None
        self._is_made = True

    @property
    def game(self) -> Game:
        """This is a copy of the game, for a replay or a picture. It shows every hand."""
        return self._begun().clone()

    def reset(self, num_players: int | None = None, seed: int | None = None) -> None:
        """Begin the game that `Game(rules, seed)` is. Without a seed, the last one that was given leads to the next."""
        if num_players not in (None, self.rules.num_players):
            raise ValueError(
                f"num_players must be {self.rules.num_players}, not {checks.shown(num_players)}: "
                "for another table make an env with Rules(num_players), and give a seed as seed="
            )
        if seed is None and self._seeds is not None:
            seed = int(self._seeds.integers(2**63))
        seed = checks.seed_or_fresh(seed)
        self._seeds, self._rng = np.random.default_rng(seed).spawn(2)
        generators = RowGenerators()
        generators.seed_all(self._rng)
        lineup = self._pool.draw(np.zeros(1, np.int64), generators, self._seat)[0]
        self._rivals = [None if each == CALLER else Follower(self._pool.policies[each], self.rules) for each in lineup]
        self._game = Game(self.rules, seed, record=True)
        self._moves_made = [0] * self.rules.num_players
        self._offender: int | None = None
        self._has_said_done = False
        self._play_to_next_choice()

    def get_observation(self) -> tuple[int, str]:
        """Return the seat that must reply, and its prompt. A game that ends before any choice takes one reply."""
        if self._is_over():
            return self._seat, GAME_OVER
        question = self._question()
        return self._to_act(), question.prompt_after(self._unread[-1]) if self._unread else question.prompt

    def step(self, action: str | None) -> tuple[bool, Json]:
        """Take a reply, or None for one that was cut off. Return whether the game is over, and `invalid_move`."""
        if not isinstance(action, str | None):
            raise TypeError(f"a reply is text, such as 'Answer: 2', not {type(action).__name__}")
        game, is_invalid = self._begun(), False
        if self._has_said_done:
            raise ValueError("the game is over: call close for its rewards, and reset for the next")
        if not self._is_over():
            pick = self._question().read(action or "")
            is_invalid = pick is None
            if pick is not None:
                self._moves_made[self._to_act()] += 1
                game.step(game.legal_actions()[pick])
                self._play_to_next_choice()
            elif len(self._unread) < self._retries:
                self._unread.append(action or "")
            else:
                self._offender = self._to_act()
        self._has_said_done = self._is_over()
        return self._has_said_done, {"invalid_move": is_invalid}

    def close(self) -> tuple[dict[int, float] | None, dict[int, Json]]:
        """Return the rewards by seat, or None while the game goes on, and each seat's facts as TextArena has them."""
        game, seats = self._begun(), range(self.rules.num_players)
        info: dict[int, Json] = {
            seat: {"role": f"Player {seat}", "invalid_move": seat == self._offender, "turn_count": count}
            for seat, count in enumerate(self._moves_made)
        }
        for seat, rival in enumerate(self._rivals):
            info[seat]["policy"] = rival and str(rival.player.info.name)
        if not self._is_over():
            return None, info
        rewards = dict(enumerate(game.rewards))
        reason = "The game ran out of turns." if game.winner is None else f"Player {game.winner} has won."
        if self._offender is not None:
            rewards = {seat: -1.0 if seat == self._offender else 1 / (len(seats) - 1) for seat in seats}
            reason = f"Player {self._offender} gave no legal answer."
        return rewards, {seat: facts | {"reason": reason} for seat, facts in info.items()}

    def _play_to_next_choice(self) -> None:
        game = self._begun()
        self._unread: list[str] = []
        self._asked: Question | None = None
        while not game.is_over:
            if (rival := self._rivals[self._to_act()]) is not None:
                game.step(rival.choose(game, self._rng))
            elif len(legal := game.legal_actions()) == 1:
                game.step(legal[0])
            else:
                return

    def _question(self) -> Question:
        game, seat = self._begun(), self._to_act()
        if self._rivals[seat] is not None:
            raise ValueError("an opponent failed to move in this game: call reset")
        if self._asked is None:
            events = None
            if self._events:
                events = history.as_numbers(game.history(seat, since=-self._events), seat, self.rules, self._events)
            situation = situation_of(game.observe(seat), events, game.legal_actions(), self.rules)
            self._asked = Question.about(situation, self._prompt)
        return self._asked

    def _to_act(self) -> int:
        return self._begun().to_act or 0

    def _is_over(self) -> bool:
        return self._begun().is_over or self._offender is not None

    def _begun(self) -> Game:
        if self._game is None:
            raise ValueError("no game has begun: call reset")
        return self._game
