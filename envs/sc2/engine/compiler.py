"""How the engine is compiled, and where the machine code is kept.

Numba's own cache notices a change only in a function's own file, so a caller would keep a stale copy of its callees.
This cache has one folder for each version of the whole engine's source, outside the install folder.
"""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, types
from numba.misc.appdirs import user_cache_dir

F = TypeVar("F", bound=Callable[..., Any])
_CONFIG: Any = numba.config  # its settings are made at run time


def source_hash(package: Path) -> str:
    """Identifies everything in `package`, the `envs/sc2` folder, that compiled code depends on."""
    files = [package / "interface.py", package / "spaces.py", *package.glob("engine/*.py"), *package.glob("maps/*.py")]
    digest = hashlib.sha256(f"{numba.__version__} {_CONFIG.BOUNDSCHECK}".encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


CACHE_FOLDER = Path(_CONFIG.CACHE_DIR or user_cache_dir("rallypoint"), source_hash(Path(__file__).parents[1]))


class _Locator(caching._CacheLocator):
    def __init__(self, file: str) -> None:
        self._py_file = file

    def get_cache_path(self) -> str:
        return str(CACHE_FOLDER)

    def get_source_stamp(self) -> str:
        return CACHE_FOLDER.name

    def get_disambiguator(self) -> str:
        return "0"

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(file)


class _CacheImplementation(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Cache(caching.FunctionCache):
    """Where the folder cannot be read or written, each process compiles for itself."""

    _impl_class = _CacheImplementation

    def load_overload(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # The engine allocates nothing, so it runs without Numba's reference counting.
    # It has no NaN either. No other shortcut in arithmetic is allowed, because pixels must round as they do in PySC2.
    options |= {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy", "fastmath": {"nnan", "nsz"}}
    dispatcher: Any = numba.njit(function, **options)
    if not _CONFIG.DISABLE_JIT:
        dispatcher._cache = _Cache(function)
    return dispatcher


def kernel(function: F) -> F:
    """Compiles a function that Python calls. It releases the GIL."""
    return _compile(function, nogil=True)


def compiled(function: F) -> F:
    """Compiles a function that only compiled code may call."""
    dispatcher = _compile(function, no_cpython_wrapper=True)
    if not _CONFIG.DISABLE_JIT:
        # Left alone, Numba compiles a function again for each width of number and each constant that it is passed.
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda arguments, keywords: template(tuple(map(_widen, arguments)), keywords)
    return dispatcher


def _widen(argument: types.Type) -> types.Type:
    if isinstance(argument, types.Float):
        return types.float64
    return types.int64 if isinstance(argument, types.Integer) else types.unliteral(argument)
