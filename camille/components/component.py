"""What every component is to the loader: a `bind`."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from avr_backend.values import Word
from camille.binding.context import CompileContext
from camille.binding.values import Value
from facade.core.errors import RefusedError

_Binder = TypeVar("_Binder", bound=Callable[[Any, CompileContext], Value | Word])


def binds(*methods: str) -> Callable[[_Binder], _Binder]:
    """Marks the function that emits the binding of these methods."""

    def mark(binder: _Binder) -> _Binder:
        vars(binder)["methods"] = methods
        return binder

    return mark


class BindingFactory:
    """A subclass inherits the bindings of its parents, and may override any."""

    _binders: ClassVar[dict[str, Callable[[Any, CompileContext], Value | Word]]] = {}

    def __init_subclass__(cls) -> None:
        own = vars(cls).values()
        cls._binders = cls._binders | {m: f for f in own for m in getattr(f, "methods", ())}

    def bind(self, context: CompileContext) -> Value:
        """Adds the code of one invoke, and gives its result. May refuse."""
        binder = self._binders.get(context.invoke.method)
        if binder is None:
            raise RefusedError(f"nothing binds {context.invoke.method}", context.invoke.source)
        result = binder(self, context)
        return result if isinstance(result, Value) else Value(result)
