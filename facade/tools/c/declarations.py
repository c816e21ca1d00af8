"""Declarations that name types, functions and objects that last."""

from pycparser import c_ast

from facade.tools.c import constants, declarators, initialisers, literals
from facade.tools.c.context import Context, Global, TypeName
from facade.tools.c.ctypes import Array, CType, Function, Pointer, Record
from facade.tools.c.source import Node, refuse


def declare_other(context: Context, node: Node) -> bool:
    """Handles a declaration that names no object or function. Tells whether it was one."""
    match node:
        case c_ast.Typedef():
            context.names[node.name] = TypeName(declarators.type_of(context, node.type, node))
        case c_ast.Decl(name=None):
            declarators.type_of(context, node.type, node.type)
        case c_ast.StaticAssert():
            if not constants.integer(context, node.cond, "a static assertion must be a constant"):
                message = (
                    literals.text_of(node.message).decode(errors="replace") if node.message else ""
                )
                raise refuse(node, f"static assertion failed: {message!r}")
        case c_ast.Pragma():
            pass
        case _:
            return False
    return True


def declare_global(context: Context, node: Node, type: CType) -> Global:
    """Joins the declaration to those of the same name before it, in this file or another."""
    is_static = "static" in node.storage
    is_local = is_static and not context.at_file_scope
    known = context.names.maps[0].get(node.name) or (
        None if is_local else context.names.maps[-1].get(node.name)
    )
    if known is None and not is_static:
        known = context.program.externals.get(node.name)
    if known is None:
        symbols = context.program.symbols
        known = Global(symbols.fresh(node.name), type, is_external=not is_static)
        if known.is_external:
            context.program.externals[node.name] = known
    if not isinstance(known, Global) or (is_local and node.name in context.names.maps[0]):
        raise refuse(node, f"{node.name} is declared twice")
    if not _agree(known.type, type):
        raise refuse(node, f"{node.name} is declared as {type}, and before as {known.type}")
    if _is_vague(known.type):
        known.type = type
    known.memory = declarators.memory_of(node) or known.memory
    context.names[node.name] = known
    return known


def _is_vague(type: CType) -> bool:
    return not type.has_prototype if isinstance(type, Function) else type.size is None


def _agree(a: CType, b: CType) -> bool:
    match a, b:
        case Function(), Function():
            has_parameters = a.has_prototype and b.has_prototype
            pairs = [(a.result, b.result), *zip(a.parameters, b.parameters, strict=False)]
            return all(_agree(x, y) for x, y in pairs) and (
                not has_parameters or len(a.parameters) == len(b.parameters)
            )
        case Array(), Array():
            return _agree(a.element, b.element) and (
                a.length == b.length or None in (a.length, b.length)
            )
        case Pointer(), Pointer():
            return _agree(a.target, b.target)
        case Record(), Record() if None in (a.size, b.size):
            return a.definition.tag == b.definition.tag
    return a == b


def declare_lasting(context: Context, node: Node, type: CType) -> Global:
    """A function, or an object that is static or external. An array gets its length at once."""
    entity = declare_global(context, node, type)
    if isinstance(type, Function) or ("extern" in node.storage and node.init is None):
        return entity
    declarators.usable(type, node)
    if entity.node is not None and entity.node.init is not None:
        if node.init is not None:
            raise refuse(node, f"{node.name} is defined twice")
        return entity
    entity.node = node
    if node.init is not None and entity.type.size is None:
        entries = initialisers.entries_of(context, entity.type, node.init)
        entity.type = initialisers.completed(entity.type, entries)
    return entity
