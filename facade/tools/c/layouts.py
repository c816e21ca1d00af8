"""C's types as FAÇADE has them: the layouts of what holds pointers, the target that is inferred for
each `void *`, and the words by which an upgrade knows a persistent variable again."""

import hashlib
from collections.abc import Hashable

from networkx.utils import UnionFind

from facade.core.types import BYTES, FunctionType, InstanceType, Layout, RefType, Slot, Type
from facade.tools.c import ctypes
from facade.tools.c.ctypes import (
    Array,
    BitField,
    CType,
    Definition,
    Function,
    Instance,
    Integer,
    Pointer,
    Record,
    Void,
)
from facade.tools.casts import TO_HIDDEN_POINTERS, TO_VOID

_LONGEST_DESCRIPTION = 96  # the card stores it, so a longer one ends in a digest of the whole
_DIGEST_DIGITS = 16


class Voids:
    def __init__(self) -> None:
        self._groups = UnionFind()
        self._meetings: list[tuple[Void, CType]] = []
        self._meanings: dict[Hashable, CType] = {}
        self.is_settled = False
        self.has_doubts = False  # the translation has used meanings that have changed, or may

    def meet(self, a: CType, b: CType) -> None:
        """Notes that a value of one type becomes one of the other."""
        if self.is_settled or _is_data(a) or _is_data(b):
            return
        if isinstance(a, Void) and isinstance(b, Void):
            self._groups.union(a.origin, b.origin)
        elif isinstance(a, Void):
            self._meetings.append((a, b))
        elif isinstance(b, Void):
            self._meetings.append((b, a))
        elif type(a) is type(b):
            for pair in zip(a.parts, b.parts, strict=False):
                self.meet(*pair)

    def settle(self) -> None:
        self.is_settled, self.has_doubts = True, False
        meetings, self._meetings = self._meetings, []
        for void, type in meetings:
            group = self._groups[void.origin]
            if type.has_slots and group not in self._meanings and not self._mentions(type, group):
                self._meanings[group] = type

    def doubt(self, *types: CType) -> None:
        """Notes that these are used as bytes or as other types, so each `void` in them is bytes."""
        self.has_doubts |= not self.is_settled
        for type in types:
            if isinstance(type, Void) and self.meaning(type) is not type:
                del self._meanings[self._groups[type.origin]]
                self.has_doubts = True
            self.doubt(*type.parts)

    def meaning(self, type: CType) -> CType:
        """The type that a `void` stands for. Any other stands for itself."""
        if isinstance(type, Void) and self._meanings:
            return self._meanings.get(self._groups[type.origin], type)
        return type

    def _mentions(self, type: CType, group: Hashable) -> bool:
        if isinstance(type, Void) and self._groups[type.origin] == group:
            return True
        return any(self._mentions(part, group) for part in self.meaning(type).parts)


def _is_data(type: CType) -> bool:
    """The `void` of the library's functions is in no group."""
    return isinstance(type, Void) and type.origin is None


class Layouts:
    def __init__(self, voids: Voids) -> None:
        self._voids = voids
        self._names: dict[Hashable, str] = {}
        self._elements: dict[str, CType] = {}
        self.taken_for_data: set[Definition] = set()  # while they were incomplete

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
                slots = (
                    Slot(at, self.value_type(type)) for at, type in ctypes.pointers_in(element)
                )
                layouts.append(Layout(name, self.size_of(name), tuple(slots)))
        return layouts


def describe(type: CType) -> str:
    return _Describer().describe(type)


class _Describer:
    def __init__(self) -> None:
        self._records: dict[Definition, str] = {}

    def describe(self, type: CType) -> str:
        text = self._whole(type)
        if len(text) <= _LONGEST_DESCRIPTION:
            return text
        digest = hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_DIGITS]
        return f"{text[: _LONGEST_DESCRIPTION - _DIGEST_DIGITS - 1]}~{digest}"

    def _whole(self, type: CType) -> str:
        match type:
            case Integer(kind, is_bool):
                return "bool" if is_bool else str(kind)
            case BitField(declared, shift, width):
                return f"{self.describe(declared)}:{width}<<{shift}"
            case Array(element, length):
                return f"[{length or ''}]{self.describe(element)}"
            case Pointer(target):
                return f"*{_describe_target(target)}"
            case Record(definition):
                if definition not in self._records:
                    self._records[definition] = self._members(definition)
                return self._records[definition]
        return str(type)

    def _members(self, definition: Definition) -> str:
        """A member has its offset only where that is not plain."""
        parts, end = [], 0
        for member in definition.members:
            place = "" if member.offset == end else f"@{member.offset}"
            parts.append(f"{member.name or ''}{place}:{self.describe(member.type)}")
            end = 0 if definition.is_union else member.offset + (member.type.size or 0)
        return "{" + ("|" if definition.is_union else ",").join(parts) + "}"


def _describe_target(type: CType) -> str:
    """A struct goes by its size alone, for it may lead back to itself."""
    match type:
        case Record():
            return f"{{{type.size or ''}}}"
        case Instance(class_):
            return class_.name
        case Function(result, parameters):
            return f"({','.join(map(_describe_target, parameters))}){_describe_target(result)}"
        case Array(element, length):
            return f"[{length or ''}]{_describe_target(element)}"
        case Pointer(target):
            return f"*{_describe_target(target)}"
    return describe(type)
