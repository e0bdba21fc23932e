"""Names, and other text from users and models, stay text wherever they are shown."""

import itertools
from collections.abc import Iterable


def printable(text: str) -> str:
    """Without control characters, which could move the cursor or retitle the window."""
    return "".join(each if each.isprintable() or each == "\n" else "\N{REPLACEMENT CHARACTER}" for each in text)


def one_line(text: str) -> str:
    return printable(text.replace("\n", " "))


def as_cell(text: str) -> str:
    """For a spreadsheet, which would run what begins like a formula."""
    line = one_line(text)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def distinct_labels(names: Iterable[str]) -> list[str]:
    """Names for a report, as printable text. The second of one name becomes "name (2)", and so on."""
    labels: list[str] = []
    for name in (one_line(str(each)) for each in names):
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        labels.append(next(label for label in itertools.chain([name], numbered) if label not in labels))
    return labels


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"
