"""Copies and clears whole objects: pointers go one by one, and the data between them in runs."""

from facade.core.model import Const, Operand
from facade.core.types import DATA, Int
from facade.tools.body import at, count
from facade.tools.c import ctypes
from facade.tools.c.context import Context
from facade.tools.c.ctypes import CType, Pointer
from facade.tools.c.layouts import pointers_in


def clear(context: Context, target: Operand, type: CType) -> None:
    element = ctypes.innermost(type)
    if element.has_slots and element is not type:
        number = (type.size or 0) // (element.size or 1)
        copy_elements(context, target, None, element, count(number))
    else:
        copy_object(context, target, None, type)


def copy_object(context: Context, target: Operand, source: Operand | None, type: CType) -> None:
    """With no source, clears the target."""
    body, done = context.body, 0
    for offset, pointer in pointers_in(type):
        _copy_data(context, target, source, done, offset)
        slot = context.value_type(pointer)
        value = Const(0, slot) if source is None else body.invoke(slot, source, "load", at(offset))
        body.perform(target, "store", at(offset), value)
        done = offset + pointer.size
    _copy_data(context, target, source, done, type.size or 0)


def _copy_data(
    context: Context, target: Operand, source: Operand | None, start: int, end: int
) -> None:
    if start == end:
        return
    body, size = context.body, count(end - start)
    run = body.invoke(DATA, target, "slice", at(start), size)
    if source is None:
        body.perform(run, "fill", Const(0, Int.U8), size)
    else:
        body.perform(run, "move", body.invoke(DATA, source, "slice", at(start), size), size)


def copy_elements(
    context: Context, target: Operand, source: Operand | None, element: CType, number: Operand
) -> None:
    """In the order that is right if the two overlap."""
    body, type = context.body, context.value_type(Pointer(element))
    index, step, left = body.variable(Int.I16), body.variable(Int.I16), body.variable(Int.U16)
    loop, done = body.new_label(), body.new_label()
    body.assign(left, number)
    body.assign(index, at(0))
    body.assign(step, at(1))
    body.jump_when(left, "==", count(0), done)
    if source is not None:
        body.jump_when(target, "<=", source, loop)
        body.assign(index, body.invoke(Int.U16, left, "-", count(1)))
        body.assign(step, at(-1))
    body.label(loop)
    origin = source and body.invoke(type, source, "step", index)
    copy_object(context, body.invoke(type, target, "step", index), origin, element)
    body.assign(index, body.invoke(Int.I16, index, "+", step))
    body.assign(left, body.invoke(Int.U16, left, "-", count(1)))
    body.jump_if(left, loop)
    body.label(done)
