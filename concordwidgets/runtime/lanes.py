"""Eight numbers that a kernel can treat as one.

Give a kernel arrays of `Lanes` in place of floats, and the same source does eight problems at once
on the processor's vector instructions. It may use + - * /, and `if_positive` in place of a branch
on a value. This file is plumbing, written with numba's extension API, and holds no statistics.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import carray, extending, types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, overload, register_model

intrinsic: Any = extending.intrinsic  # whose own annotations count the context as an argument

WIDTH = 8
_BYTES = 8 * WIDTH
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_NUMBERS = (types.Float, types.Integer, types.Boolean)


class Lanes(types.Type):
    """A plain number converts to lanes that all hold it."""

    def __init__(self) -> None:
        super().__init__("Lanes")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _NUMBERS) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, _NUMBERS) else None


LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    """In an array it is a packed record, which may lie at any address."""

    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)

    def get_data_type(self) -> Any:
        return ir.LiteralStructType([_VECTOR], packed=True)

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.insert_value(self.get_data_type()(ir.Undefined), value, 0)

    def from_data(self, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 0)


def _spread(context: Any, builder: Any, kind: Any, _: Lanes, value: Any) -> Any:
    number, index = context.cast(builder, value, kind, types.float64), ir.IntType(32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


def _common_type(*kinds: Any) -> Any:
    return LANES if LANES in kinds else types.float64


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values)

        return LANES(LANES, LANES), generate

    def implement(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if LANES in (left, right) else None

    for each in operators:
        overload(each, strict=False)(implement)


for _kind in _NUMBERS:
    lower_cast(_kind, Lanes)(_spread)
_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


@intrinsic
def if_positive(context: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """`then if test > 0 else otherwise`, for floats or for each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        positive = builder.fcmp_ordered(">", values[0], values[0].type(None))
        return builder.select(positive, *values[1:])

    kind = _common_type(test, then, otherwise)
    return kind(kind, kind, kind), generate


@intrinsic
def _pointer_to(context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(LANES)(types.uintp), generate


def as_lanes(floats: np.ndarray) -> Any:
    """In a kernel, see an array from `empty` as one of lanes. The caller must keep it alive."""
    raise NotImplementedError("Lanes exist only inside a kernel.")


@overload(as_lanes, strict=False)
def _as_lanes(floats: Any) -> Any:
    return lambda floats: carray(_pointer_to(floats.ctypes.data), floats.shape[:-1])


def empty(*shape: int) -> np.ndarray:
    """Floats with a last axis of lanes, each set of which fills one line of the cache."""
    size = int(np.prod(shape)) * WIDTH
    room = np.empty(size + WIDTH)
    start = -room.ctypes.data % _BYTES // 8
    return room[start : start + size].reshape(*shape, WIDTH)
