"""The matrix product of small networks, in tiles that stay in the processor's vector registers.

At these sizes BLAS spends much of its time packing its arguments, and `np.dot` takes long to
compile. Each result is one sum in a fixed order, so it depends on no thread count or tile size.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload

from fewtrials.arrays import Array
from fewtrials.jit.outline import out_of_line

_MANY_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
_WIDE = (4, 64) if _MANY_REGISTERS else (6, 16)  # rows and columns of a tile
_NARROW = (8, 16) if _MANY_REGISTERS else (8, 8)  # for the columns that are left over
_LONG, _WORD, _SINGLE = ir.IntType(64), ir.IntType(32), ir.FloatType()


def product(
    out: Array,
    left: Array,
    right: Array,
    biases: Array,
    shape: tuple[int, int, int],
    strides: tuple[int, int],
    floor: np.float32,
) -> None:
    """out = max(left @ right + biases, floor), on flat float32 arrays that may be longer.

    `shape` is (rows, depth, columns), each at least 1. `strides` are those of `left`, in entries.
    Empty biases count as 0. Compiled code runs the tiles below in place of this body.
    """
    rows, depth, columns = shape
    matrix = np.lib.stride_tricks.as_strided(left, (rows, depth), (4 * strides[0], 4 * strides[1]))
    result = matrix @ right[: depth * columns].reshape(depth, columns)
    result += biases[:columns] if len(biases) else 0
    out[: rows * columns] = np.maximum(result, floor).ravel()


class _Product:
    """Writes the machine code of one call."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:4], arguments, strict=False)
        ]
        self.out, self.left, self.right, self.biases = (array.data for array in arrays)
        self.biased = builder.icmp_signed(">", arrays[3].nitems, _LONG(0))
        self.rows, self.depth, self.columns = cgutils.unpack_tuple(builder, arguments[4])
        self.row_stride, self.depth_stride = cgutils.unpack_tuple(builder, arguments[5])
        self.floor = arguments[6]

    def write(self) -> None:
        builder = self.builder
        whole = builder.sub(self.columns, builder.urem(self.columns, _LONG(_WIDE[1])))
        for (height, lanes), first, stop in (
            (_WIDE, _LONG(0), whole),
            (_NARROW, whole, self.columns),
        ):
            with (
                cgutils.for_range_slice(builder, first, stop, _LONG(lanes)) as (column, _),
                cgutils.for_range_slice(builder, _LONG(0), self.rows, _LONG(height)) as (row, _),
            ):
                count = _LONG(lanes) if stop is whole else builder.sub(stop, column)
                self.tile(row, column, height, self.first_lanes(count, lanes))

    def tile(self, top: Any, column: Any, height: int, mask: Any) -> None:
        builder, lanes = self.builder, mask.type.count
        # A tile that overhangs computes the last row several times.
        last = builder.sub(self.rows, _LONG(1))
        rows = [builder.add(top, _LONG(offset)) for offset in range(height)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        biased = builder.and_(mask, self.spread(self.biased, lanes))
        biases = self.load(builder.gep(self.biases, [column]), biased)
        sums = [cgutils.alloca_once_value(builder, biases) for _ in rows]
        with cgutils.for_range(builder, self.depth) as loop:
            right = self.load(self.at(self.right, loop.index, self.columns, column), mask)
            along = builder.mul(loop.index, self.depth_stride)
            for row, total in zip(rows, sums, strict=True):
                left = builder.load(self.at(self.left, row, self.row_stride, along))
                terms = self.spread(left, lanes), right, builder.load(total)
                builder.store(self.call(f"fmuladd.v{lanes}f32", right.type, *terms), total)
        floor = self.spread(self.floor, lanes)
        for row, total in zip(rows, sums, strict=True):
            found = builder.load(total)
            found = builder.select(builder.fcmp_ordered("<", found, floor), floor, found)
            place = self.at(self.out, row, self.columns, column)
            self.call(f"masked.store.v{lanes}f32.p0", ir.VoidType(), found, place, _WORD(4), mask)

    def at(self, start: Any, row: Any, stride: Any, column: Any) -> Any:
        return self.builder.gep(start, [self.builder.add(self.builder.mul(row, stride), column)])

    def first_lanes(self, count: Any, lanes: int) -> Any:
        numbers = ir.VectorType(_LONG, lanes)([_LONG(lane) for lane in range(lanes)])
        return self.builder.icmp_signed("<", numbers, self.spread(count, lanes))

    def spread(self, number: Any, lanes: int) -> Any:
        empty = ir.VectorType(number.type, lanes)(None)
        first = self.builder.insert_element(empty, number, _WORD(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_WORD, lanes)(None))

    def load(self, place: Any, mask: Any) -> Any:
        kind = ir.VectorType(_SINGLE, mask.type.count)
        return self.call(
            f"masked.load.v{kind.count}f32.p0", kind, place, _WORD(4), mask, kind(None)
        )

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)


def _typed_product(
    typing: Any, out: Any, left: Any, right: Any, biases: Any, shape: Any, strides: Any, floor: Any
) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _Product(context, builder, signature, arguments).write()
        return context.get_dummy_value()

    flat, sizes = types.float32[::1], [types.UniTuple(types.int64, count) for count in (3, 2)]
    return types.void(flat, flat, flat, flat, *sizes, types.float32), generate


_tiled = intrinsic(_typed_product)


def _call_tiled(*arguments: Any) -> None:
    out_of_line()
    _tiled(*arguments)


def _choose(*arguments: Any) -> Any:
    return _call_tiled


_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
overload(product, strict=False, jit_options=_OPTIONS)(_choose)
