"""A short way to compile the reading and writing of one number in an array.

That is most of what kernels do, and numba's general way emits several times as much code for it.
A module that sets `NO_NEGATIVE_INDEXES` also spares these indexes the test of their sign.
"""

from typing import Any

from numba.core import cgutils, config, lowering, types
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering
from numba.np.arrayobj import load_item, store_item


class _Lower(lowering.Lower):  # type: ignore[misc]
    def lower_getitem(self, resty: Any, expr: Any, value: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(value, index)) is None:
            return super().lower_getitem(resty, expr, value, index, signature)
        kind = self.typeof(value.name)
        number = load_item(self.context, self.builder, kind, address)
        return self.context.cast(self.builder, number, kind.dtype, resty)

    def lower_setitem(self, target_var: Any, index_var: Any, value_var: Any, signature: Any) -> Any:
        if (address := self._address(target_var, index_var)) is None:
            return super().lower_setitem(target_var, index_var, value_var, signature)
        kind = self.typeof(target_var.name)
        number = self._cast_var(value_var, signature.args[2])
        number = self.context.cast(self.builder, number, signature.args[2], kind.dtype)
        return store_item(self.context, self.builder, kind, number, address)

    def _address(self, array: Any, index: Any) -> Any:
        """None unless each axis of an array of numbers has an integer."""
        context, builder = self.context, self.builder
        kind, index_kind = self.typeof(array.name), self.typeof(index.name)
        is_tuple = isinstance(index_kind, types.BaseTuple)
        axes = list(index_kind) if is_tuple else [index_kind]
        if config.BOUNDSCHECK or not (
            type(kind) is types.Array
            and isinstance(kind.dtype, types.Number | types.Boolean)
            and len(axes) == kind.ndim
            and all(isinstance(axis, types.Integer) for axis in axes)
        ):
            return None
        model, whole = context.data_model_manager[kind], self.loadvar(array.name)
        shape = cgutils.unpack_tuple(builder, model.get(builder, whole, "shape"))
        strides = None
        if kind.layout == "A":
            strides = cgutils.unpack_tuple(builder, model.get(builder, whole, "strides"))
        given = self.loadvar(index.name)
        positions = cgutils.unpack_tuple(builder, given) if is_tuple else [given]
        may_wrap = not self.func_ir.func_id.func.__globals__.get("NO_NEGATIVE_INDEXES")
        for at, axis in enumerate(axes):
            position = context.cast(builder, positions[at], axis, types.intp)
            if axis.signed and may_wrap:
                is_negative = builder.icmp_signed("<", position, position.type(0))
                position = builder.select(is_negative, builder.add(position, shape[at]), position)
            positions[at] = position
        data = model.get(builder, whole, "data")
        return cgutils.get_item_pointer2(
            context, builder, data, shape, strides, kind.layout, positions
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(NativeLowering):  # type: ignore[misc]
    _name = "lowering_with_short_indexing"
    lowering_class = _Lower
