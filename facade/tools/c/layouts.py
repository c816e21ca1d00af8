"""C's types as FAÇADE has them: the layouts of what holds pointers, the target that is inferred for
each `void *`, and the words by which an upgrade knows a persistent variable again."""

import functools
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
    """What each `void *` points to.

    A FAÇADE reference knows where the pointers in its target are, and a cast that forgets is dear.
    So the `void *`s that are converted to each other form a group, which points to one type that
    holds pointers if it can, and to bytes if not. A first translation finds the groups.
    """

    def __init__(self) -> None:
        self._groups = UnionFind()
        self._constraints: list[tuple[Void, CType]] = []
        self._targets: dict[Hashable, CType] = {}
        self.is_solved = False
        self.is_stale = False  # the translation has used targets that have changed, or may

    def unify(self, a: CType, b: CType) -> None:
        """Notes that a value of one type becomes one of the other."""
        is_library = any(isinstance(type, Void) and type.origin is None for type in (a, b))
        if self.is_solved or is_library:  # whose `void` is in no group
            return
        if isinstance(a, Void) and isinstance(b, Void):
            self._groups.union(a.origin, b.origin)
        elif isinstance(a, Void):
            self._constraints.append((a, b))
        elif isinstance(b, Void):
            self._constraints.append((b, a))
        elif type(a) is type(b):
            for pair in zip(a.parts, b.parts, strict=False):
                self.unify(*pair)

    def solve(self) -> None:
        self.is_solved, self.is_stale = True, False
        constraints, self._constraints = self._constraints, []
        for void, type in constraints:
            group = self._groups[void.origin]
            if type.has_slots and group not in self._targets and not self._mentions(type, group):
                self._targets[group] = type

    def demote(self, *types: CType) -> None:
        """Notes that these are used as bytes or as other types, so each `void` in them is bytes."""
        self.is_stale |= not self.is_solved
        for type in types:
            if isinstance(type, Void) and self.inferred(type) is not type:
                del self._targets[self._groups[type.origin]]
                self.is_stale = True
            self.demote(*type.parts)

    def inferred(self, type: CType) -> CType:
        """The type that a `void` stands for. Any other stands for itself."""
        if isinstance(type, Void) and self._targets:
            return self._targets.get(self._groups[type.origin], type)
        return type

    def _mentions(self, type: CType, group: Hashable) -> bool:
        if isinstance(type, Void) and self._groups[type.origin] == group:
            return True
        return any(self._mentions(part, group) for part in self.inferred(type).parts)


class Layouts:
    def __init__(self, voids: Voids) -> None:
        self._voids = voids
        self._names: dict[Hashable, str] = {}
        self._elements: dict[str, CType] = {}
        self.used_incomplete: set[Definition] = set()  # while they were incomplete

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
        element = ctypes.innermost(self._voids.inferred(type))
        if isinstance(element, Record) and element.size is None:
            self.used_incomplete.add(element.definition)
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
    """Names of typedefs and tags are left out, since changing one changes no byte's meaning."""
    match type:
        case Integer(kind, is_bool):
            text = "bool" if is_bool else str(kind)
        case BitField(declared, shift, width):
            text = f"{describe(declared)}:{width}<<{shift}"
        case Array(element, length):
            text = f"[{length or ''}]{describe(element)}"
        case Record(definition):
            text = _describe_members(definition)
        case _:
            text = _describe_target(type) if isinstance(type, Pointer) else str(type)
    if len(text) <= _LONGEST_DESCRIPTION:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:_DIGEST_DIGITS]
    return f"{text[: _LONGEST_DESCRIPTION - _DIGEST_DIGITS - 1]}~{digest}"


@functools.lru_cache(maxsize=1024)  # or structs that each hold the last twice would take for ever
def _describe_members(definition: Definition) -> str:
    """A member has its offset only where that is not plain."""
    parts, end = [], 0
    for member in definition.members:
        place = "" if member.offset == end else f"@{member.offset}"
        parts.append(f"{member.name or ''}{place}:{describe(member.type)}")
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
