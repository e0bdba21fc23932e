"""Reading the files that people type, and writing files so that none is ever left half done."""

import contextlib
import errno
import hashlib
import io
import itertools
import json
import os
import secrets
import shutil
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from bonny_env.errors import FileInUseError, UnsavedWarning
from bonny_env.support.checks import PathLike, errors_about

MAX_TEXT_BYTES = 32 * 2**20
#: Ends the name of a file that is being written. Only a killed process leaves one behind.
PARTIAL = ".bonny-partial"
MAX_DATA_BYTES = 4 * 2**30
#: How long `when_free` waits for a file, and how often it tries.
PATIENCE_SECONDS, RETRY_SECONDS = 10.0, 0.1


def as_path(path: PathLike) -> Path:
    """With a leading ~ expanded, where there is such a user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises where there is none)


def read_text(path: PathLike) -> str:
    """UTF-8 or UTF-16 text, with or without a BOM, with any line endings."""
    with as_path(path).open("rb") as file:
        raw = file.read(MAX_TEXT_BYTES + 1)
    if len(raw) > MAX_TEXT_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_TEXT_BYTES // 2**20} MB")
    if not raw.strip():
        raise ValueError(f"{path} is empty")
    try:
        return io.TextIOWrapper(io.BytesIO(raw), json.detect_encoding(raw)).read()
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is neither UTF-8 nor UTF-16 text; save it as UTF-8") from None


def refuse_if_huge(path: Path) -> None:
    """The limit for a file of weights or of rows, which is checked before any of it is read."""
    if path.stat().st_size > MAX_DATA_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_DATA_BYTES // 2**30} GB")


def read_lines(path: Path) -> Iterator[str]:
    """The same for a log of any length. A line that a crash has damaged does not hide the others."""
    with path.open(encoding=encoding_of(path), errors="replace") as file:
        yield from (line.rstrip("\n") for line in file)


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        return json.detect_encoding(file.read(4))


def parse_json(text: str) -> Any:
    """Like `json.loads`, but a repeated key or absurd nesting is a `ValueError` too."""
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def read_json(path: PathLike) -> Any:
    text = read_text(path)
    with errors_about(f"{path} is not valid JSON"):
        return parse_json(text)


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace a file in one step. After a crash or a full disk it holds what it held before.

    A link, a pipe or a device stays what it is, and is written through.
    """
    named = as_path(path)
    try:
        if named.exists() and not named.is_file():
            named.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(named)), data)
    except OSError as error:
        raise type(error)(error.errno, f"cannot write {named}: {error.strerror}") from None


def when_free(write: Callable[[], object]) -> None:
    """Call this again while its file is in use, for a write that has no later chance."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(FileInUseError):
            write()
            return
        time.sleep(RETRY_SECONDS)
    write()


def exclusive(lock: Path, refusal: str) -> contextlib.AbstractContextManager[object]:
    """Hold this lock file until the end of the `with` or of the process. If it is held, raise `ValueError`."""
    import filelock  # which most programs never need

    try:
        return filelock.FileLock(lock, thread_local=False).acquire(timeout=0)
    except filelock.Timeout:
        raise ValueError(refusal) from None


def detach(path: Path) -> None:
    """Replace a link by a copy of its file, so that writing here leaves that file alone."""
    if path.is_symlink() and path.is_file():
        copy = _partial_beside(path)
        shutil.copyfile(path, copy)
        copy.replace(path)


def write_numbered(
    folder: PathLike,
    stem: str,
    suffix: str,
    contents: Iterable[bytes],
    reuse_by: Callable[[bytes], bytes] | None = None,
) -> Iterator[Path]:
    """New files `stem-0001.suffix` and so on, going on from the highest number. Several processes can write at once.

    With `reuse_by`, each such file that is there can stand for one content, if that function makes the two equal.
    """
    folder = as_path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    present = sorted(folder.glob(f"{stem}-*{suffix}"))
    by_content = defaultdict[bytes, list[Path]](list)
    if reuse_by is not None:
        for path in filter(Path.is_file, present):
            by_content[hashlib.sha256(reuse_by(path.read_bytes())).digest()].append(path)
    taken = (path.stem.removeprefix(f"{stem}-") for path in present)
    numbers = itertools.count(1 + max((int(number) for number in taken if number.isdecimal()), default=0))
    for data in contents:
        if reuse_by and (equals := by_content.get(hashlib.sha256(reuse_by(data)).digest())):
            yield equals.pop(0)
            continue
        path = next(filter(_claim, (folder / f"{stem}-{number:04}{suffix}" for number in numbers)))
        try:
            write_atomically(path, data)
        except BaseException:
            path.unlink()
            raise
        yield path


def set_aside(path: Path, reason: str) -> None:
    """Rename a file that is in the way, and is not ours to overwrite, to `NAME-kept-N.SUFFIX`."""
    names = (path.with_name(f"{path.stem}-kept-{number}{path.suffix}") for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    path.rename(kept)
    warnings.warn(f"{path} {reason}, so it is kept as {kept.name}", stacklevel=2)


@contextlib.contextmanager
def side_output(what: str) -> Iterator[None]:
    """A failure to write in here is a warning, so that it does not take a result with it."""
    try:
        yield
    except OSError as error:
        warnings.warn(f"{what} could not be saved: {in_words(error)}", UnsavedWarning, stacklevel=3)


def in_words(error: OSError) -> str:
    if not error.strerror:
        return str(error)
    return error.strerror if error.filename is None else f"{error.filename}: {error.strerror}"


def _replace(target: Path, data: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):  # a rename would take no notice
        raise PermissionError(errno.EACCES, "it is read-only")
    partial = _partial_beside(target)
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        try:
            partial.replace(target)
        except PermissionError as error:
            raise FileInUseError(error.errno, error.strerror) from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _partial_beside(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(6)}{PARTIAL}")


def _claim(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, object]:
    data: dict[str, Any] = {}
    for key, value in pairs:
        if key in data:
            raise ValueError(f"the key {key[:40]!r} is given twice")
        data[key] = value
    return data
