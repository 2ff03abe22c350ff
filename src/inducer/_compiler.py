"""Where Numba's compiler is adjusted: the work that it may skip, and what it optimises.

Only kernels are affected, and never the user's own Numba code.
"""

import operator
import secrets
from copy import copy
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import cgutils, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.cpu import CPUContext
from numba.core.runtime import rtsys
from numba.np import arrayobj

# They serve closures, array expressions and reference counts, none of which a kernel has.
_NEEDLESS_PASSES = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites, typed_passes.IRLegalization
_RESOLVED: dict[tuple[Any, ...], tuple[Any, Any]] = {}


class LeanCompiler(Compiler):
    """Optimises each kernel once, and makes no machine code for functions that only kernels call.

    Numba would optimise a function twice and generate its code, and do it all again inside each caller.
    """

    def define_pipelines(self) -> Any:
        state = self.state
        # Numba counts from 1 in each process, so two closures from two processes could come to share a symbol.
        state.func_id.unique_id = secrets.randbits(48)
        state.typingctx = _RememberingTyper(state.typingctx)
        state.targetctx = _LeanContext.like(state.targetctx)
        kind = _LinkedLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        [pipeline] = super().define_pipelines()
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class _RememberingTyper:
    """A typing context that resolves `int64 + int64` once. Numba tries dozens of templates at each use."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not isinstance(function, types.Function | types.NumberClass):
            return self._context.resolve_function_type(function, arguments, keywords)
        chosen = getattr(function, "_impl_keys", {})  # where lowering looks for the implementation
        if (key := (function, *arguments)) not in _RESOLVED:
            signature = self._context.resolve_function_type(function, arguments, keywords)
            _RESOLVED[key] = signature, signature and chosen.get(signature.args)
        signature, implementation = _RESOLVED[key]
        if implementation is not None:  # The user's own code may since have chosen another, such as one with fastmath.
            chosen[signature.args] = implementation
        return signature


class _LeanContext(CPUContext):
    """Reaches an array's items and length directly. Numba copies the array's record to the stack for each."""

    @classmethod
    def like(cls, context: Any) -> Any:
        lean = copy(context)
        lean.__class__ = cls
        return lean

    def refresh(self) -> None:
        """After each look-up that fails. The compiler has just done the slow part, which is finding the registries."""
        for registry in self._registries:
            self.install_registry(registry)

    def make_array(self, kind: Any) -> Any:
        return cgutils.create_struct_proxy(kind) if type(kind) is types.Array else super().make_array(kind)

    def get_function(self, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        if function == "__array__":  # Each use of an array asks for this, which only wrappers of arrays have.
            raise NotImplementedError
        if isinstance(function, types.Function) and signature.args and type(signature.args[0]) is types.Array:
            access = _ACCESSES.get(function.typing_key)
            if access is _length or (access and _names_one_item(*signature.args[:2])):
                return lambda builder, values, *_, **__: access(self, builder, signature.args, values)
        return super().get_function(function, signature, _firstcall)


def _index_types(index: Any) -> tuple[Any, ...]:
    return tuple(index) if isinstance(index, types.BaseTuple) else (index,)


def _names_one_item(array: Any, index: Any) -> bool:
    kinds = _index_types(index)
    return len(kinds) == array.ndim and all(isinstance(kind, types.Integer) for kind in kinds)


def _item_address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    model = context.data_model_manager[kinds[0]]
    shape, strides = (
        cgutils.unpack_tuple(builder, model.get(builder, values[0], part)) for part in ("shape", "strides")
    )
    given = cgutils.unpack_tuple(builder, values[1]) if isinstance(kinds[1], types.BaseTuple) else [values[1]]
    indices = [
        arrayobj.fix_integer_index(context, builder, *axis)
        for axis in zip(_index_types(kinds[1]), given, shape, strict=True)
    ]
    data, layout = model.get(builder, values[0], "data"), kinds[0].layout
    return cgutils.get_item_pointer2(
        context, builder, data, shape, strides, layout, indices, boundscheck=context.enable_boundscheck
    )


def _load_item(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return arrayobj.load_item(context, builder, kinds[0], _item_address(context, builder, kinds, values))


def _store_item(context: Any, builder: Any, kinds: Any, values: Any) -> None:
    address = _item_address(context, builder, kinds, values)
    arrayobj.store_item(context, builder, kinds[0], context.cast(builder, values[2], kinds[2], kinds[0].dtype), address)


def _length(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.extract_value(context.data_model_manager[kinds[0]].get(builder, values[0], "shape"), 0)


_ACCESSES = {operator.getitem: _load_item, operator.setitem: _store_item, len: _length}


class _Library(JITCodeLibrary):
    def add_linking_library(self, library: Any) -> None:
        if library is not rtsys.library:  # reference counting, which Numba links into every function
            super().add_linking_library(library)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name == "wrapper":  # It only unpacks Python's arguments, and is optimised with the whole.
            return
        for function in module.functions:
            if not function.is_declaration:
                builder = self._codegen._pass_builder()
                builder.getFunctionPassManager().run(function, builder)


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = False  # Most loops here are short, and would only mispredict their way to the rest.
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)

    def finalize(self) -> None:
        super().finalize()
        counts_references = any(function.name.startswith("NRT_") for function in self._final_module.functions)
        if counts_references or self.has_dynamic_globals:
            raise TypeError(f"{self.name} allocates or holds an address, so it would not work from the cache.")


class _LinkedLibrary(_Library):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link
        for module in (self._shared_module, self._final_module):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = "linkonce_odr"  # dropped where nothing calls it
        passes = binding.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())
