"""Compiling the hot loops, and the few helpers that every stage's loops use."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic
from numpy.typing import NDArray

from stream_er.kernel_cache import KernelCache

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


class _CompilingNotice(event.Listener):
    """Explains the wait, once. numba raises the event only for what is not in its cache."""

    def __init__(self) -> None:
        self._is_given = False

    def on_start(self, started: Any) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("stream_er.")
        if is_ours and not self._is_given:
            self._is_given = True
            logging.getLogger(__name__).info("Compiling for this machine. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompilingNotice())


def _compile(function: _Function, **options: Any) -> _Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = KernelCache(function)  # as `cache=True` does
    return cast(_Function, compiled)


def kernel(function: _Function) -> _Function:
    """Compile on first use. Kernels release the GIL, so that Kafka heartbeats go on."""
    return _compile(function)


def inlined(function: _Function) -> _Function:
    """A small kernel that only kernels call. Inlined, it need not count references."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def leaf(function: _Function) -> _Function:
    """A kernel that makes no array, and so can skip counting references to those it is given.

    It is inlined, since a call would copy seven words for each array in each tuple.
    """
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], kind)
        builder.call(hint, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return numba.void(array, numba.int64), generate


@leaf
def prefetch(array: Array, index: int) -> None:
    """Start to fetch an item, so that waits for memory overlap. Any index is safe."""
    _prefetch(array, index)  # type: ignore[call-arg]  # numba supplies the first argument


@intrinsic
def _bit_count(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.int64), generate


@leaf
def bit_count(bits: int) -> int:
    return _bit_count(bits)  # type: ignore[call-arg]


LANES = 16


@intrinsic
def _add_lanes(typing_context: Any, inputs: Any, weights: Any, totals: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        x, w, t = (
            context.make_array(k)(context, builder, a)
            for k, a in zip(signature.args, arguments[:3], strict=False)
        )
        count, width = cgutils.unpack_tuple(builder, w.shape)
        lanes = ir.VectorType(ir.FloatType(), LANES)

        def lanes_at(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [index]), lanes.as_pointer())

        target = lanes_at(t, arguments[3])
        total = cgutils.alloca_once_value(builder, builder.load(target, align=4))
        with cgutils.for_range(builder, count) as loop:
            factor = builder.load(builder.gep(x.data, [loop.index]))
            first = builder.insert_element(lanes(None), factor, cgutils.int32_t(0))
            spread = builder.shuffle_vector(
                first, first, ir.VectorType(cgutils.int32_t, LANES)(None)
            )
            place = builder.add(builder.mul(loop.index, width), arguments[3])
            product = builder.fmul(spread, builder.load(lanes_at(w, place), align=4))
            builder.store(builder.fadd(builder.load(total), product), total)
        builder.store(builder.load(total), target, align=4)

    return numba.void(inputs, weights, totals, numba.int64), generate


@leaf
def add_product(inputs: Array, weights: Array, totals: Array) -> None:
    """`totals += inputs @ weights`, for contiguous float32 and a width that `LANES` divides.

    BLAS rounds differently for each size of batch, and numba does not vectorise loops this short.
    """
    for column in range(0, weights.shape[1], LANES):
        _add_lanes(inputs, weights, totals, column)  # type: ignore[call-arg]


@leaf
def mix(value: int) -> int:
    """MurmurHash3's 32-bit finaliser: spreads structured input over all the bits."""
    value &= 0xFFFFFFFF
    value = ((value ^ (value >> 16)) * 0x85EBCA6B) & 0xFFFFFFFF
    value = ((value ^ (value >> 13)) * 0xC2B2AE35) & 0xFFFFFFFF
    return value ^ (value >> 16)


@leaf
def combine(first: int, second: int) -> int:
    """One 32-bit hash of two, in which their order matters."""
    return mix(mix(first + 0x9E3779B9) + second)


@leaf
def fnv(state: int, byte: int) -> int:
    """One step of 32-bit FNV-1a, which starts from `FNV_START`."""
    return ((state ^ byte) * 16777619) & 0xFFFFFFFF


@leaf
def keep_best(items: Array, scores: Array, count: int, limit: int, item: int, score: float) -> int:
    """Insert into a list that is kept best first and at most `limit` long; return its length.

    Among equal scores the larger item wins, so the order of insertion does not matter.
    """
    at = count
    while at > 0 and (scores[at - 1], items[at - 1]) < (np.float32(score), np.int64(item)):
        if at < limit:
            items[at], scores[at] = items[at - 1], scores[at - 1]
        at -= 1
    if at < limit:
        items[at], scores[at] = item, score
    return min(count + 1, limit)


FNV_START = 2166136261
_LARGEST_STEP = 16


def next_length(present: int, needed: int, outlook: float) -> int:
    """A far outlook is approached in steps, as the first items may not be typical."""
    while outlook > _LARGEST_STEP:
        outlook /= _LARGEST_STEP
    return max(int(needed * outlook * 1.05), needed, present * 3 // 2)


def with_room(array: Array, length: int, outlook: float = 1.0) -> Array:
    """`array`, or a zero-padded copy if it is shorter than `length`.

    `outlook` is how many times longer than that it is expected to become.
    """
    if length <= len(array):
        return array
    grown = np.zeros((next_length(len(array), length, outlook), *array.shape[1:]), array.dtype)
    copy_items(grown, 0, array)
    return grown


def copy_items(target: Array, start: int, items: Array) -> None:
    """As bytes, since numpy copies structured arrays field by field."""
    target[start : start + len(items)].view(np.uint8)[:] = items.view(np.uint8)


def distinct(numbers: Array) -> Array:
    """As `np.unique`, whose hashing is several times slower than this sort."""
    ordered = np.sort(numbers)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]
