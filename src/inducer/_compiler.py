"""Where Numba's compiler is adjusted: what it optimises, how it passes tuples and when its cache is stale."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding
from numba import extending, types
from numba.core import cgutils
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from inducer._clock import stopped_clock


class LeanCompiler(Compiler):
    """Optimises each kernel once, and makes no machine code for functions that only kernels call.

    Numba would optimise a function twice and generate its code, and do it all again inside each caller.
    """

    def compile_extra(self, function: Any) -> Any:
        with stopped_clock():
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        kind = _LinkedLibrary if self.state.flags.no_cpython_wrapper else _KernelLibrary
        self.state.library = kind(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _KernelLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = (
            False  # most loops here are short, and would only mispredict their way to the remainder
        )
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _LinkedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link
        for module in (self._shared_module, self._final_module):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = "linkonce_odr"  # dropped where nothing calls it
        passes = binding.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class Bundle(types.Type):
    """A named tuple that kernels pass by address. Numba would copy out every field of every array at each call."""

    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"Bundle({fields.instance_class.__module__}.{fields.instance_class.__name__})")


@extending.register_model(Bundle)
class _BundleModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, bundle: Bundle) -> None:
        super().__init__(manager, bundle, manager.lookup(bundle.fields).get_value_type().as_pointer())


@extending.unbox(Bundle)
def _unbox(bundle: Bundle, python_tuple: Any, call: Any) -> Any:
    native = call.unbox(bundle.fields, python_tuple)
    return extending.NativeValue(cgutils.alloca_once_value(call.builder, native.value), native.is_error, native.cleanup)


@infer_getattr
class _FieldType(AttributeTemplate):
    key = Bundle

    def generic_resolve(self, bundle: Bundle, name: str) -> Any:
        return dict(zip(bundle.fields.fields, bundle.fields.types, strict=True)).get(name)


@extending.lower_getattr_generic(Bundle)
def _load_field(context: Any, builder: Any, bundle: Bundle, address: Any, name: str) -> Any:
    field = builder.load(cgutils.gep_inbounds(builder, address, 0, bundle.fields.fields.index(name)))
    field.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that it may leave loops
    return field


class PackageCache(FunctionCache):
    """Numba's cache, made stale by a change to any kernel's source. Numba itself watches only the one file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = self._impl.filename_base + ("-checked" if numba.config.BOUNDSCHECK else "")
        self._cache_file = IndexDataCacheFile(self._cache_path, name, _source_digest())


@cache
def _source_digest() -> str:
    package = Path(__file__).parent
    sources = [
        *(package / f"_{name}.py" for name in ("compiler", "jit", "simd")),
        *sorted((package / "algorithms").rglob("*.py")),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
