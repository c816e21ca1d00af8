"""Several source files as one module: all their declarations first, then what they define."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pycparser import c_ast

from facade import model
from facade.errors import require
from facade.model import Role
from facade.tools.c import declarations, declarators, initialisers
from facade.tools.c.context import Context, Global, Program
from facade.tools.c.ctypes import Function
from facade.tools.c.source import MAX_NESTING, Node, parse_file, refuse, source_of
from facade.tools.c.statements import translate_function

_HOOKS = {"camille_select": Role.SELECT, "camille_process": Role.PROCESS}
_AID, _DEFAULT = "__camille_aid", "__camille_default"
_FRAMES_PER_LEVEL = 20


def compile_c(
    name: str, paths: Sequence[Path], include_folders: Sequence[Path], defines: Sequence[str] = ()
) -> model.Module:
    program = Program()
    with _deep_recursion():
        trees = [parse_file(path, include_folders, defines) for path in paths]
        units = [_declare(Context(program), tree) for tree in trees]
        _complete_opaque_types(program)
        _give_exports_their_names(units)
        functions = [
            function for context, defined in units for function in _define(context, defined)
        ]
    for context, _ in units:
        for entity in (*context.names.values(), *program.externals.values()):
            if isinstance(entity, Global) and entity.first_use and entity.node is None:
                raise refuse(
                    entity.first_use, f"{entity.first_use.name} is declared, and never defined"
                )
    aid, default = (
        program.objects.pop(getattr(program.externals.get(n), "symbol", ""), None)
        for n in (_AID, _DEFAULT)
    )
    if aid:
        require(
            5 <= aid.size <= 16, source_of(program.externals[_AID].node), "an AID has 5 to 16 bytes"
        )
    return model.Module(
        name,
        tuple(functions),
        tuple(_with_lengths(item, program) for item in program.objects.values()),
        tuple(program.stickies),
        tuple(program.layouts.all),
        aid.data.ljust(aid.size, b"\0") if aid else b"",
        default is not None,
    )


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + MAX_NESTING * _FRAMES_PER_LEVEL)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def _declare(context: Context, tree: Node) -> tuple[Context, list[Global]]:
    """Gives what the file defines, in order."""
    defined: dict[Global, None] = {}
    for node in tree.ext:
        if declarations.declare_other(context, node):
            continue
        declaration = node.decl if isinstance(node, c_ast.FuncDef) else node
        if not isinstance(declaration, c_ast.Decl):
            raise refuse(node, "this kind of declaration is not part of C99")
        if (
            node is not declaration
            and "inline" in declaration.funcspec
            and not declaration.storage
            and declaration.name not in context.names
        ):
            declaration.storage = ["static"]  # C99's inline definition is not an external one
        type = declarators.type_of(context, declaration.type, declaration)
        if node is not declaration and isinstance(type, Function):
            type = replace(type, has_prototype=True)
        entity = declarations.declare_lasting(context, declaration, type)
        if node is not declaration:
            if entity.node is not None or not isinstance(type, Function):
                raise refuse(node, f"{declaration.name} is defined twice")
            entity.node, entity.type = node, type
        if entity.node is node:
            defined[entity] = None
    return context, list(defined)


def _complete_opaque_types(program: Program) -> None:
    """A struct that one file leaves incomplete is the one that another defines."""
    complete = {item.tag: item for item in program.definitions if item.members is not None}
    for item in program.definitions:
        if item.members is None and item.tag in complete:
            vars(item).update(vars(complete[item.tag]))


def _give_exports_their_names(units: list[tuple[Context, list[Global]]]) -> None:
    """A static of an earlier file may have taken the name of an external function."""
    holders = {
        e.symbol: e for context, _ in units for e in context.names.values() if isinstance(e, Global)
    }
    for name, entity in units[0][0].program.externals.items():
        holder = holders.get(name)
        if holder and not holder.is_external:
            holder.symbol, entity.symbol = entity.symbol, name


def _define(context: Context, defined: list[Global]) -> Iterator[model.Function]:
    for entity in defined:
        if isinstance(entity.node, c_ast.FuncDef):
            role = _HOOKS.get(entity.symbol, Role.EXPORT) if entity.is_external else Role.PRIVATE
            yield translate_function(context, entity, role)
        elif entity.symbol not in context.program.objects and all(
            s.name != entity.symbol for s in context.program.stickies
        ):
            initialisers.define_static(context, entity, entity.node.init, entity.node)


def _with_lengths(item: model.Object, program: Program) -> model.Object:
    def whole(link: model.Link) -> model.Link:
        target = program.objects.get(link.symbol)
        return link if link.length >= 0 else replace(link, length=target.size if target else 0)

    return replace(item, links=tuple(map(whole, item.links)))
