"""Initialisers: which part of an object each expression is for, and the object that results."""

from dataclasses import dataclass, replace

from pycparser import c_ast

from facade import model
from facade.model import Symbol
from facade.tools.c import (
    constants,
    conversions,
    ctypes,
    declarators,
    expressions,
    literals,
    places,
)
from facade.tools.c.context import Context, Global, InMemory, InVariable
from facade.tools.c.ctypes import Array, CType, Integer, Record
from facade.tools.c.source import Node, refuse
from facade.types import Kind

_FEW_BYTES = 8


@dataclass(frozen=True)
class Entry:
    """An expression for a scalar or a whole struct, or a string for an array of characters."""

    offset: int
    type: CType
    node: Node


@dataclass
class _Cursor:
    """The next part of one aggregate."""

    type: CType
    offset: int
    index: int = 0

    @property
    def part(self) -> tuple[CType, int] | None:
        if isinstance(self.type, Array):
            is_past = self.type.length is not None and self.index >= self.type.length
            return (
                None
                if is_past
                else (self.type.element, self.offset + self.index * (self.type.element.size or 0))
            )
        members = ctypes.definition_of(self.type).members or []
        return (
            (members[self.index].type, self.offset + members[self.index].offset)
            if self.index < len(members)
            else None
        )

    def advance(self) -> None:
        is_union = isinstance(self.type, Record) and self.type.definition.is_union
        self.index = (
            len(ctypes.definition_of(self.type).members or []) if is_union else self.index + 1
        )


def _is_text_for(type: CType, node: Node) -> bool:
    is_bytes = (
        isinstance(type, Array) and isinstance(type.element, Integer) and type.element.size == 1
    )
    return is_bytes and literals.is_string(node)


def entries_of(context: Context, type: CType, node: Node, offset: int = 0) -> list[Entry]:
    if not isinstance(node, c_ast.InitList):
        if isinstance(type, Array) and not _is_text_for(type, node):
            raise refuse(node, "an array is initialised by a list in braces")
        return [Entry(offset, type, node)]
    if not isinstance(type, Array | Record) or (node.exprs and _is_text_for(type, node.exprs[0])):
        if len(node.exprs) > 1:
            raise refuse(node.exprs[1], "too many initialisers")
        return entries_of(context, type, node.exprs[0], offset) if node.exprs else []
    entries, path = [], [_Cursor(type, offset)]
    for item in node.exprs:
        if isinstance(item, c_ast.NamedInitializer):
            path, item = _designated(context, _Cursor(type, offset), item), item.expr
        while path[-1].part is None and len(path) > 1:
            path.pop()
            path[-1].advance()
        while (part := path[-1].part) and _is_inside(context, part[0], item):
            path.append(_Cursor(*part))
        if part is None:
            raise refuse(item if item.coord else node, "too many initialisers")
        entries += entries_of(context, part[0], item, part[1])
        path[-1].advance()
    return entries


def _is_inside(context: Context, type: CType, item: Node) -> bool:
    """Whether the item is for the first part of an aggregate whose braces are left out."""
    if isinstance(item, c_ast.InitList) or _is_text_for(type, item):
        return False
    return isinstance(type, Array) or (
        isinstance(type, Record) and expressions.type_of(context, item) != type
    )


def _designated(context: Context, cursor: _Cursor, item: Node) -> list[_Cursor]:
    path: list[_Cursor] = []
    for designator in item.name:
        type = (path[-1].part or (ctypes.VOID,))[0] if path else cursor.type
        if isinstance(designator, c_ast.ArrayDesignator) and isinstance(type, Array):
            index = constants.integer(context, designator.expr, "a designator must be a constant")
            indexes = (
                [index] if index >= 0 and (type.length is None or index < type.length) else None
            )
        elif isinstance(designator, c_ast.ID) and isinstance(type, Record):
            indexes = type.definition.path_to(designator.name)
        else:
            indexes = None
        if indexes is None:
            raise refuse(getattr(designator, "expr", designator), f"{type} has no such part")
        for index in indexes:
            part = path[-1].part if path else (cursor.type, cursor.offset)
            assert part is not None
            path.append(_Cursor(*part, index))
    return path


def completed(type: CType, entries: list[Entry]) -> CType:
    """An array of no stated length is as long as its initialiser."""
    if not isinstance(type, Array) or type.length is not None:
        return type
    if entries and entries[0].type is type:
        return replace(type, length=len(literals.text_of(entries[0].node)) + 1)
    last = max((entry.offset for entry in entries), default=-1)
    return replace(type, length=last // (type.element.size or 1) + 1)


def _text(entry: Entry) -> bytes:
    text = literals.text_of(entry.node)
    size = len(text) + 1 if entry.type.size is None else entry.type.size
    if len(text) > size:
        raise refuse(entry.node, f"the string has {len(text)} characters, and the array {size}")
    return text.ljust(size, b"\0")


def _image(context: Context, size: int, entries: list[Entry]) -> tuple[bytes, list[model.Link]]:
    data = bytearray(size)
    links: dict[int, model.Link] = {}
    for entry in entries:
        if isinstance(entry.type, Record):
            raise refuse(entry.node, "the initialiser of a static object must be a constant")
        value = (
            _text(entry)
            if isinstance(entry.type, Array)
            else constants.scalar(context, entry.node, entry.type)
        )
        links.pop(entry.offset, None)
        if isinstance(value, model.Link):
            links[entry.offset] = replace(value, slot=entry.offset)
            continue
        if isinstance(value, int):
            value = value.to_bytes(entry.type.size or 0, "little", signed=value < 0)
        if entry.offset + len(value) > size:
            raise refuse(
                entry.node, "an array of no fixed length cannot be initialised in a struct"
            )
        data[entry.offset : entry.offset + len(value)] = value
    return bytes(data), list(links.values())


def define_static(context: Context, entity: Global, initialiser: Node, node: Node) -> None:
    was_static, context.is_static = context.is_static, True
    entries = [] if initialiser is None else entries_of(context, entity.type, initialiser)
    type = entity.type = entity.type if initialiser is None else completed(entity.type, entries)
    data, links = _image(context, declarators.size_of(type, node), entries)
    context.is_static = was_static
    element = ctypes.innermost(type)
    if entity.memory == "sticky":
        if not isinstance(element, Integer) or not data:
            raise refuse(node, "a sticky variable is an integer or an array of integers")
        cells = (data[at : at + element.size] for at in range(0, len(data), element.size))
        values = tuple(int.from_bytes(cell, "little", signed=element.kind.signed) for cell in cells)
        context.program.stickies.append(model.Sticky(entity.symbol, element.kind, values))
        return
    kind = Kind.PERSISTENT if entity.memory else Kind.CONSTANT if type.is_const else Kind.RAM
    layout = context.program.layouts.name_of(type)
    item = model.Object(
        entity.symbol, kind, len(data) or 1, layout, data.rstrip(b"\0"), tuple(links)
    )
    context.program.objects[entity.symbol] = item


def is_constant(context: Context, entries: list[Entry]) -> bool:
    def is_literal(entry: Entry) -> bool:
        if not isinstance(entry.type, Integer):
            return isinstance(entry.type, Array)
        with context.aside() as body:
            return (
                isinstance(expressions.value_of(context, entry.node).operand, model.Const)
                and not body.code
            )

    return all(map(is_literal, entries))


def initialise_local(
    context: Context, place: InVariable | InMemory, entries: list[Entry], node: Node, is_blank: bool
) -> None:
    """`is_blank` says that the object still holds the zeros that its frame began with."""
    size = place.type.size or 0
    if (
        isinstance(place, InMemory)
        and not place.type.has_slots
        and len(entries) > _FEW_BYTES
        and is_constant(context, entries)
    ):
        table = context.program.constant(_image(context, size, entries)[0])
        context.body.perform(place.reference, "move", table, places.count(size))
        return
    is_covered = (
        sum(entry.type.size or 0 for entry in {e.offset: e for e in entries}.values()) == size
    )
    if isinstance(place, InMemory) and not is_blank and not is_covered:
        places.clear(context, place, node)
    for entry in entries:
        part = (
            place
            if isinstance(place, InVariable) or entry.type == place.type
            else places.part(place, entry.offset, entry.type)
        )
        if isinstance(entry.type, Array):
            text = _text(entry)
            target = places.address_of(
                context, replace(part, type=replace(entry.type, length=len(text))), node
            )
            context.body.perform(
                target.operand, "move", context.program.constant(text), places.count(len(text))
            )
        else:
            value = expressions.value_of(context, entry.node)
            places.write(
                context, part, conversions.assignable(context, value, entry.type, entry.node), node
            )


def compound_literal(context: Context, node: Node) -> InMemory:
    where = node if node.coord else node.type
    type = declarators.usable(declarators.type_of(context, node.type, where), where)
    if context.is_static:
        entity = Global(context.program.symbols.fresh("literal"), type, is_external=False)
        define_static(context, entity, node.init, where)
        return InMemory(Symbol(entity.symbol), 0, entity.type, entity.type)
    entries = entries_of(context, type, node.init)
    type = completed(type, entries)
    declarators.size_of(type, where)
    place = context.local_object("literal", type)
    initialise_local(context, place, entries, where, is_blank=False)
    return place
