"""Gives objects their first values: static ones as an image, and local ones by code."""

import functools
from dataclasses import replace

from facade.core import limits, model
from facade.core.model import Const, Symbol
from facade.core.types import Kind
from facade.tools.body import at, count
from facade.tools.c import constants, ctypes, declarators, initialisers, layouts, places
from facade.tools.c.context import Context, Global, InMemory, InVariable
from facade.tools.c.ctypes import Array, BitField, Class, CType, Integer, Pointer
from facade.tools.c.initialisers import Entry
from facade.tools.c.source import Node, refuse

_FEW_ENTRIES = 8  # more constants than these are copied from a table, not stored one by one


def define_static(context: Context, entity: Global, initialiser: Node, node: Node) -> None:
    was_static, context.is_static = context.is_static, True
    context.program.origins[entity.symbol] = node
    if class_ := ctypes.class_in(entity.type):
        if entity.is_secret:
            raise refuse(node, "an instance cannot be secret; keep the secret in a variable")
        _define_instances(context, entity, class_, initialiser, node)
    else:
        _define_data(context, entity, initialiser, node)
    context.is_static = was_static


def _define_data(context: Context, entity: Global, initialiser: Node, node: Node) -> None:
    program = context.program
    type = initialisers.with_flexible_member(context, entity.type, initialiser)
    size = ctypes.size_of(type, node)
    entries = [] if initialiser is None else initialisers.entries_of(context, type, initialiser)
    data, links = initialisers.image(context, size, entries)
    program.align(entity.symbol, type, entity.alignment)
    if entity.memory == "sticky":
        program.stickies[entity.symbol] = _sticky(entity, data, node)
        return
    size, layout = size or ctypes.innermost(type).size or 1, program.layouts.name_of(type)
    item = model.Object(entity.symbol, _kind_of(entity), size, layout, data.rstrip(b"\0"), links)
    if entity.memory == "paged":
        _check_paged(type, size, initialiser, node)
    if entity.memory:
        is_paged = entity.memory == "paged"
        item = replace(item, is_paged=is_paged, source_type=layouts.describe(entity.type))
    program.objects[entity.symbol] = replace(item, is_secret=entity.is_secret)


def _kind_of(entity: Global) -> Kind:
    if entity.memory:
        return Kind.PERSISTENT
    return Kind.CONSTANT if entity.type.is_const else Kind.RAM


def _check_paged(type: CType, size: int, initialiser: Node, node: Node) -> None:
    if type.has_slots or initialiser is not None:
        raise refuse(node, "a paged variable holds no pointers, and has no initialiser")
    if size % model.PAGE_SIZE:
        cause = f"a paged variable is whole pages of {model.PAGE_SIZE} bytes, and this has {size}"
        raise refuse(node, cause)


def _sticky(entity: Global, data: bytes, node: Node) -> model.Sticky:
    element = ctypes.innermost(entity.type)
    if not isinstance(element, Integer) or not data:
        raise refuse(node, "a sticky variable is an integer or an array of integers")
    if element.size > limits.MAX_STICKY_SIZE:
        most = 8 * limits.MAX_STICKY_SIZE
        raise refuse(node, f"a sticky integer has at most {most} bits, which are written at once")
    cells = (data[start : start + element.size] for start in range(0, len(data), element.size))
    values = tuple(int.from_bytes(cell, "little", signed=element.kind.signed) for cell in cells)
    return model.Sticky(entity.symbol, element.kind, values, entity.is_secret)


def table_of(context: Context, type: CType, entries: list[Entry]) -> Symbol | None:
    """The first value of a local object as a constant, if it is long and known now."""
    if type.has_slots or len(entries) <= _FEW_ENTRIES:
        return None
    nodes = dict.fromkeys(entry.node for entry in entries if not isinstance(entry.type, Array))
    if not all(constants.folded(context, node) for node in nodes):
        return None
    return context.program.constant(initialisers.image(context, type.size or 0, entries)[0])


def initialise_local(
    context: Context, place: InVariable | InMemory, entries: list[Entry], is_blank: bool
) -> None:
    """`is_blank` says that the object still holds the zeros that its frame began with."""
    body, size = context.body, place.type.size or 0
    if isinstance(place, InVariable):
        if not entries:
            body.assign(place.variable, Const(0, context.value_type(place.type)))
    elif table := table_of(context, place.type, entries):
        with body.accessing(place.type.holds_volatile):
            body.perform(place.reference, "move", table, count(size))
        return
    elif not is_blank and len(_bytes_set(entries)) < size:
        with body.accessing(place.type.holds_volatile):
            places.clear(context, place.reference, place.type)
    value_of = functools.cache(context.value_of)  # once for a range
    for entry in entries:
        part = place if isinstance(place, InVariable) else _part(context, place, entry)
        if isinstance(entry.type, Array):
            target, text = (
                places.address_of(context, part, entry.node).operand,
                initialisers.string_image(entry),
            )
            with body.accessing(part.type.holds_volatile):
                body.perform(target, "move", context.program.constant(text), count(len(text)))
        else:
            places.assign(context, part, value_of(entry.node), entry.node)


def _bytes_set(entries: list[Entry]) -> set[int]:
    whole = (entry for entry in entries if not isinstance(entry.type, BitField))
    return {offset for entry in whole for offset in entry.bytes}


def _part(context: Context, whole: InMemory, entry: Entry) -> InMemory:
    """Where there are pointers, a displacement stays within one element of an array."""
    offset, element = entry.offset, ctypes.innermost(whole.type)
    if element.has_slots and isinstance(whole.type, Array):
        index, offset = divmod(offset, element.size or 1)
        type = context.value_type(Pointer(element))
        reference = context.body.invoke(type, whole.reference, "step", at(index))
        whole = InMemory.whole(reference, element)
    return whole if entry.type == whole.type else places.part(whole, offset, entry.type)


def compound_literal(context: Context, node: Node) -> InMemory:
    type = initialisers.completed(context, declarators.usable_type(context, node.type), node.init)
    ctypes.size_of(type, node)
    if context.is_static:
        entity = Global(context.program.symbols.fresh("literal"), type, is_external=False)
        if context.is_evaluated:
            define_static(context, entity, node.init, node)
        return InMemory.whole(Symbol(entity.symbol), type)
    place = context.local_object("literal", type)
    entries = initialisers.entries_of(context, type, node.init)
    initialise_local(context, place, entries, is_blank=False)
    return place


def _define_instances(
    context: Context, entity: Global, class_: Class, initialiser: Node, node: Node
) -> None:
    """One instance, an array of them, or for a counted class a pool."""
    type, kind = entity.type, Kind.PERSISTENT if entity.memory else Kind.RAM
    count = (type.length or 0) if isinstance(type, Array) else 1
    if entity.memory not in ("", "persistent") or type.is_const:
        raise refuse(node, f"an instance cannot be {entity.memory or 'const'}")
    if ctypes.depth_of(type) > 1 or not 0 < count <= limits.MAX_INSTANCES:
        cause = f"an array of instances has one dimension, of 1 to {limits.MAX_INSTANCES}"
        raise refuse(node, cause)
    if kind not in class_.kinds:
        memory = "RAM" if entity.memory else "persistent memory; write CAMILLE_PERSISTENT"
        raise refuse(node, f"the instances of {class_.name} lie only in {memory}")
    if class_.is_counted and (initialiser is not None or not isinstance(type, Array)):
        raise refuse(
            node, f"{class_.name} is counted: declare a pool, an array with no initialiser"
        )
    fields = () if initialiser is None else _first_values(context, class_, type, initialiser)
    declared = model.Instances(entity.symbol, kind, count, class_.name, fields)
    context.program.instances[entity.symbol] = declared


def _first_values(
    context: Context, class_: Class, type: CType, initialiser: Node
) -> tuple[model.Fields, ...]:
    plain = ctypes.as_data(type)
    stride = ctypes.innermost(plain).size or 0
    if not stride:
        raise refuse(initialiser, f"{class_.name} has no field that this extension can set")
    entries = initialisers.entries_of(context, plain, initialiser)
    data, links = initialisers.image(context, plain.size or 0, entries)
    if links:
        raise refuse(initialiser, "the pointers in an instance start as null")
    found, start = [], 0
    for owner, fields in ctypes.with_fields(class_):
        size = fields.size or 0
        image = b"".join(data[at : at + size] for at in range(start, len(data), stride))
        if any(image):
            found.append(model.Fields(owner.name, image.rstrip(b"\0")))
        start += size
    return tuple(found)
