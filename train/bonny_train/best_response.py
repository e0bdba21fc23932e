"""How much a policy can be beaten by."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bonny_agents import exact, load, match
from bonny_agents.arena.contests import MAX_GAMES, rules_for
from bonny_agents.arena.results import invalid_notes, versions
from bonny_env import MemoryPolicy, Rules
from bonny_env.policy import PolicyLike, name_of
from bonny_env.support import checks
from bonny_env.support.extras import needs_extra
from bonny_train.run.config import Config

if TYPE_CHECKING:
    from bonny_train.run.monitor import Callback


@dataclass(frozen=True)
class Exploitation:
    """What a best response, alone against copies of the policy, wins above its fair share of 1/n."""

    policy: str
    rules: Rules
    gain: float
    #: 95%, from games that the response did not train on. It has no width if the gain is exact.
    gain_interval: tuple[float, float]
    #: If False, the gain is a lower bound: a better response may exist.
    is_exact: bool
    games: int = 0
    seed: int | None = None
    #: The response's policy file.
    response: Path | None = None
    #: The decisions that it learned from.
    steps: int = 0
    #: False if the callback cut its training short.
    finished: bool = True
    #: Of `games`, those that ran out of turns. The fair share is 1/n of the others.
    truncated: int = 0
    #: If the policy is a `TextPolicy`, the share of its choices in `games` at which the default move was played.
    invalid_rate: float | None = None

    @property
    def fair_share(self) -> float:
        return (1 - self.truncated / max(self.games, 1)) / self.rules.num_players

    @property
    def win_rate(self) -> float:
        return self.fair_share + self.gain

    @property
    def interval(self) -> tuple[float, float]:
        """That of `win_rate`, as in a match."""
        return self.fair_share + self.gain_interval[0], self.fair_share + self.gain_interval[1]

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        intervals = {"gain_interval": list(self.gain_interval), "interval": list(self.interval)}
        plain = {"response": self.response and os.fspath(self.response), "rules": self.rules.to_dict(), **intervals}
        return {"format": 1, **vars(self), "win_rate": self.win_rate, **plain, "versions": versions()}

    def __str__(self) -> str:
        if self.is_exact:
            points = f"{100 * self.gain:.4f} points"
            return f"The best response to {self.policy} wins {self.win_rate:.4%}: it gains exactly {points}."
        low, high = (100 * end for end in self.gain_interval)
        notes = [f"{self.truncated:,} of the games ran out of turns."] * bool(self.truncated)
        notes += invalid_notes({} if self.invalid_rate is None else {self.policy: self.invalid_rate})
        early = "" if self.finished else ", and stopped early,"
        return (
            f"A response trained against {self.policy} for {self.steps:,} steps"
            f"{early} wins {self.win_rate:.1%} of {self.games:,} fresh games: "
            f"it gains {100 * self.gain:+.1f} points ({low:+.1f} to {high:+.1f}) over its fair share.\n"
            + "".join(f"{note}\n" for note in notes)
            + f"This is a lower bound: a better response may exist. It is saved as {self.response}."
        )


def exploit(
    policy: PolicyLike,
    rules: Rules | None = None,
    config: Config | None = None,
    games: int = 100_000,
    callback: "Callback | None" = None,
) -> Exploitation:
    """Train a response to a frozen policy, and judge it on `games` fresh games.

    `config` says how, and for how long; its rules serve where `rules` is None. In the two-player
    dice-only game nothing is trained, and the figure is exact, unless the policy has memory.
    Ctrl-C saves the response and passes on.
    """
    rules = rules_for([policy], rules or (config.rules if config and config.rules != Rules() else None))
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    if config is not None and config.vary:
        raise ValueError("vary: a best response is trained and judged under one set of rules")
    target = load(policy, rules)
    if exact.is_solvable(rules) and not isinstance(target, MemoryPolicy):
        gain = exact.exploitability(target, rules)
        return Exploitation(name_of(target), rules, gain, (gain, gain), is_exact=True)

    if config is not None and (config.algo != "ppo" or (config.is_on_ray and target is policy)):
        raise ValueError("a response is trained by algo = 'ppo', and workers need the policy's name or path")
    is_named = isinstance(policy, str | os.PathLike)
    name = str(policy) if is_named else name_of(target)
    config = dataclasses.replace(
        config or Config(),
        rules=rules,
        opponents=(name,),
        opponent_share=1.0,
        final_opponent_share=None,
        eval_against=(),
        final_games=0,
    )
    with needs_extra("train"):  # which the exact figure does without
        from bonny_train.run.opponent_files import OpponentFiles
        from bonny_train.training import train_against
    run = train_against(config, OpponentFiles([target], {}, is_named), None, callback)
    if run.interrupted:
        raise KeyboardInterrupt(f"the response is saved as {run.policy_path}, and has not been judged")
    result = match(run.policy, target, rules, games, config.seed)
    fair, (low, high) = (1 - result.truncated / result.games) / rules.num_players, result.interval
    return Exploitation(
        name_of(target),
        rules,
        result.win_rate - fair,
        (low - fair, high - fair),
        is_exact=False,
        games=result.games,
        seed=config.seed,
        response=run.policy_path,
        steps=run.steps,
        finished=run.finished,
        truncated=result.truncated,
        invalid_rate=result.standings[1].invalid_rate,
    )
