"""`bonny train`, `bonny curves` and `bonny exploit`."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import bonny_train
from bonny_app import compound_flags, flags, terminal
from bonny_env import Rules
from bonny_env.support import imported, needs_extra
from bonny_train.run.settings.config import KEYS, Config
from bonny_train.run.settings.config_file import read_settings

if TYPE_CHECKING:
    from bonny_train.run.monitor import Callback, Progress

ConfigFile = Annotated[Path | None, typer.Option(help="Settings as TOML. Flags override it.", show_default=False)]
OwnLoss = Annotated[str | None, typer.Option(help="A loss of your own, as module:function or module:class.")]


@flags.with_rules
@flags.with_settings()
def train(
    config: ConfigFile = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    loss: OwnLoss = None,
    network: Annotated[
        str | None, typer.Option(help="A network of your own, as module:class, made without arguments.")
    ] = None,
    *,
    settings: flags.Given,
    rule_flags: flags.Given,
) -> None:
    """Train a policy by self-play. Ctrl-C keeps what was learned."""
    from bonny_agents import PolicyFile
    from bonny_agents.arena.results import as_percent

    from_file = read_settings(config, KEYS) if config else {}
    places = {key: settings[key] for key in ("out", "init") if key in settings}
    out = Config(out=places.get("out", from_file.get("out"))).out
    base = bonny_train.stored_config(out) if resume and out is not None else Config()
    chosen = base.updated(from_file | places, config)
    added = {
        "vary": compound_flags.merged_vary(chosen.vary, settings.get("vary", {})),
        "hold_out": compound_flags.merged_hold_out(chosen.hold_out, settings.get("hold_out", [])),
    }
    chosen = chosen.updated(settings | added)
    chosen = chosen.updated({"rules": flags.rules_from(rule_flags, fallback=chosen.starting_rules())})
    if not resume:
        chosen.rule_range.refuse_replacing(chosen.rules, rule_flags)
    own_loss = _own_loss(loss, chosen.seed)
    module = None if network is None else own_network(network, chosen.seed)
    with terminal.Bar("Training") as bar:
        run = bonny_train.train(chosen, module, _shown_on(bar), resume=resume, loss=own_loss)

    outcome = "The run is complete" if run.finished else "Stopped early"
    terminal.say(f"{outcome}, after {run.steps:,} steps in {run.seconds:.0f} s.")
    if run.results and chosen.rule_range.is_varied:
        measured = PolicyFile.load(run.policy_path).rules.differences(Rules())
        terminal.say(f"Measured under the default rules{f', but for {measured}' if measured else ''}:")
    if run.results:
        rows = [
            (name, as_percent(result.win_rate, result.interval), f"{result.games:,}")
            for name, result in run.results.items()
        ]
        terminal.show_table(("against", "win rate (95% interval)", "games"), rows)
    for note in run.notes():
        terminal.say(note)
    terminal.say(f"Policy: {run.policy_path}")
    if run.interrupted and chosen.algo != "sb3":
        own = [part for flag, name in (("--loss", loss), ("--network", network)) if name for part in (flag, name)]
        terminal.say(f"Continue with: {shlex.join(['bonny', 'train', '--resume', '--out', str(run.folder), *own])}")
    if run.interrupted:
        raise KeyboardInterrupt  # so that the command ends as every other does


def curves(
    runs: Annotated[list[Path], typer.Argument(help="Runs. Seeds of one method share a band.")],
    out: Annotated[Path, typer.Option(help="A PNG, SVG or PDF file.")] = Path("curves.png"),
    metric: Annotated[
        list[str] | None,
        typer.Option(help="What to draw, such as entropy. Repeat it, or use commas. Default: the win rates."),
    ] = None,
) -> None:
    """Draw several runs' learning curves in one picture."""
    bonny_train.draw_curves(runs, out, flags.entries(metric or []))
    terminal.note(f"Saved {out}")


@flags.with_rules
@flags.with_settings(
    "algo",
    "vary",
    "hold_out",
    "rule_sets",
    "games",
    "opponents",
    "opponent_share",
    "final_opponent_share",
    "pool_size",
    "pool_every",
    "eval_against",
    "eval_seconds",
    "eval_steps",
    "eval_games",
    "final_games",
)
def exploit(
    policy: Annotated[str, typer.Argument(help="A name, a policy file, a run, module:attribute or a mixture.")],
    games: Annotated[int, flags.count("Fresh games that judge the response.")] = 100_000,
    coalition: Annotated[int, typer.Option(help="Seats in a row that learn together, and share their wins.")] = 1,
    loss: OwnLoss = None,
    config: ConfigFile = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    settings: flags.Given,
    rule_flags: flags.Given,
) -> None:
    """Train a best response to a policy, and report what it gains. With --dice-only and 2 or 3 players it is exact."""
    base = Config(rules=flags.rules_from(rule_flags, [policy]))
    chosen = base.updated(read_settings(config, KEYS) if config else {}, config).updated(settings)
    own_loss = _own_loss(loss, chosen.seed)
    with terminal.Bar("Training a response") as bar:
        rules = flags.rules_from(rule_flags, fallback=chosen.rules)
        try:
            found = bonny_train.exploit(
                policy, rules, chosen, games, _shown_on(bar), coalition=coalition, loss=own_loss
            )
        except KeyboardInterrupt as stop:
            terminal.note(f"Stopped: {stop}." if stop.args else "Stopped.")
            raise
    terminal.say(json.dumps(found.to_dict()) if as_json else str(found))


def _own_loss(name: str | None, seed: int) -> Any:
    if name is None:
        return None
    loss = imported(name, "the loss")
    return _made(loss, f"the loss {name}", seed) if isinstance(loss, type) else loss


def own_network(name: str, seed: int) -> Any:
    """A new module of the class that `--network` names."""
    return _made(imported(name, "the network"), f"the network {name}", seed)


def _made(maker: Any, what: str, seed: int) -> Any:
    """With first weights that follow the run's seed."""
    with needs_extra("train"):
        import torch
    torch.manual_seed(seed)
    try:
        return maker()
    except Exception as error:
        raise ValueError(f"making {what} raised {type(error).__name__}: {error}") from error


def _shown_on(bar: terminal.Bar) -> "Callback":
    rates: dict[str, float] = {}

    def show(progress: "Progress") -> None:
        named = ((*name.partition("/"), rate) for name, rate in progress.metrics.items())
        rates.update({rival: rate for kind, _, rival, rate in named if kind == "win_rate"})
        wins = "".join(f", {rate:.0%} against {name}" for name, rate in rates.items())
        bar.show(progress.done, f"{progress.steps / 1e6:.1f}M steps{wins}")

    return show
