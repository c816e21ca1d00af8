"""Declarations of classes, their fields and their methods.

A class is a struct with a mark. Its members are its fields, so a header that leaves the struct
incomplete keeps them private, as with any opaque type of C.
"""

from pycparser import c_ast

from facade.core import limits, model
from facade.core.policy import FREE, NEW
from facade.core.types import BYTES, Kind
from facade.tools.c import (
    descriptions,
    effects,
    marks,
    signatures,
)
from facade.tools.c.context import Context, Global, Program
from facade.tools.c.ctypes import (
    Array,
    Class,
    CType,
    Definition,
    Function,
    Instance,
    Member,
    Pointer,
    Record,
)
from facade.tools.c.source import Node, refuse, source_of

_MEMORIES = {"ram_only": Kind.RAM, "persistent_only": Kind.PERSISTENT}


def declare(context: Context, node: Node, found: marks.Marks) -> None:
    """`node` declares a struct by itself, and `found` are its marks."""
    name = node.type.name
    if not (isinstance(node.type, c_ast.Struct) and name and context.at_file_scope):
        raise refuse(node, "a class is a struct with a tag, outside any function")
    if not name.isidentifier() or name == model.CARD.name:
        raise refuse(node, f"{name} cannot name a class")
    if set(found) == {"public"}:
        raise refuse(node, f"only a class can be public; write CAMILLE_CLASS struct {name}")
    if not isinstance(context.tags.get(name), Instance | None):
        raise refuse(node, f"{name} is a plain tag already; declare the class before any use of it")
    new = _described(context, name, found, node)
    known = context.program.classes.setdefault(name, new)
    if known.description != new.description:
        raise refuse(node, f"the class {name} is declared otherwise at {source_of(known.node)}")
    context.declare_tag(name, Instance(known))
    context.declared_type(node.type)


def _described(context: Context, name: str, found: marks.Marks, node: Node) -> Class:
    """It inherits where it may lie, and whether it is counted."""
    parent = _parent(context, found["extends"], node) if "extends" in found else None
    kinds = parent.kinds if parent else Kind.WRITABLE
    for mark in set(found).intersection(_MEMORIES):
        kinds &= _MEMORIES[mark]
    if not kinds:
        raise refuse(node, f"that leaves no memory for the instances of {name}")
    if parent and "counted" in found and not parent.is_counted:
        raise refuse(node, f"{name} cannot be counted, since {parent.name} is not")
    is_counted = parent.is_counted if parent else "counted" in found
    extension = signatures.extension_of(found, node)
    is_own = extension in ("", context.program.name)
    return Class(name, parent, extension, is_counted, kinds, node, is_own)


def _parent(context: Context, arguments: list[Node], node: Node) -> Class:
    name = marks.texts(arguments, 1, node)[0].removeprefix("struct ")
    type = context.tags.get(name)
    if not isinstance(type, Instance):
        raise refuse(node, f"{name} is not a class")
    if len(type.of.lineage) >= limits.MAX_CLASS_DEPTH:
        raise refuse(node, f"classes have at most {limits.MAX_CLASS_DEPTH} levels")
    return type.of


def define_fields(class_: Class, fields: Record, node: Node) -> None:
    """The module that does so has the class. Several of its files may, if they agree."""
    if class_.fields not in (None, fields):
        raise refuse(node, f"struct {class_.name} is defined twice")
    for ancestor in class_.lineage[1:]:
        for name in fields.definition.paths:
            if ancestor.has_field(name):
                raise refuse(node, f"{ancestor.name} has a field {name} already")
    class_.fields, class_.is_own = fields, True


def declare_method(entity: Global, type: Function, node: Node) -> None:
    match type.parameters:
        case [Pointer(Instance(class_)), *_]:
            selector = node.name.removeprefix(f"{class_.name}_")
        case _:
            raise refuse(
                node, f"the first parameter of the method {node.name} must point to a class"
            )
    if selector == node.name or not selector.isidentifier():
        raise refuse(node, f"a method of {class_.name} has a name like {class_.name}_NAME")
    if selector in (NEW, FREE):
        raise refuse(node, f"a method cannot be named {selector}, which a policy has a use for")
    if class_.extension and not entity.is_external:
        raise refuse(node, f"{node.name} cannot be static: a method is as public as its class")
    if class_.methods.setdefault(selector, entity.symbol) != entity.symbol and not entity.method:
        raise refuse(node, f"the method {node.name} is declared twice")
    entity.method = (class_, selector)


def check(program: Program, entities: list[Global]) -> None:
    """Once every file has made its declarations."""
    methods = {entity.method: entity for entity in entities if entity.method}
    for class_, selector in sorted(methods, key=lambda method: len(method[0].lineage)):
        entity = methods[class_, selector]
        name = f"{class_.name}_{selector}"
        if class_.is_own and entity.node is None:
            raise refuse(entity.declaration, f"the method {name} is declared, and never defined")
        if entity.node is not None and not class_.is_own:
            cause = f"{class_.name} is a class of {class_.extension}: extend it to override {name},"
            raise refuse(entity.node, f"{cause} or define struct {class_.name} if it is yours")
        if class_.parent and (ancestor := class_.parent.with_method(selector)):
            _check_override(entity, methods[ancestor, selector])
            effects.inherit(entity, methods[ancestor, selector])
    for entity in entities:
        if isinstance(entity.node, c_ast.FuncDef):
            _check_name(program, entity)


def _check_override(new: Global, old: Global) -> None:
    assert isinstance(new.type, Function) and isinstance(old.type, Function)
    ours = new.type.result, new.type.parameters[1:], new.accesses[1:]
    theirs = old.type.result, old.type.parameters[1:], old.accesses[1:]
    if ours != theirs:
        cause = f"{signatures.prototype(new)} cannot override {signatures.prototype(old)}"
        raise refuse(new.node or new.declaration, cause)


def _check_name(program: Program, entity: Global) -> None:
    """A function that looks like an override and is none would never be called in its place."""
    assert isinstance(entity.type, Function)
    name = entity.node.decl.name
    if name in program.classes:
        raise refuse(entity.node, f"{name} is the name of a class")
    match entity.type.parameters:
        case [Pointer(Instance(class_)), *_] if not entity.method:
            ancestor = class_.with_method(name.removeprefix(f"{class_.name}_"))
            if ancestor and name.startswith(f"{class_.name}_"):
                cause = f"to override the method of {ancestor.name}, write CAMILLE_METHOD"
                raise refuse(entity.node, f"{cause} before {name}")


def translated(program: Program, class_: Class) -> model.Class:
    """Of another extension's class, a module says only what it relies on."""
    parent, source = class_.parent.name if class_.parent else None, source_of(class_.node)
    if not class_.is_own:
        return model.Class(class_.name, parent, source, is_counted=class_.is_counted)
    fields = class_.fields
    size, layout = (fields.size or 0, program.layouts.name_of(fields)) if fields else (0, BYTES)
    flags = bool(class_.extension), class_.is_counted
    source_type = descriptions.describe(fields) if fields else ""
    return model.Class(class_.name, parent, source, size, layout, class_.kinds, *flags, source_type)


def with_fields(class_: Class) -> list[tuple[Class, Record]]:
    """It and its ancestors whose fields this module knows, from the top down."""
    return [(item, item.fields) for item in reversed(class_.lineage) if item.fields]


def as_data(type: CType) -> CType:
    """What an initialiser sees: a struct of all those fields."""
    if isinstance(type, Array):
        return Array(as_data(type.element), type.length)
    if not isinstance(type, Instance):
        return type
    whole = Definition(type.of.name, is_union=False, size=0)
    for _, fields in with_fields(type.of):
        start, first = whole.size or 0, len(whole.members)
        members = fields.definition.members
        whole.members += [Member(item.name, item.type, start + item.offset) for item in members]
        for name, (index, *rest) in fields.definition.paths.items():
            whole.paths[name] = (first + index, *rest)
        whole.size = start + (fields.size or 0)
    return Record(whole)
