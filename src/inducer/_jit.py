"""How functions become machine code: one signature each, read from their annotations, compiled on first use.

Kernels run without the GIL and without Numba's reference counting, whose atomic operations would dominate the work
in small tree nodes. So they cannot allocate: callers pass every array.
"""

import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from operator import attrgetter
from typing import Annotated, Any, TypeVar, cast, get_origin, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import typeof_impl
from numpy.typing import NDArray

from inducer._bundle import Bundle
from inducer._cache import CacheEntry, can_save
from inducer._clock import stopped_clock
from inducer._compiler import LeanCompiler
from inducer._garbage import paused_collection

_Class = TypeVar("_Class", bound=type)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def array(dtype: Any, ndim: int = 1, layout: str = "C", *, readonly: bool = False) -> Any:
    """The compiled type of an array. A read-only one accepts writable arrays too, and layout "A" any strides."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, layout, readonly=readonly)


Floats = Annotated[NDArray[np.float64], array(np.float64)]
Floats2 = Annotated[NDArray[np.float64], array(np.float64, 2)]
Singles = Annotated[NDArray[np.float32], array(np.float32)]
Singles2 = Annotated[NDArray[np.float32], array(np.float32, 2)]
Ints = Annotated[NDArray[np.int64], array(np.int64)]
Ints2 = Annotated[NDArray[np.int64], array(np.int64, 2)]
Int32s = Annotated[NDArray[np.int32], array(np.int32)]
Int32s2 = Annotated[NDArray[np.int32], array(np.int32, 2)]
Uint32s = Annotated[NDArray[np.uint32], array(np.uint32)]
Uint64s = Annotated[NDArray[np.uint64], array(np.uint64)]
Bytes = Annotated[NDArray[np.uint8], array(np.uint8)]
Bytes2 = Annotated[NDArray[np.uint8], array(np.uint8, 2)]
# For a fitted model's arrays, which joblib may map from disk read-only.
ConstFloats = Annotated[NDArray[np.float64], array(np.float64, readonly=True)]
ConstFloats2 = Annotated[NDArray[np.float64], array(np.float64, 2, readonly=True)]
ConstInts = Annotated[NDArray[np.int64], array(np.int64, readonly=True)]
ConstBytes = Annotated[NDArray[np.uint8], array(np.uint8, readonly=True)]
ConstSingles = Annotated[NDArray[np.float32], array(np.float32, readonly=True)]
ConstSingles2 = Annotated[NDArray[np.float32], array(np.float32, 2, readonly=True)]
ConstInts2 = Annotated[NDArray[np.int64], array(np.int64, 2, readonly=True)]
ConstInt32s = Annotated[NDArray[np.int32], array(np.int32, readonly=True)]
Matrix = Annotated[NDArray[np.float64], array(np.float64, 2, "A", readonly=True)]

# An unsigned index spares the test for a negative one.
unsigned = cast(Callable[[Any], int], np.uint64)

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_BUNDLES: dict[type, Bundle] = {}


def aligned(n_rows: int, width: int, dtype: Any, allocate: Any = np.empty) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector straddles two."""
    flat = allocate(n_rows * width + 16, dtype)
    return flat[-flat.ctypes.data % 64 // flat.itemsize :][: n_rows * width].reshape(n_rows, width)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    if function.__qualname__ != function.__name__:
        raise TypeError(f"The cache knows a kernel by its name, so {function.__qualname__} must be at the top level.")
    return cast(_Function, Kernel(function))


def inline(function: _Function) -> _Function:
    """Compile a short function into each place where a kernel calls it."""
    return cast(_Function, _Compiled(function, inlined=True))


def subroutine(function: _Function) -> _Function:
    """Compile a long function that only kernels call. Not copying it into each caller halves the time to compile."""
    return cast(_Function, _Compiled(function))


def bundle(cls: _Class) -> _Class:
    """Mark a NamedTuple that Python makes and kernels only read. Its arrays must be just as annotated."""
    compiled = _BUNDLES[cls] = Bundle(_compiled_type(cls))
    typeof_impl.register(cls)(lambda value, context: compiled)
    return cls


@cache
def announce_compiling() -> None:
    """Once in a process. Unless logging is set up, it goes to standard error."""
    if can_save():
        outlook = "This happens once; later runs are faster."
    else:
        outlook = "To keep the result for later runs, set NUMBA_CACHE_DIR to a writable folder."
    logging.getLogger("inducer").warning("Compiling inducer for this machine. %s", outlook)


_before_compiling: Callable[[], None] = announce_compiling


@contextmanager
def on_compile(callback: Callable[[], None]) -> Iterator[None]:
    """Call back once, in place of the announcement, when a kernel turns out not to be in the cache."""
    global _before_compiling
    earlier, _before_compiling = _before_compiling, cache(callback)
    try:
        yield
    finally:
        _before_compiling = earlier


class _Compiled:
    """A function that is compiled when a kernel first needs it."""

    def __init__(self, function: Callable[..., Any], *, inlined: bool = False) -> None:
        self.__wrapped__, self._inlined = function, inlined

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self.dispatcher)

    @cached_property
    def dispatcher(self) -> Any:
        with global_compiler_lock, paused_collection():
            if "dispatcher" not in vars(self):  # another thread may have got here first
                dispatcher = self._new_dispatcher()
                self._fill(dispatcher)
                dispatcher.disable_compile()
                vars(self)["dispatcher"] = dispatcher
            return vars(self)["dispatcher"]

    def _new_dispatcher(self) -> Any:
        return numba.njit(
            self.__wrapped__,
            pipeline_class=LeanCompiler,
            nogil=True,
            error_model="numpy",
            _nrt=False,
            no_cfunc_wrapper=True,
            forceinline=self._inlined,
            no_cpython_wrapper=not isinstance(self, Kernel),
        )

    def _fill(self, dispatcher: Any) -> None:
        hints = get_type_hints(self.__wrapped__, include_extras=True)
        names = inspect.signature(self.__wrapped__).parameters
        dispatcher.compile(tuple(_compiled_type(hints[name]) for name in names))


class Kernel(_Compiled):
    """One that Python may call too, and that the cache keeps."""

    __call__ = property(attrgetter("dispatcher"))  # A method's frame would be a twentieth of predicting a row.

    def is_cached(self) -> bool:
        return CacheEntry(self.__wrapped__).exists()

    def prepare(self) -> Any:
        """Load or compile it now."""
        return self.dispatcher

    def _fill(self, dispatcher: Any) -> None:
        entry = CacheEntry(self.__wrapped__)
        if entry.load_into(dispatcher):
            return
        with stopped_clock():
            _before_compiling()
            if not entry.load_into(dispatcher):  # The callback may have had it compiled.
                super()._fill(dispatcher)
                if not _is_plain(dispatcher.nopython_signatures[0].return_type):
                    raise TypeError(f"{self.__wrapped__.__name__} must return numbers, or plain tuples of them.")
                entry.save(dispatcher)


def _is_plain(result: Any) -> bool:
    """To hand anything else to Python, Numba runs Python code, and crashes if a waiting Ctrl-C is raised in it."""
    if isinstance(result, types.BaseAnonymousTuple):
        return all(map(_is_plain, result))
    return isinstance(result, types.Number | types.Boolean | types.NoneType)


def _compiled_type(annotation: Any) -> Any:
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    fields = get_type_hints(annotation, include_extras=True).values()
    return _BUNDLES.get(annotation) or types.BaseTuple.from_types(list(map(_compiled_type, fields)), annotation)
