"""The compile cache: an edit to any rule renews it, and nothing that is wrong with it is a reason to fail."""

import contextlib
import functools
import hashlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching

_ENGINE = Path(__file__).parent
_COMPILED_IN = [_ENGINE.parent / name for name in ("components.py", "actions.py")]
_ENTRY = re.compile(r"_([0-9a-f]{12})-\d+\.py\d+.*\.nb[ic]")


def cache_for(function: Callable[..., Any]) -> Any:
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


_FunctionCache: Any = caching.FunctionCache


class _Cache(_FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        super().__init__(function)
        self._digest = digest

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            for path in Path(self.cache_path).iterdir():
                entry = _ENTRY.search(path.name)
                if entry and entry[1] != self._digest:
                    path.unlink(missing_ok=True)
            super().save_overload(sig, data)


@functools.cache
def _digest(folder: Path) -> str:
    sources = sorted({*_COMPILED_IN, *_ENGINE.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
