"""Reading the files that people type, and writing files so that none is ever left half done."""

import codecs
import json
import os
from pathlib import Path
from typing import Any

MAX_TEXT_BYTES = 32 * 2**20


def as_path(path: str | os.PathLike[str]) -> Path:
    """With a leading ~ expanded, where there is such a user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises where there is none)


def read_text(path: str | os.PathLike[str]) -> str:
    """UTF-8 or UTF-16 text, with or without a BOM, with any line endings."""
    with as_path(path).open("rb") as file:
        raw = file.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB")
    if not raw.strip():
        raise ValueError(f"{path} is empty")
    encoding = "utf-8-sig" if raw.startswith(codecs.BOM_UTF8) else json.detect_encoding(raw)
    try:
        return raw.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is neither UTF-8 nor UTF-16 text; save it as UTF-8") from None


def parse_json(text: str) -> Any:
    """Like `json.loads`, but a repeated key or absurd nesting is a `ValueError` too."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def read_json(path: str | os.PathLike[str]) -> Any:
    text = read_text(path)
    try:
        return parse_json(text)
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace `path` in one step. After a crash or a full disk it holds what it held before."""
    target = as_path(path)
    partial = target.with_name(target.name + ".partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, f"cannot write {target}: {error.strerror}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"the key {key[:40]!r} is given twice")
        data[key] = value
    return data
