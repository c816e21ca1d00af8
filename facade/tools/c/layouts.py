"""The FAÇADE types of C's values, and the layouts of what holds pointers."""

from collections.abc import Iterator

from facade import limits
from facade.errors import require
from facade.tools.c import ctypes
from facade.tools.c.ctypes import Array, CType, Integer, Pointer, Record, Void
from facade.types import BYTES, FunctionType, Layout, RefType, Slot, Type


def pointers_in(type: CType, offset: int = 0) -> Iterator[tuple[int, Pointer]]:
    match type:
        case Pointer():
            yield offset, type
        case Array(element, length) if element.has_slots:
            for index in range(length or 0):
                yield from pointers_in(element, offset + index * (element.size or 0))
        case Record(definition):
            for member in definition.members or ():
                yield from pointers_in(member.type, offset + member.offset)


class Layouts:
    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self.all: list[Layout] = []

    def value_type(self, type: CType) -> Type:
        """A struct or a union is passed as a reference to it."""
        match type:
            case Integer(kind):
                return kind
            case Pointer(ctypes.Function() as function):
                return self.function_type(function)
            case Pointer(target):
                return RefType(self.name_of(target))
        return RefType(self.name_of(type))

    def function_type(self, function: ctypes.Function) -> FunctionType:
        """A struct is returned through a first parameter."""
        parameters = tuple(map(self.value_type, function.parameters))
        if isinstance(function.result, Record):
            return FunctionType((self.value_type(function.result), *parameters), None)
        is_void = isinstance(function.result, Void)
        return FunctionType(parameters, None if is_void else self.value_type(function.result))

    def size_of(self, name: str) -> int:
        return next(layout.size for layout in self.all if layout.name == name)

    def name_of(self, type: CType) -> str:
        """The layout of an object of this type."""
        element = ctypes.innermost(type)
        if not element.has_slots:
            return BYTES
        key: object
        if isinstance(element, Record):
            key, stem = element.definition.shape, element.definition.tag or "record"
        else:
            key, stem = self.value_type(element), "slot"
        if key not in self._names:
            name = self._names[key] = f"{stem[:64]}.{len(self._names) + 1}"
            size = element.size or 0
            require(size <= limits.MAX_OBJECT_SIZE, None, f"{element} is too large")
            slots = tuple(
                Slot(at, self.value_type(pointer)) for at, pointer in pointers_in(element)
            )
            self.all.append(Layout(name, size, slots))
        return self._names[key]
