"""Call a kernel from another by its address, so that it is compiled only if it is needed."""

from functools import cached_property
from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic


class Apart:
    """A kernel with one signature. Python gives a caller its `address`, to be used in `call`."""

    def __init__(self, kernel: Any, signature: Any) -> None:
        self._kernel, self._signature = kernel, signature
        result, arguments = signature.return_type, signature.args

        def generate(context: Any, builder: Any, _: Any, operands: Any) -> Any:
            convention = context.call_conv
            kind = convention.get_function_type(result, arguments).as_pointer()
            given = cgutils.unpack_tuple(builder, operands[1])
            status, value = convention.call_function(
                builder, builder.inttoptr(operands[0], kind), result, arguments, given
            )
            with builder.if_then(status.is_error, likely=False):
                convention.return_status_propagate(builder, status)
            return value

        # numba refuses a call whose arguments it cannot convert to these.
        called = result(types.intp, types.Tuple(arguments))
        self.call = intrinsic(lambda context, address, given: (called, generate))

    @cached_property
    def address(self) -> int:
        self._kernel.compile(self._signature.args)
        compiled = self._kernel.overloads[self._signature.args]
        assert compiled.signature == self._signature
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
