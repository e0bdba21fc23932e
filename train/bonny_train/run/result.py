"""What a run leaves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bonny_agents import Result
from bonny_agents.arena.results import as_percent


@dataclass(frozen=True)
class Run:
    """What `train` leaves."""

    folder: Path
    policy_path: Path
    policy: Any
    steps: int
    seconds: float
    #: False if Ctrl-C or the callback stopped it early.
    finished: bool
    #: The closing match against each of `eval_against`. A run that was stopped plays none.
    results: dict[str, Result]
    #: Whether Ctrl-C or SIGTERM came. No match is played after that.
    interrupted: bool = False

    def __str__(self) -> str:
        lines = [
            f"against {name}: {as_percent(result.win_rate, result.interval)} of {result.games:,} games"
            for name, result in self.results.items()
        ]
        return "\n".join(
            [f"{self.policy_path}, after {self.steps:,} steps in {self.seconds:.0f} s", *lines, *self.notes()]
        )

    def notes(self) -> list[str]:
        """What the closing win rates do not show."""
        return [note for result in self.results.values() for note in result.notes()]
