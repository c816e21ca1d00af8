"""Several source files as one module: all their declarations first, then what they define."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pycparser import c_ast

from facade import model
from facade.model import Role
from facade.tools.c import constants, declarations, declarators, library, objects, tidying
from facade.tools.c.context import Context, Global, Program
from facade.tools.c.ctypes import Function
from facade.tools.c.layouts import Layouts
from facade.tools.c.limits import MAX_NESTING, MAX_READINGS
from facade.tools.c.source import Node, descendants, refuse, source_of
from facade.tools.c.statements import translate_function
from facade.tools.c.syntax import TOO_DEEP, parse_file
from facade.tools.c.voids import Voids
from facade.types import DATA, FunctionType, Int, Kind

_HOOKS = {"camille_select": Role.SELECT, "camille_process": Role.PROCESS}
_HOOK_TYPE = FunctionType((DATA,), Int.U16)
_AID, _DEFAULT = "__camille_aid", "__camille_default"
_FRAMES_PER_LEVEL = 8


def compile_c(
    name: str,
    paths: Sequence[Path],
    include_folders: Sequence[Path],
    defines: Sequence[str] = (),
    max_statics: int | None = None,
) -> model.Module:
    """`max_statics` is the bytes of RAM that the card has for them."""
    with _deep_recursion():
        trees = [parse_file(path, include_folders, defines) for path in paths]
        voids = Voids()
        translation = _Translation(trees, voids)
        if voids.has_doubts:
            voids.settle()
            translation = _Translation(trees, voids)
        module = tidying.without_unused(translation.module(name))
    module = tidying.with_constant_tables(module)
    _check_statics(module, translation.program, max_statics)
    return module


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + MAX_NESTING * _FRAMES_PER_LEVEL)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


@contextlib.contextmanager
def _within_depth(node: Node) -> Iterator[None]:
    """Types can refer to each other in chains that no limit on syntax bounds."""
    try:
        yield
    except RecursionError:
        raise refuse(node, TOO_DEEP) from None


class _Translation:
    def __init__(self, trees: list[Node], voids: Voids) -> None:
        self.program = Program(voids, Layouts(voids))
        self.functions: list[model.Function] = []
        self.linked: dict[str, model.Function] = {}  # from the library
        self.library: Context | None = None
        self._set_aside_export_symbols(trees)
        declared = [entity for tree in trees for entity in _declare(Context(self.program), tree)]
        _complete_opaque_types(self.program)
        for entity in dict.fromkeys(declared):
            if entity.node is not None and not entity.is_inline:
                self._define(entity)
        while self.program.used:
            entity = self.program.used.popleft()
            if entity.node is None:
                self._link(entity)
            elif entity.is_inline:
                self._define(entity)

    def module(self, name: str) -> model.Module:
        program = self.program
        functions = library.with_copies(self.functions, self.linked, program.symbols.fresh)
        return model.Module(
            name,
            tuple(functions),
            tuple(_with_checked_links(item, program) for item in program.objects.values()),
            tuple(program.stickies.values()),
            tuple(program.layouts.all()),
            self._aid(),
            _DEFAULT in program.externals,
        )

    def _set_aside_export_symbols(self, trees: list[Node]) -> None:
        """An export keeps its name, even if a static of an earlier file has the same."""
        program = self.program
        for node in (node for tree in trees for node in tree.ext):
            if isinstance(node, c_ast.FuncDef) and "static" not in node.decl.storage:
                name = node.decl.name
                if name not in program.export_symbols:
                    program.export_symbols[name] = program.symbols.fresh(name)

    def _define(self, entity: Global) -> None:
        assert entity.file is not None
        with _within_depth(entity.node):
            if isinstance(entity.node, c_ast.FuncDef):
                self.functions.append(translate_function(entity.file, entity, self._role(entity)))
            else:
                objects.define_static(entity.file, entity, entity.node.init, entity.node)

    def _role(self, entity: Global) -> Role:
        if entity.is_inline or not entity.is_external:
            return Role.PRIVATE
        role, externals = _HOOKS.get(entity.symbol, Role.EXPORT), self.program.externals
        if role is Role.EXPORT:
            return role
        assert isinstance(entity.type, Function)
        if self.program.layouts.function_type(entity.type) != _HOOK_TYPE:
            cause = f"the hook is declared as uint16_t {entity.symbol}(struct camille_apdu *)"
            raise refuse(entity.node, cause)
        if _AID not in externals and not (role is Role.PROCESS and _DEFAULT in externals):
            raise refuse(entity.node, f"no command reaches {entity.symbol} without a CAMILLE_AID")
        return role

    def _link(self, entity: Global) -> None:
        """Takes from the library what the program uses and does not define."""
        use, layouts = entity.first_use, self.program.layouts
        if self.library is None:
            self.library = Context(Program(Voids(), layouts))
            _declare(self.library, library.tree())
        ours = self.library.names.get(use.name)
        if not (entity.is_external and isinstance(ours, Global) and ours.node):
            raise refuse(use, f"{use.name} is declared, and never defined")
        function = translate_function(self.library, ours, Role.PRIVATE)
        type = entity.type
        if not isinstance(type, Function) or layouts.function_type(type) != function.type:
            raise refuse(use, f"{use.name} is declared as {type}, and is {ours.type}")
        self.linked[entity.symbol] = library.moved_to(function, entity.symbol, source_of(use))

    def _aid(self) -> bytes:
        entity = self.program.externals.get(_AID)
        if entity is None or (aid := self.program.objects.get(entity.symbol)) is None:
            return b""
        if not 5 <= aid.size <= 16:
            raise refuse(entity.node, "an AID has 5 to 16 bytes")
        return aid.data.ljust(aid.size, b"\0")


def _declare(context: Context, tree: Node) -> list[Global]:
    """Gives the functions and objects that the file declares."""
    context.program.readings_left += MAX_READINGS * len(descendants(tree))
    declared = []
    for node in tree.ext:
        with _within_depth(node):
            if not declarations.declare_other(context, node):
                declared.append(_declare_global(context, node))
    return declared


def _declare_global(context: Context, node: Node) -> Global:
    if isinstance(node, c_ast.FuncDef):
        type = declarators.type_of(context, node.decl.type)
        if not (isinstance(node.decl, c_ast.Decl) and isinstance(node.decl.type, c_ast.FuncDecl)):
            raise refuse(node, "syntax error: only a function has a body")
        assert isinstance(type, Function)
        type = replace(type, has_prototype=True)
        return declarations.declare_function(context, node.decl, type, node)
    if not isinstance(node, c_ast.Decl):
        raise refuse(node, "this is not part of C99")
    type = declarators.type_of(context, node.type)
    if isinstance(type, Function):
        return declarations.declare_function(context, node, type)
    return declarations.declare_object(context, node, type)


def _complete_opaque_types(program: Program) -> None:
    """A struct that one file leaves incomplete is the one that another defines."""
    complete = {item.tag: item for item in program.definitions if item.size is not None}
    for item in program.definitions:
        if item.size is None and item.tag in complete:
            vars(item).update(vars(complete[item.tag]))


def _with_checked_links(item: model.Object, program: Program) -> model.Object:
    """The objects that it points to are all defined by now."""
    links = []
    for link in item.links:
        target, node = program.objects.get(link.symbol), program.origins[item.name]
        size = target.size if target else 0
        if link.length == constants.WHOLE:
            link = replace(link, length=size)
        if not 0 <= link.start <= size - link.length:
            raise refuse(node, "the initialiser points outside its object")
        if target and target.kind is Kind.RAM and item.kind is Kind.PERSISTENT:
            raise refuse(node, "a persistent pointer cannot point to RAM, which it would outlive")
        links.append(link)
    return replace(item, links=tuple(links))


def _check_statics(module: model.Module, program: Program, most: int | None) -> None:
    statics = [item for item in module.objects if item.kind is Kind.RAM]
    total = sum(item.size for item in statics)
    if most is not None and total > most:
        largest = max(statics, key=lambda item: item.size)
        cause = f"the statics need {total} bytes of RAM, and a card has {most} for them;"
        cause += f" this one takes {largest.size}, unless it is const or CAMILLE_PERSISTENT"
        raise refuse(program.origins[largest.name], cause)
