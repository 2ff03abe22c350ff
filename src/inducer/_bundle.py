"""How Numba passes a `@bundle` and reads its fields."""

from typing import Any

from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, infer_getattr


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
