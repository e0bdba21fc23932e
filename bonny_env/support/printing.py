"""Names, and other text from users and models, stay text wherever they are shown."""


def printable(text: str) -> str:
    """Without control characters, which could move the cursor or retitle the window."""
    return "".join(each if each.isprintable() or each == "\n" else "\N{REPLACEMENT CHARACTER}" for each in text)


def one_line(text: str) -> str:
    return printable(text.replace("\n", " "))


def as_cell(text: str) -> str:
    """For a spreadsheet, which would run what begins like a formula."""
    line = one_line(text)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line
