"""The FAÇADE types of C's values, and the layouts of what holds pointers."""

from collections.abc import Hashable, Iterator

from facade.core.types import BYTES, FunctionType, InstanceType, Layout, RefType, Slot, Type
from facade.tools.c import ctypes
from facade.tools.c.ctypes import Array, CType, Function, Instance, Integer, Pointer, Record, Void
from facade.tools.c.voids import Voids
from facade.tools.casts import TO_HIDDEN_POINTERS, TO_VOID


def pointers_in(type: CType, offset: int = 0) -> Iterator[tuple[int, Pointer]]:
    """Each pointer in an object of this type, with its offset."""
    match type:
        case Pointer():
            yield offset, type
        case Array(element, length) if element.has_slots:
            for index in range(length or 0):
                yield from pointers_in(element, offset + index * (element.size or 0))
        case Record(definition) if definition.has_slots:
            for member in definition.members:
                yield from pointers_in(member.type, offset + member.offset)


class Layouts:
    def __init__(self, voids: Voids) -> None:
        self._voids = voids
        self._names: dict[Hashable, str] = {}
        self._elements: dict[str, CType] = {}
        self.taken_for_data: set[ctypes.Definition] = set()  # while they were incomplete

    def value_type(self, type: CType) -> Type:
        """A struct or a union is passed as a reference to it."""
        match type:
            case Integer(kind):
                return kind
            case Pointer(Function() as function):
                return self.function_type(function)
            case Pointer(Instance(class_)):
                return InstanceType(class_.name)
            case Pointer(target):
                return self._reference_to(target)
        return self._reference_to(type)

    def _reference_to(self, type: CType) -> RefType:
        name, element = self.name_of(type), ctypes.innermost(type)
        holds_pointers = isinstance(element, Record) and element.definition.holds_pointers
        if name == BYTES and (holds_pointers or isinstance(element, Void)):
            return TO_HIDDEN_POINTERS if holds_pointers else TO_VOID
        return RefType(name)

    def function_type(self, function: Function) -> FunctionType:
        """A struct is returned through a first parameter."""
        parameters = tuple(map(self.value_type, function.parameters))
        if isinstance(function.result, Record):
            parameters = (self.value_type(function.result), *parameters)
            return FunctionType(parameters, None, function.does)
        result = None if isinstance(function.result, Void) else self.value_type(function.result)
        return FunctionType(parameters, result, function.does)

    def name_of(self, type: CType) -> str:
        """The layout of an object of this type."""
        element = ctypes.innermost(self._voids.meaning(type))
        if isinstance(element, Record) and element.size is None:
            self.taken_for_data.add(element.definition)
        if not element.has_slots:
            return BYTES
        key: Hashable
        if isinstance(element, Record):
            definition = element.definition
            key, stem = element, definition.tag or definition.alias or "record"
        else:
            key, stem = self.value_type(element), "slot"
        if key not in self._names:
            name = self._names[key] = f"{stem.replace('$', '_')}.{len(self._names) + 1}"
            self._elements[name] = element
        return self._names[key]

    def size_of(self, name: str) -> int:
        return self._elements[name].size or 0

    def all(self) -> list[Layout]:
        """Those named so far, and those that their slots name in turn."""
        layouts: list[Layout] = []
        while len(layouts) < len(self._elements):
            for name, element in list(self._elements.items())[len(layouts) :]:
                slots = (Slot(at, self.value_type(type)) for at, type in pointers_in(element))
                layouts.append(Layout(name, self.size_of(name), tuple(slots)))
        return layouts
