"""Compiling the hot loops, and the few helpers that every stage's loops use."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use. Kernels release the GIL, so that Kafka heartbeats go on."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def leaf(function: _Function) -> _Function:
    """A kernel that makes no array, and so can skip counting references to those it is given."""
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(_Function, numba.njit(no_cpython_wrapper=True, **options)(function))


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


FNV_START = 2166136261


def with_room(array: Array, length: int) -> Array:
    """`array`, or a zero-padded copy if it is shorter than `length`."""
    if length <= len(array):
        return array
    grown = np.zeros((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
