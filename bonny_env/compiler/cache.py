"""The compile cache: a change to any rule or constant renews it, and a damaged entry is compiled again."""

import contextlib
import enum
import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching

_PACKAGE = Path(__file__).parents[1]
#: The sources that any kernel may have compiled in.
_SHARED = (
    *("compiler/*.py", "engine/**/*.py", "array_rules/*.py", "encoding/*.py"),
    *("seating/compiled.py", "seating/*kernels.py", "actions.py", "components.py"),
)
_ENTRY = re.compile(r"_([0-9a-f]{12})-\d+\.py\d+.*\.nb[ic]")
#: By a module's globals and a name in them: the digest of its value at the first compilation, and those globals.
_first_constants: dict[tuple[int, str], tuple[bytes, object]] = {}
_changed_constants: set[str] = set()


def cache_for(function: Callable[..., object]) -> Any:
    """Renames the function.

    Numba's cache watches only the function's own file, and is named after the function. With a digest
    of the engine and of the function's folder in that name, an edit to any rule makes a new entry.
    """
    digest = _digest(Path(inspect.getfile(function)).parent)
    function.__qualname__ += f"_{digest}"
    try:
        return _Cache(function, digest)
    except RuntimeError:  # no folder to cache in
        return caching.NullCache()


class _LabelledEntries:
    """Numba writes an entry's index before its data, so the index can point at the data of another entry.

    Here the data carries its own key, and is used only for that.
    """

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def save(self, key: Any, data: Any) -> None:
        self._files.save(key, (numba.__version__, key, data))

    def load(self, key: Any) -> Any:
        entry = self._files.load(key)
        return entry[2] if entry is not None and entry[:2] == (numba.__version__, key) else None


_FunctionCache: Any = caching.FunctionCache


class _Cache(_FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., object], digest: str) -> None:
        super().__init__(function)
        self._digest = digest
        self._cache_file: Any = _LabelledEntries(self._cache_file)

    def _index_key(self, sig: Any, codegen: Any) -> tuple[object, ...]:
        return *super()._index_key(sig, codegen), _constants_digest(self._py_func.__globals__)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        if _changed_constants:  # Numba reuses the rules that it compiled before the change
            return
        with contextlib.suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            for path in Path(self.cache_path).iterdir():
                entry = _ENTRY.search(path.name)
                if entry and entry[1] != self._digest:
                    path.unlink(missing_ok=True)
            super().save_overload(sig, data)


@functools.cache
def _digest(folder: Path) -> str:
    sources = sorted({*(path for pattern in _SHARED for path in _PACKAGE.glob(pattern)), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


def _constants_digest(namespace: dict[str, Any]) -> str:
    """Numba freezes globals as they are in memory. This covers a module's, and those of our modules that it uses."""
    digest, namespaces, seen = hashlib.sha256(), [namespace], {namespace["__name__"]}
    for each in namespaces:  # the list grows
        for name, value in sorted(each.items()):
            if not name.startswith("__"):
                own = hashlib.sha256(_as_bytes(value)).digest()
                digest.update(name.encode() + own)
                if _first_constants.setdefault((id(each), name), (own, each))[0] != own:
                    _changed_constants.add(name)
                home = _home_of(value)
                if home not in seen and home.startswith("bonny_") and not hasattr(sys.modules[home], "__path__"):
                    seen.add(home)
                    namespaces.append(vars(sys.modules[home]))
    return digest.hexdigest()


def _home_of(value: object) -> str:
    if inspect.ismodule(value):
        return value.__name__
    return str(getattr(value, "__module__", "")) if callable(value) else ""


def _as_bytes(value: object) -> bytes:
    """Empty for what compiled code cannot hold."""
    if isinstance(value, np.ndarray):
        return f"{value.shape}{value.dtype.str}".encode() + value.tobytes()
    if isinstance(value, tuple | enum.EnumType):
        return b"(" + b",".join(map(_as_bytes, value)) + b")"
    if isinstance(value, int | float | np.generic | np.dtype):
        return repr(value).encode()
    return f"{value.__module__}.{value.__code__.co_firstlineno}".encode() if inspect.isfunction(value) else b""
