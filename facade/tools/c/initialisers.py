"""Initialisers (C11 6.7.9): which part of an object each expression is for, and its first bytes."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pycparser import c_ast

from facade.core import limits, model
from facade.tools.c import constants, ctypes, declarators, literals, places
from facade.tools.c.context import Context
from facade.tools.c.ctypes import Array, BitField, CType, Integer, Record
from facade.tools.c.source import Node, refuse

_EXPRESSIONS_WITHOUT_RECORDS = (c_ast.Constant, c_ast.BinaryOp)
_ELEMENTS_PER_VISIT = 16  # what a range is charged, so that no source takes long to expand


@dataclass(frozen=True)
class Entry:
    """An expression for a scalar or a whole struct, or a string for an array of characters."""

    offset: int
    type: CType
    node: Node

    @property
    def bytes(self) -> range:
        return range(self.offset, self.offset + (self.type.size or 0))


@dataclass
class _Cursor:
    """At the next part of one aggregate."""

    type: CType
    offset: int
    index: int = 0

    @property
    def part(self) -> tuple[CType, int] | None:
        """Its type and offset, or None past the last."""
        if isinstance(self.type, Array):
            if self.type.length is not None and self.index >= self.type.length:
                return None
            return self.type.element, self.offset + self.index * (self.type.element.size or 0)
        members = ctypes.definition_of(self.type).members
        if self.index >= len(members):
            return None
        return members[self.index].type, self.offset + members[self.index].offset

    @property
    def is_union(self) -> bool:
        return isinstance(self.type, Record) and self.type.definition.is_union

    def advance(self) -> None:
        if self.is_union:
            self.index = len(ctypes.definition_of(self.type).members)
        else:
            self.index += 1


def completed(context: Context, type: CType, node: Node) -> CType:
    """An array of no stated length is as long as its initialiser."""
    if not isinstance(type, Array) or type.length is not None or node is None:
        return type
    if text := _string_for(type, node):
        return replace(
            type, length=len(literals.text_of(text)) // literals.element_of(text).size + 1
        )
    if not isinstance(node, c_ast.InitList):
        raise refuse(node, "an array is initialised by a list in braces")
    return replace(type, length=_initialiser_list(context, ctypes.as_data(type), node, 0)[1])


def with_flexible_member(context: Context, type: CType, node: Node) -> CType:
    """As in gcc, a static struct's last array of no fixed length is as long as its initialiser."""
    if not (isinstance(type, Record) and type.definition.members and node):
        return type
    definition = type.definition
    *others, last = definition.members
    if (
        not isinstance(array := last.type, Array)
        or array.length is not None
        or not array.element.size
    ):
        return type
    unit = array.element.size

    def with_length(length: int) -> Record:
        members = [*others, replace(last, type=replace(array, length=length))]
        size = max(type.size or 0, last.offset + length * unit)
        return replace(type, definition=replace(definition, members=members, size=size))

    end = last.offset
    for entry in entries_of(context, with_length(limits.MAX_OBJECT_SIZE), node):
        is_whole = entry.type == replace(array, length=limits.MAX_OBJECT_SIZE)
        size = completed(context, array, entry.node).size if is_whole else entry.type.size
        end = max(end, entry.offset + (size or 0))
    return with_length(-(-(end - last.offset) // unit))


def entries_of(context: Context, type: CType, node: Node, offset: int = 0) -> list[Entry]:
    if isinstance(type, Array) and type.length is None:
        raise refuse(node, "a member array of no fixed length cannot be initialised")
    if text := _string_for(type, node):
        return [Entry(offset, type, text)]
    if isinstance(node, c_ast.CompoundLiteral) and context.is_static and isinstance(type, Record):
        is_same = declarators.usable_type(context, node.type) == type
        node = node.init if is_same else node
    if not isinstance(node, c_ast.InitList):
        if isinstance(type, Array):
            raise refuse(node, "an array is initialised by a list in braces")
        if ctypes.refusal_of(type) and getattr(node, "value", None) == "0":
            return []  # as in `= {0}`
        return [Entry(offset, ctypes.usable(type, node), node)]
    if isinstance(type, Array | Record):
        return _initialiser_list(context, type, node, offset)[0]
    if len(node.exprs) > 1 or any(isinstance(item, c_ast.NamedInitializer) for item in node.exprs):
        raise refuse(node.exprs[-1], f"{type} takes a single value")
    return entries_of(context, type, node.exprs[0], offset) if node.exprs else []


def _string_for(type: CType, node: Node) -> Node | None:
    """The string, in braces or not, that is for this array of characters."""
    if not (isinstance(type, Array) and isinstance(type.element, Integer)):
        return None
    if isinstance(node, c_ast.InitList) and len(node.exprs) == 1:
        node = node.exprs[0]
    is_text = literals.is_string(node) and literals.element_of(node).size == type.element.size
    return node if is_text else None


def _initialiser_list(
    context: Context, type: CType, node: Node, offset: int
) -> tuple[list[Entry], int]:
    """The entries of a list in braces, and how many of the aggregate's parts it reaches."""
    entries: list[Entry] = []
    path, length, end = [_Cursor(type, offset)], 0, offset
    chosen: dict[tuple[CType, int], int] = {}  # the member of each union, by its type and offset
    for designated, item in _designations(context, type, offset, node):
        path = designated or path
        while path[-1].part is None and len(path) > 1:
            path.pop()
            path[-1].advance()
        while (part := path[-1].part) and _are_braces_elided(context, part[0], item):
            path.append(_Cursor(*part))
        if part is None:
            raise refuse(item, f"too many initialisers for {type}")
        whole = Entry(part[1], part[0], item)
        # A whole aggregate, or another member of a union, undoes what was given for it before.
        undone = [whole] if whole.offset < end and isinstance(whole.type, Array | Record) else []
        for union in (cursor for cursor in path if cursor.is_union):
            if chosen.get((union.type, union.offset), union.index) != union.index:
                undone.append(Entry(union.offset, union.type, item))
            chosen[union.type, union.offset] = union.index
        for old in undone:
            entries = [entry for entry in entries if entry.offset not in old.bytes]
        entries += entries_of(context, whole.type, item, whole.offset)
        length, end = max(length, path[0].index + 1), max(end, whole.bytes.stop)
        path[-1].advance()
    return entries, length


def _are_braces_elided(context: Context, type: CType, item: Node) -> bool:
    """Whether the item is for the first part of an aggregate whose braces are left out."""
    if isinstance(item, c_ast.InitList) or _string_for(type, item):
        return False
    if isinstance(type, Array):
        return type.length is not None
    if not isinstance(type, Record):
        return False
    if isinstance(item, c_ast.CompoundLiteral):
        return declarators.usable_type(context, item.type) != type
    return isinstance(item, _EXPRESSIONS_WITHOUT_RECORDS) or context.type_of(item) != type


def _designations(
    context: Context, type: CType, offset: int, node: Node
) -> Iterator[tuple[list[_Cursor], Node]]:
    """Each with the cursors down to the part that it names, if any. A range repeats its item."""
    for item in node.exprs:
        if not isinstance(item, c_ast.NamedInitializer):
            yield [], item
            continue
        part, steps = type, []
        for designator in item.name:
            for indexes in _indexes(context, part, designator):
                steps.append(indexes)
                part = _part_at(_Cursor(part, 0, indexes[0]))[0]
        for number, chosen in enumerate(itertools.product(*steps), 1):
            if number % _ELEMENTS_PER_VISIT == 0:
                context.count_expression(item)
            path = [_Cursor(type, offset, chosen[0])]
            for index in chosen[1:]:
                path.append(_Cursor(*_part_at(path[-1]), index))
            yield path, item.expr


def _part_at(cursor: _Cursor) -> tuple[CType, int]:
    assert cursor.part is not None
    return cursor.part


def _indexes(context: Context, type: CType, designator: Node) -> list[range]:
    """For each step down that the designator takes, the parts that it names."""
    if isinstance(designator, c_ast.ID):
        if not isinstance(type, Record) or designator.name not in type.definition.paths:
            raise refuse(designator, f"{type} has no member {designator.name}")
        return [range(index, index + 1) for index in type.definition.paths[designator.name]]
    first, last = constants.bounds(context, designator.expr, "a designator must be a constant")
    for index in (first, last):
        if not isinstance(type, Array) or index < 0 or _Cursor(type, 0, index).part is None:
            raise refuse(designator, f"{type} has no element {index}")
    if not 0 <= last - first < limits.MAX_OBJECT_SIZE:
        fault = "empty" if first > last else "longer than any array"
        raise refuse(designator, f"the range from {first} to {last} is {fault}")
    return [range(first, last + 1)]


def string_image(entry: Entry) -> bytes:
    text, size = literals.text_of(entry.node), len(entry.bytes)
    if len(text) > size:
        raise refuse(entry.node, f"the string has {len(text)} characters, and the array {size}")
    return text.ljust(size, b"\0")


def image(
    context: Context, size: int, entries: list[Entry]
) -> tuple[bytes, tuple[model.Link, ...]]:
    data = bytearray(size)
    links: dict[int, model.Link] = {}
    scalar_of = functools.cache(functools.partial(constants.scalar, context))  # once for a range
    for entry in entries:
        type, span = entry.type, slice(entry.bytes.start, entry.bytes.stop)
        if isinstance(type, Record):
            raise refuse(entry.node, constants.NOT_CONSTANT)
        if isinstance(type, Array):
            data[span] = string_image(entry)
            continue
        scalar = type.declared if isinstance(type, BitField) else type
        value = scalar_of(entry.node, scalar)
        links.pop(entry.offset, None)
        if isinstance(value, model.Link):
            links[entry.offset] = replace(value, slot=entry.offset)
            continue
        if isinstance(type, BitField):
            mask, others = places.mask_of(type), int.from_bytes(data[span], "little")
            value = others & ~mask | value << type.shift & mask
        data[span] = value.to_bytes(len(entry.bytes), "little", signed=value < 0)
    return bytes(data), tuple(links.values())
