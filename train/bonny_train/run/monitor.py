"""Makes a run visible: the metrics file, TensorBoard, games against the ladder, and the learning curve."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from bonny_agents import Result, match
from bonny_env import Policy
from bonny_env.policy import name_of
from bonny_train.run.config import Config
from bonny_train.run.folder import RunFolder

#: Long runs log at most once in this share of their length, so that their files stay small.
LOG_EVERY = 1 / 2000


@dataclass(frozen=True)
class Progress:
    """What a callback gets after each update."""

    steps: int
    #: Spent on collecting and learning, without compiling, evaluating or saving.
    seconds: float
    #: From 0 to 1.
    done: float
    #: This update's, with the win rates if it was evaluated.
    metrics: dict[str, float]
    #: The network as it is now.
    policy: Policy


#: Returning False, and nothing else, stops the run as Ctrl-C does.
Callback = Callable[[Progress], object]


class Monitor:
    def __init__(
        self, config: Config, folder: RunFolder, rivals: list[Policy], steps: int = 0, seconds: float = 0.0
    ) -> None:
        self._config, self._folder, self._rivals = config, folder, rivals
        self._evaluated, self._logged = seconds, -1.0
        folder.drop_metrics_after(steps)
        self._board = SummaryWriter(str(folder.path / "tensorboard"), purge_step=steps + 1)

    def note(self, steps: int, seconds: float, metrics: dict[str, float], policy: Policy) -> Progress:
        config, done = self._config, self._config.progress(steps, seconds)
        is_due = config.eval_seconds > 0 and (done >= 1 or seconds - self._evaluated >= config.eval_seconds)
        if is_due:
            self._evaluated = seconds
            results = evaluate(policy, self._rivals, config, config.eval_games, seed=steps)
            metrics = metrics | {f"win_rate/{name}": result.win_rate for name, result in results.items()}
        if is_due or done >= 1 or done - self._logged >= LOG_EVERY:
            self._logged = done
            self._folder.append_metrics({"steps": steps, "seconds": round(seconds, 3)} | metrics)
            for name, value in metrics.items():
                self._board.add_scalar(name, value, steps)
        return Progress(steps, seconds, done, metrics, policy)

    def close(self) -> None:
        self._board.close()


def evaluate(policy: Policy, rivals: list[Policy], config: Config, games: int, seed: int) -> dict[str, Result]:
    return {name_of(rival): match(policy, rival, config.rules, games, seed) for rival in rivals}


def draw_curve(rows: list[dict[str, Any]], num_players: int, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure(figsize=(11, 3.6), layout="constrained")
    rates, entropy, value = figure.subplots(1, 3, width_ratios=(2, 1, 1))

    def line(axes: Any, key: str, **style: Any) -> None:
        axes.plot([row["steps"] for row in rows if key in row], [row[key] for row in rows if key in row], **style)

    keys = sorted({key for row in rows for key in row if key.startswith("win_rate/")})
    for key in keys:
        line(rates, key, marker="o", markersize=3, label=f"against {key.partition('/')[2]}".replace("$", r"\$"))
    rates.axhline(1 / num_players, color="grey", linestyle=":", label="fair share")
    rates.legend(frameon=False)
    rates.set_ylim(0, 1)
    rates.yaxis.set_major_formatter(PercentFormatter(1))
    line(entropy, "entropy")
    line(value, "value_loss")
    for axes, title in ((rates, "Win rate"), (entropy, "Entropy"), (value, "Value loss")):
        axes.set(title=title, xlabel="steps", xlim=(0, None))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
