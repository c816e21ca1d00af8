"""Declarations of types, functions and static objects, and their linkage (C11 6.2.2)."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pycparser import c_ast

from facade.core.model import Symbol
from facade.core.types import Does
from facade.tools.c import (
    arrays,
    classes,
    constants,
    ctypes,
    declarators,
    exports,
    initialisers,
    library,
    marks,
)
from facade.tools.c.context import Context, Global, TypeName
from facade.tools.c.ctypes import Array, CType, Function, Record
from facade.tools.c.source import TOO_DEEP, Node, is_standard_header, refuse
from facade.tools.names import Inlining


def external_declarations(context: Context, nodes: Iterable[Node]) -> list[Global]:
    """Gives the functions and objects that they declare."""
    declared = []
    for node in nodes:
        with within_depth(node):
            if isinstance(node, c_ast.FuncDef):
                type = declarators.type_of(context, node.decl.type)
                assert isinstance(type, Function)
                declared.append(
                    _function(context, node.decl, replace(type, has_prototype=True), node)
                )
            elif not declare_other(context, node):
                declared.append(
                    declare_global(context, node, declarators.type_of(context, node.type))
                )
    return declared


def declare_global(context: Context, node: Node, type: CType) -> Global:
    return (
        _function(context, node, type)
        if isinstance(type, Function)
        else _object(context, node, type)
    )


@contextlib.contextmanager
def within_depth(node: Node) -> Iterator[None]:
    """Types can refer to each other in chains that no limit on syntax bounds."""
    try:
        yield
    except RecursionError:
        raise refuse(node, TOO_DEEP) from None


def declare_other(context: Context, node: Node) -> bool:
    """Handles a declaration that names no object or function. Tells whether it was one."""
    match node:
        case c_ast.Typedef():
            _typedef(context, node)
        case c_ast.Decl(name=None, type=c_ast.Struct() | c_ast.Union()):
            if found := marks.of(node, marks.OF_CLASSES):
                classes.declare(context, node, found)
            else:
                declarators.struct_or_union(context, node.type, is_new=True)
        case c_ast.Decl(name=None):
            marks.of(node)
            declarators.type_of(context, node.type)
        case c_ast.StaticAssert() if set(marks.read(node.cond)) & set(exports.DIRECTIVES):
            if not context.at_file_scope:
                raise refuse(node, "this belongs outside any function")
            context.program.directives.append((context, node))
        case c_ast.StaticAssert():
            constants.check_assertion(context, node)
        case _:
            return False
    return True


def _typedef(context: Context, node: Node) -> None:
    if node.storage != ["typedef"]:
        raise refuse(node, "a typedef has no other storage class")
    type = declarators.type_of(context, node.type)
    if context.at_file_scope:
        arrays.check_is_fixed(type, node)
    if isinstance(type, Record):
        type.definition.alias = type.definition.alias or node.name
    if context.names.maps[0].get(node.name) != TypeName(type):
        context.declare(node, TypeName(type))


def _function(context: Context, node: Node, type: Function, body: Node = None) -> Global:
    """`body` is the whole definition, if the declaration is one."""
    if node.init is not None:
        raise refuse(node, "a function cannot have an initialiser")
    is_inline = "inline" in node.funcspec and "extern" not in node.storage
    type = _with_declared_effects(context, node, type)
    entity = _link(context, node, type, is_inline)
    if entity.is_external:
        entity.is_inline &= is_inline  # each of its declarations must say so
    else:
        entity.is_inline |= is_inline
    context.program.requests |= {
        inlining.request(entity.symbol) for inlining in Inlining if inlining.value in node.funcspec
    }
    exports.declare(context, entity, type, node)
    entity.is_inline &= not entity.is_shared
    if body is None:
        return entity
    if entity.node is None or (entity.file is not context and _is_inline(entity.node)):
        entity.node, entity.file, entity.type = body, context, type
    elif entity.file is context or not _is_inline(body):
        raise refuse(node, f"{node.name} is defined twice")
    return entity


def _is_inline(definition: Node) -> bool:
    return "inline" in definition.decl.funcspec


def _object(context: Context, node: Node, type: CType) -> Global:
    """One that is static or external. An array gets its length at once."""
    arrays.check_is_fixed(type, node)
    entity = _link(context, node, type)
    entity.alignment = max(entity.alignment, declarators.asked_alignment(context, node.align))
    memory = marks.memory_of(node)
    if memory and entity.memory not in ("", memory):
        raise refuse(node, f"{node.name} is declared {memory}, and before {entity.memory}")
    entity.memory = memory or entity.memory
    entity.is_secret |= "secret" in marks.of(node, marks.OF_VARIABLES)
    if entity.is_secret:
        entity.constant = None
    if memory == "paged":
        context.program.paged.add(Symbol(entity.symbol))
    if "extern" in node.storage and node.init is None:
        return entity
    if entity.node is not None and entity.node.init is not None:
        if node.init is not None:
            raise refuse(node, f"{node.name} is defined twice")
        return entity
    entity.node, entity.file = node, context
    if ctypes.refusal_of(type):  # it is refused if anything reaches it
        return entity
    if isinstance(type, Array) and isinstance(entity.type, Array):
        type = replace(type, length=entity.type.length)
    entity.type = initialisers.completed(context, type, node.init)
    if not (entity.memory or entity.is_secret):
        entity.constant = constants.of_variable(context, type, node.init)
    return entity


def _link(context: Context, node: Node, type: CType, is_inline: bool = False) -> Global:
    """Joins the declaration to those of the same name before it, in this file or another."""
    program, is_static = context.program, "static" in node.storage
    if len(set(node.storage) - {"_Thread_local"}) > 1 or {"auto", "register"} & set(node.storage):
        raise refuse(node, f"{node.name} cannot be {' '.join(node.storage)}")
    known = context.names.maps[0].get(node.name)
    if known is None and not is_static:
        outermost = context.names.maps[-1].get(node.name)
        known = outermost if isinstance(outermost, Global) else program.externals.get(node.name)
    is_undefined = isinstance(known, Global) and known.is_external and known.node is None
    if is_static and is_undefined and library.file_of(node.name):
        known = None  # a header has declared it, and a program may have a static of that name
    if known is None:
        symbol = program.symbols.fresh(node.name, _scope_of(context, node) if is_static else "")
        known = Global(symbol, type, is_external=not is_static, is_inline=is_inline)
        if known.is_external:
            program.externals[node.name] = known
    elif not isinstance(known, Global) or (is_static and not context.at_file_scope):
        raise refuse(node, f"{node.name} is declared twice")
    assert isinstance(known, Global)
    if is_static and known.is_external:
        raise refuse(node, f"{node.name} is declared static, and before without")
    if not ctypes.agree(known.type, type) and library.file_of(node.name):
        # A program may have its own `itoa`, say, which is not as our header declares it.
        if is_standard_header(node.coord.file):
            type = known.type
        elif known.node is None and known.first_use is None:
            known.type = type
    if not ctypes.agree(known.type, type):
        raise refuse(node, f"{node.name} is declared as {type}, and before as {known.type}")
    program.voids.unify(known.type, type)
    if known.type.size is None and not getattr(known.type, "has_prototype", False):
        known.type = type
    context.names[node.name] = known
    return known


def _scope_of(context: Context, node: Node) -> str:
    """An upgrade goes by symbols, so that of a static must not depend on the order of the code."""
    is_common = node.name in context.program.common_names
    return context.function_name or (context.file_name if is_common else "")


def _with_declared_effects(context: Context, node: Node, type: Function) -> Function:
    """Any one declaration may have the mark, so a definition need not repeat its header's."""
    known = context.names.maps[-1].get(node.name)
    if known is None and "static" not in node.storage:
        known = context.program.externals.get(node.name)
    if not (isinstance(known, Global) and isinstance(known.type, Function)):
        return type
    if known.type.does is Does.ALL:
        known.type = replace(known.type, does=type.does)
    return replace(type, does=known.type.does) if type.does is Does.ALL else type
