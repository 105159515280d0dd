"""numba's compiler, without the work that it would do twice or never use.

Left alone, numba optimises every function and makes machine code of it. It then does both again in
each caller, and in that one's callers. Only the outermost copy ever runs.

These classes override private methods. Should numba rename one, kernels only compile more slowly.
"""

import functools
import inspect
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler, registry, types
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.ir import SetItem
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes

# How numba's symbols begin.
_NUMBA, _PYTHON_WRAPPER, _ENVIRONMENT = "_ZN", "_ZN7cpython", "_ZN08NumbaEnv"
_C_WRAPPER = "cfunc."


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's code. Unless it is called from outside, it waits to be linked into another."""

    _is_called_from_outside = False

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if function.is_declaration or function.linkage not in ("", "external"):
                continue
            if function.name.startswith(_C_WRAPPER):
                if not self._is_called_from_outside:
                    return  # numba's versions of NumPy's functions come with one
            elif function.name.startswith(_PYTHON_WRAPPER) or not function.name.startswith(_NUMBA):
                self._is_called_from_outside = True
        super().add_ir_module(ir_module)

    def _optimize_final_module(self) -> None:
        if self._is_called_from_outside:
            super()._optimize_final_module()
            return
        module: Any = self._final_module  # type: ignore[has-type]
        for function in module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = binding.Linkage.linkonce_odr
        # numba still writes the address of each function's environment to a variable.
        variables = self.codegen._create_empty_module(self.name)
        for variable in module.global_variables:
            if variable.name.startswith(_ENVIRONMENT):
                address = ir.GlobalVariable(variables, cgutils.voidptr_t, variable.name)
                address.linkage, address.initializer = "common", cgutils.voidptr_t(None)
        self._shared_module, self._final_module = module, binding.parse_assembly(str(variables))


@functools.cache
def _flags_for_callees(counts_references: bool) -> Any:
    flags = compiler.Flags()
    flags.nrt, flags.error_model = counts_references, "numpy"
    return flags


@register_pass(mutates_CFG=False, analysis_only=False)
class _UnsignIndexes(FunctionPass):  # type: ignore[misc]
    """In a module that sets `NO_NEGATIVE_INDEXES`, spare each index the test of its sign."""

    _name = "unsign_indexes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for step, signature in list(state.calltypes.items()):
            if isinstance(step, SetItem) or getattr(step, "op", None) == "getitem":
                array, index, *value = signature.args
                axes = index if isinstance(index, types.BaseTuple) else [index]
                if isinstance(array, types.Array) and all(
                    isinstance(axis, types.Integer) for axis in axes
                ):
                    index = types.UniTuple(types.uintp, len(axes)) if axes is index else types.uintp
                    del state.calltypes[step]
                    state.calltypes[step] = signature.replace(args=(array, index, *value))
        return True


class _Passes(PassManager):  # type: ignore[misc]
    def run(self, state: Any) -> None:
        """numba compiles `min`, `np.empty` and the like anew for each set of a caller's flags."""
        generator = state.targetctx.codegen()
        # Under numba's lock, so the only other functions affected are those that this one calls.
        usual, generator._library_class = generator._library_class, _Library
        try:
            with ConfigStack().enter(_flags_for_callees(state.flags.nrt)):
                super().run(state)
        finally:
            generator._library_class = usual


class Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = _Passes("nopython")
        passes.passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state).passes
        # This one is slow even where there is no comprehension or closure.
        if not any(map(inspect.iscode, self.state.func_id.code.co_consts)):
            passes.passes = [each for each in passes.passes if each[0] is not InlineClosureLikes]
        if self.state.func_id.func.__globals__.get("NO_NEGATIVE_INDEXES"):
            passes.add_pass_after(_UnsignIndexes, NopythonRewrites)
        passes.finalize()
        return [passes]


class Dispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile a function again for each constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)
