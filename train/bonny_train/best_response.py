"""How much a policy can be beaten by."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bonny_agents import Mixture, exact, load, three_players
from bonny_agents.arena.conditions import Played
from bonny_agents.arena.contests import MAX_GAMES, coalition_match
from bonny_agents.arena.lineups import rivals_in, rules_for, rules_for_chairs
from bonny_agents.dice_turns import NoExactFigureError
from bonny_env import MemoryPolicy, Rules
from bonny_env.components import MAX_PLAYERS
from bonny_env.policy import AnyPolicy, PolicyLike, Population, info_of, name_of
from bonny_env.support import Json, checks, needs_extra
from bonny_train.run.settings.config import KEYS, Config
from bonny_train.run.settings.config_values import names_in

if TYPE_CHECKING:
    from bonny_train.algorithms.ppo.loss import Loss
    from bonny_train.run.monitor import Callback

_SET_BY_EXPLOIT: dict[str, Any] = {
    "opponents": (),
    "opponent_share": 1.0,
    "final_opponent_share": None,
    "eval_against": (),
    "final_games": 0,
}


@dataclass(frozen=True)
class Exploitation(Played):
    """`exploit` returns this, to say what a best response wins against copies of the policy.

    Its `games` are fresh ones that judged the response.
    """

    #: This names the policy.
    policy: str
    #: The response wins this much above its fair share.
    gain: float
    #: This is the gain's 95% interval. It has no width if the gain is exact.
    gain_interval: tuple[float, float]
    #: If false, the gain is a lower bound, since a better response may exist.
    is_exact: bool
    #: This is the response's policy file.
    response: Path | None = None
    #: It learned from so many decisions.
    steps: int = 0
    #: This is false if the callback cut its training short.
    finished: bool = True
    #: The response plays so many seats in a row, and their wins count as its own.
    coalition: int = 1
    #: Each of those seats has a policy file, in order of play. The first is `response`.
    responses: tuple[Path, ...] = ()

    @property
    def invalid_rate(self) -> float | None:
        """If the policy is a language model, this share of its choices got the default move."""
        return max(self.invalid_rates.values(), default=None)

    @property
    def fair_share(self) -> float:
        """This is 1/n for each of the response's seats, of the games that were not truncated."""
        return _fair_share(self.coalition, self.rules, self.truncated / max(self.games, 1))

    @property
    def win_rate(self) -> float:
        """The response won this share of the games."""
        return self.fair_share + self.gain

    @property
    def policy_win_rate(self) -> float:
        """Each seat that the policy plays won this share."""
        won = self.fair_share * self.rules.num_players / self.coalition
        return max(won - self.win_rate, 0.0) / (self.rules.num_players - self.coalition)

    @property
    def interval(self) -> tuple[float, float]:
        """This is the 95% interval of `win_rate`."""
        return self.fair_share + self.gain_interval[0], self.fair_share + self.gain_interval[1]

    def to_dict(self) -> Json:
        """Return everything as JSON values."""
        return (
            vars(self)
            | self._settings()
            | {
                "win_rate": self.win_rate,
                "interval": list(self.interval),
                "gain_interval": list(self.gain_interval),
                "policy_win_rate": self.policy_win_rate,
                "invalid_rate": self.invalid_rate,
                "response": self.response and os.fspath(self.response),
                "responses": [os.fspath(each) for each in self.responses],
            }
        )

    def __str__(self) -> str:
        if self.is_exact:
            points = f"{100 * self.gain:.4f} points"
            return f"The best response to {self.policy} wins {self.win_rate:.4%}: it gains exactly {points}."
        low, high = (100 * end for end in self.gain_interval)
        early = "" if self.finished else ", and stopped early,"
        in_series = f" in series of {self.series}" if self.series > 1 else ""
        saved = ", ".join(map(str, self.responses))
        who = "A response" if self.coalition == 1 else f"A coalition of {self.coalition} seats"
        held = [f"Each seat of the policy wins {self.policy_win_rate:.2%}."] if self.coalition > 1 else []
        return (
            f"{who} trained against {self.policy} for {self.steps:,} steps"
            f"{early} wins {self.win_rate:.1%} of {self.games:,} fresh games{in_series}: "
            f"it gains {100 * self.gain:+.1f} points ({low:+.1f} to {high:+.1f}) over its fair share.\n"
            + "".join(f"{note}\n" for note in held + self.notes())
            + f"This is a lower bound: a better response may exist. It is saved as {saved}."
        )


def exploit(
    policy: PolicyLike | Sequence[PolicyLike],
    rules: Rules | Config | None = None,
    config: Config | None = None,
    games: int = 100_000,
    callback: "Callback | None" = None,
    *,
    coalition: int = 1,
    loss: "Loss | None" = None,
    series: int | None = None,
) -> Exploitation:
    """Train a response to a frozen policy or a `Mixture`, judge it on fresh games, and return an `Exploitation`.

    Where `exact.exploitability` can serve, nothing is trained and the figure is exact. Ctrl-C saves the response, and
    is then raised again. A coalition's run cannot be resumed, and nor can one against a policy that is a Python object.

    Args:
        policy: This fills all other seats. A list has a policy for each of them, in order of play after the response.
        rules: By default these are the config's, or else the policy's own. The config itself may stand here.
        config: This says how to train, and for how long. It takes no settings for opponents, measurements or `vary`.
        games: So many games judge the response.
        coalition: So many seats in a row learn together, and share their wins. They share one network, which is told
            each one's place, and they do not see each other's hands.
        callback, loss: These are as in `train`.
        series: It trains and judges over series of so many games, by default the config's. All games of a series then
            count alike in the response's return, and it is a "gru" unless the config has an `architecture` or an
            `init`.
    """
    if isinstance(rules, Config):
        if config is not None:
            raise ValueError("exploit got two configs: give the rules first, or one config alone")
        rules, config = None, rules
    given = rules or (config.rules if config and config.is_given("rules") else None)
    listed = rivals_in(policy)
    rules = rules_for(listed, given)
    is_table = isinstance(policy, list | tuple)
    if is_table:
        chairs = len(listed) + checks.whole_number("coalition", coalition, 1, MAX_PLAYERS - 1)
        rules = rules_for_chairs(chairs, rules, is_given=given is not None)
    games = checks.whole_number("games", games, 1, MAX_GAMES)
    with checks.errors_about(f"with {rules.num_players} players"):
        coalition = checks.whole_number("coalition", coalition, 1, rules.num_players - 1)
    if config is not None:
        _refuse_what_exploit_sets(config)
    series = _series_for(config, series)
    named: Any = policy if isinstance(policy, str | os.PathLike) else None
    if isinstance(policy, Mixture) and (named := policy.by_name()):
        policy = Mixture(named, policy.name)  # as the run will store it, with each name once
    rivals = [load(each, rules) for each in rivals_in(policy)]
    name = ", ".join(map(name_of, rivals))
    if not is_table and coalition == 1 and (gain := _exact_gain(rivals[0], rules)) is not None:
        _refuse_training(config, loss)
        return Exploitation(
            name, gain, (gain, gain), is_exact=True, series=series, rules=rules, seed=None, games=0, truncated=0
        )

    if config is not None and (config.algo != "ppo" or (config.is_on_ray and named is None)):
        raise ValueError("a response is trained by algo = 'ppo', and workers need the policy's name or path")
    kind = "table" if is_table else "mixture" if isinstance(rivals[0], Population) else None
    label = f"{kind}({name})" if kind else name  # not to be parsed
    config = (config or Config()).updated(_SET_BY_EXPLOIT | {"rules": rules.replace(), "opponents": [named or label]})
    if series > 1:
        config = config.updated({"series": series, "series_discount": 1.0})
        if not config.is_given("architecture") and config.init is None:
            config = config.updated({"architecture": "gru"})
    with needs_extra("train"):  # which the exact figure does without
        from bonny_train.responses import train_response
    names = [] if named is None else names_in(config.opponents)
    run, responses = train_response(config, rivals if is_table else rivals[0], names, coalition, loss, callback)
    if run.interrupted:
        raise KeyboardInterrupt(f"the response is saved as {', '.join(map(str, responses))}, and has not been judged")

    members = [load(each, rules) for each in responses]
    played, win_rate, (low, high) = coalition_match(members, rivals, rules, games, config.seed, series)
    fair = _fair_share(coalition, rules, played.truncated / played.games)
    return Exploitation(
        name,
        win_rate - fair,
        (low - fair, high - fair),
        is_exact=False,
        response=run.policy_path,
        steps=run.steps,
        finished=run.finished,
        coalition=coalition,
        responses=responses,
        **vars(played),
    )


def _series_for(config: Config | None, series: int | None) -> int:
    configured = 1 if config is None else config.series
    if series is not None and configured not in (1, series):
        raise ValueError(f"exploit got series={series}, and a config with series={configured}")
    series = configured if series is None else Config(series=series).series
    if config is not None and config.series_discount not in (0, 1):
        raise ValueError("series_discount would have no effect: a response counts all games of a series alike")
    return series


def _refuse_what_exploit_sets(config: Config) -> None:
    """The stored config of an earlier response passes. Its one opponent is the policy that it responded to."""
    if config.rule_range.is_varied:
        raise ValueError(
            "a best response is trained and judged under one set of rules, so it takes no vary or rule_sets"
        )
    other = [key for key, value in _SET_BY_EXPLOIT.items() if getattr(config, key) != value]
    if other != ["opponents"] or len(config.opponents) > 1:
        for key in (key for key in other if getattr(config, key) != getattr(Config, key)):
            raise ValueError(f"{key} would have no effect: a response meets only the policy, and `games` judge it")


def _refuse_training(config: Config | None, loss: object) -> None:
    given = [
        key
        for key in KEYS
        if config and key not in ("rules", "series") and getattr(config, key) != getattr(Config, key)
    ]
    if unused := given if loss is None else [*given, "loss"]:
        raise ValueError(f"{', '.join(unused)} would have no effect: this figure is exact, and needs no training")


def _exact_gain(policy: AnyPolicy, rules: Rules) -> float | None:
    """None where a response must be trained."""
    if isinstance(policy, MemoryPolicy):
        return None
    if exact.is_solvable(rules):
        return exact.exploitability(policy, rules)
    if three_players.is_tractable(rules) and not info_of(policy).slow:
        with contextlib.suppress(NoExactFigureError):
            return exact.exploitability(policy, rules)
    return None


def _fair_share(coalition: int, rules: Rules, truncated_share: float) -> float:
    return (1 - truncated_share) * coalition / rules.num_players
