"""numba's compiler, without the work that it would do twice or never use.

Left alone, numba optimises every function and makes machine code of it. It then does both again in
each caller, and in that one's callers. Only the outermost copy ever runs.

This rests on numba's private names, which tests/network/test_compiler.py checks.
"""

import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils, codegen, compiler, registry, types
from numba.core.compiler_machinery import PassManager
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import NativeLowering
from numba.core.untyped_passes import InlineClosureLikes

from prequent.network.indexing import Lowering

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
    """numba compiles `min`, `np.empty` and the like anew for each set of a caller's flags."""
    flags = compiler.Flags()
    flags.nrt, flags.error_model = counts_references, "numpy"
    return flags


_PLAIN = types.Number | types.Boolean | types.Array | types.SliceType
_operations: dict[Any, Any] = {}


def _remembering(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """numba tries dozens of rules to type an operator, for each use and in each round."""

    def remembered(function: Any, args: Any, kws: Any) -> Any:
        if getattr(function, "__module__", None) != operator.add.__module__ or not all(
            isinstance(part, _PLAIN)
            for arg in args
            for part in (arg if isinstance(arg, types.BaseTuple) else [arg])
        ):
            return resolve(function, args, kws)
        if (key := (function, *args)) not in _operations:
            _operations[key] = resolve(function, args, kws)
        return _operations[key]

    return remembered


@contextmanager
def _replaced(owner: object, name: str, value: object) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


class _Passes(PassManager):  # type: ignore[misc]
    def run(self, state: Any) -> None:
        """Under numba's lock, so the only other functions affected are those that this calls."""
        typing = state.typingctx
        resolve = functools.partial(type(typing).resolve_function_type, typing)
        with (
            _replaced(state.targetctx.codegen(), "_library_class", _Library),
            _replaced(typing, "resolve_function_type", _remembering(resolve)),
            ConfigStack().enter(_flags_for_callees(state.flags.nrt)),
        ):
            super().run(state)


class Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        has_closures = any(map(inspect.iscode, self.state.func_id.code.co_consts))
        usual, passes = compiler.DefaultPassBuilder.define_nopython_pipeline, _Passes("nopython")
        for step, description in usual(self.state).passes:
            if has_closures or step is not InlineClosureLikes:
                passes.add_pass(Lowering if step is NativeLowering else step, description)
        passes.finalize()
        return [passes]


class Dispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile a function again for each constant that it is called with."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)
