"""Arguments that are laid out in memory once, and then passed by their address."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import NativeValue, intrinsic, register_model, unbox

SHORT = 10  # an axis up to this length is compiled in

Place = tuple[int, ...]  # in nested tuples


class Known(NamedTuple):
    """What the compiler may assume about the arguments.

    Short loops then unroll, flags cost no test, and small arrays live in registers.
    """

    flags: tuple[tuple[Place, bool], ...] = ()
    last_axes: tuple[tuple[Place, int, int], ...] = ()  # with the axis's number and length
    small_arrays: tuple[tuple[Place, tuple[int, ...]], ...] = ()  # with the shape


def known_about(value: Any) -> Known:
    leaves = list(_leaves(value, ()))
    arrays = [(place, leaf) for place, leaf in leaves if isinstance(leaf, np.ndarray)]
    owners = [id(array if array.base is None else array.base) for _, array in arrays]
    short = [
        (place, array, owners.count(owner) == 1)
        for (place, array), owner in zip(arrays, owners, strict=True)
        if array.ndim and array.size and array.shape[-1] <= SHORT
    ]
    return Known(
        flags=tuple((place, leaf) for place, leaf in leaves if type(leaf) is bool),
        last_axes=tuple((place, array.ndim - 1, array.shape[-1]) for place, array, _ in short),
        # A copy of an array that shares its memory with another would come apart from it.
        small_arrays=tuple(
            (place, array.shape)
            for place, array, alone in short
            if alone and max(array.shape) <= SHORT and array.flags.carray
        ),
    )


def _leaves(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    for position, part in enumerate(value):
        if isinstance(part, tuple):
            yield from _leaves(part, (*place, position))
        else:
            yield (*place, position), part


class Address(types.CPointer):  # type: ignore[misc]
    """A pointer that Python passes as an integer."""

    def __init__(self, content: Any, known: Known) -> None:
        self.known = known
        super().__init__(content)
        self.name += str(tuple(known))

    @property
    def key(self) -> object:
        return self.dtype, self.known


def _put(typing: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.pack_value(builder, value, arguments[1], arguments[0])
        return context.get_dummy_value()

    return types.void(address, value), generate


def _borrow(typing: Any, address: Any) -> Any:
    """The arguments, with what is known filled in and the small arrays copied to the stack."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = context.unpack_value(builder, address.dtype, arguments[0])
        data, shape = _fields(context)
        for place, flag in address.known.flags:
            value = builder.insert_value(value, context.get_constant(types.bool_, flag), [*place])
        for place, axis, length in address.known.last_axes:
            constant = context.get_constant(types.intp, length)
            value = builder.insert_value(value, constant, [*place, shape, axis])
        for place, lengths in address.known.small_arrays:
            heap = builder.extract_value(value, [*place, data])
            stack = cgutils.alloca_once(builder, heap.type.pointee, math.prod(lengths))
            _copy(builder, heap, stack, math.prod(lengths))
            value = builder.insert_value(value, stack, [*place, data])
        return value

    return address.dtype(address), generate


def _give_back(typing: Any, address: Any, borrowed: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        original = context.unpack_value(builder, address.dtype, arguments[0])
        data, _ = _fields(context)
        for place, lengths in address.known.small_arrays:
            stack, heap = (
                builder.extract_value(x, [*place, data]) for x in (arguments[1], original)
            )
            _copy(builder, stack, heap, math.prod(lengths))
        return context.get_dummy_value()

    return types.void(address, borrowed), generate


def _fields(context: Any) -> tuple[int, int]:
    model = context.data_model_manager[types.float64[:]]
    return model.get_field_position("data"), model.get_field_position("shape")


def _copy(builder: Any, source: Any, target: Any, size: int) -> None:
    for entry in range(size):
        number = builder.load(cgutils.gep(builder, source, entry))
        builder.store(number, cgutils.gep(builder, target, entry))


def _unbox(kind: Any, number: Any, boxing: Any) -> Any:
    pointer = boxing.pyapi.long_as_voidptr(number)
    return NativeValue(boxing.builder.bitcast(pointer, boxing.context.get_value_type(kind)))


put, borrow, give_back = intrinsic(_put), intrinsic(_borrow), intrinsic(_give_back)
register_model(Address)(models.PointerModel)
unbox(Address)(_unbox)
