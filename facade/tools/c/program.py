"""Several source files as one module: all their declarations first, then what they define."""

import contextlib
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pycparser import c_ast

from facade.core import model
from facade.core.errors import RefusedError
from facade.core.model import AID_SIZES, HOOK_TYPE, Role
from facade.core.types import Does, Kind
from facade.tools.c import (
    classes,
    conversions,
    ctypes,
    declarations,
    declarators,
    exports,
    expressions,
    library,
    objects,
    parser,
    source,
    statics,
)
from facade.tools.c.context import Context, Global, Grammar, Program
from facade.tools.c.ctypes import Function, Integer
from facade.tools.c.exports import Roots
from facade.tools.c.layouts import Layouts, Voids
from facade.tools.c.library import LibraryFile
from facade.tools.c.parser import TranslationUnit
from facade.tools.c.source import quoted, refuse, source_of
from facade.tools.c.statements import translate_function
from facade.tools.casts import erased
from facade.tools.memory import with_safe_types
from facade.tools.names import WANTS_SMALL_CODE
from facade.tools.pruning import without_unused

_AID, _DEFAULT = "__camille_aid", "__camille_default"
_GRAMMAR = Grammar(expressions.value_of, expressions.place_of, declarators.type_of)
_FRAMES_PER_LEVEL = 10


def compile_c(
    name: str,
    paths: Sequence[Path],
    include_folders: Sequence[Path],
    defines: Sequence[str] = (),
    max_statics: int | None = None,
    exported: Collection[str] | None = None,
) -> model.Module:
    """`max_statics` is the bytes of RAM that the card has for them. With `exported`, the other
    functions are private, and what nothing reaches is not translated."""
    with _deep_recursion():
        files, voids = parser.parse_files(paths, include_folders, defines), Voids()
        translation = _Translation(name, files, voids, exported)
        while voids.is_stale:
            voids.solve()
            translation = _Translation(name, files, voids, exported)
        module = without_unused(translation.module(), kept=[WANTS_SMALL_CODE])
    conversions.check_addresses(program := translation.program)
    declared = statics.with_array_stack(module)
    try:
        module = with_safe_types(declared, program.alignments, program.texts)
        exports.check_access(module)
    except RefusedError as error:
        raise quoted(error, paths, include_folders) from None
    module = library.with_used_conversions(statics.with_constant_tables(module))
    statics.check_size(module, declared, program, max_statics)
    requests = (model.Object(item, Kind.CONSTANT, 1) for item in sorted(program.requests))
    return replace(module, objects=(*module.objects, *requests))


@contextlib.contextmanager
def _deep_recursion() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + source.MAX_NESTING * _FRAMES_PER_LEVEL)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


class _Translation:
    def __init__(
        self,
        name: str,
        files: list[TranslationUnit],
        voids: Voids,
        exported: Collection[str] | None,
    ) -> None:
        self.program = program = Program(voids, Layouts(voids), name)
        self.functions: list[model.Function] = []
        self.linked: dict[str, model.Function] = {}  # from the library
        self.libraries: dict[LibraryFile, Context] = {}
        self.defined: set[Global] = set()
        program.common_names = _common_names(files)
        declared = list(
            dict.fromkeys(item for unit in files for item in _declare(program, unit)[1])
        )
        _complete_opaque_types(program)
        classes.check_methods(program, declared)
        self.rules, self.identities = exports.rules(program), exports.identities(program)
        self.roots = Roots(program, exported)
        for entity in filter(self.roots.__contains__, declared):
            self._define(entity)
        while program.used:
            entity = program.used.popleft()
            if entity.method or (entity.is_foreign and entity.extension != name):
                self.functions.append(exports.wrapper(program, entity))
            elif entity.node is None:
                self._link(entity)
            elif entity not in self.defined:
                self._define(entity)

    def module(self) -> model.Module:
        program = self.program
        functions = library.with_copies(self.functions, self.linked, program.symbols.fresh)
        own = [classes.translated(program, c) for c in program.classes.values() if c.is_own]
        uses = exports.uses(program, self.identities)  # before the layouts, which it may add to
        return model.Module(
            program.name,
            (*functions, *program.adapters.values()),
            tuple(statics.with_checked_links(item, program) for item in program.objects.values()),
            tuple(program.stickies.values()),
            tuple(program.layouts.all()),
            self._aid(),
            _DEFAULT in program.externals,
            tuple(own),
            tuple(program.instances.values()),
            uses,
            self.rules,
        )

    def _define(self, entity: Global) -> None:
        assert entity.file is not None
        self.defined.add(entity)
        if entity.symbol in self.program.origins:  # a static local, whose function has defined it
            return
        with declarations.within_depth(entity.node):
            if isinstance(entity.node, c_ast.FuncDef):
                function = translate_function(entity.file, entity, self._role(entity))
                if entity.is_shared:
                    function = exports.as_shared(function, entity)
                self.functions.append(function)
            else:
                ctypes.usable(entity.type, entity.node)
                objects.define_static(entity.file, entity, entity.node.init, entity.node)

    def _role(self, entity: Global) -> Role:
        role, externals = self.roots.role_of(entity), self.program.externals
        if not role.is_hook:
            return role
        assert isinstance(entity.type, Function)
        if entity.is_shared:
            raise refuse(entity.node, "a hook is for the kernel alone, and cannot be public")
        if self.program.layouts.function_type(replace(entity.type, does=Does.ALL)) != HOOK_TYPE:
            cause = f"the hook is declared as uint16_t {entity.symbol}(struct camille_apdu *)"
            raise refuse(entity.node, cause)
        if _AID not in externals and not (role is Role.PROCESS and _DEFAULT in externals):
            raise refuse(entity.node, f"no command reaches {entity.symbol} without a CAMILLE_AID")
        return role

    def _link(self, entity: Global) -> None:
        """Takes from the library what the program uses and does not define."""
        use, layouts, type = entity.first_use, self.program.layouts, entity.type
        name = library.provided_as(use.name)
        file = library.file_of(name) if entity.is_external and not entity.is_shared else None
        if file is None:
            raise refuse(use, f"{use.name} is declared, and never defined")
        twin_name = f"__camille_{name}_for_equality"
        context = self._context_of(file, [name, twin_name])
        ours = context.names[name]
        assert isinstance(ours, Global) and isinstance(ours.type, Function)
        wanted = ours.type
        if isinstance(type, Function) and all(
            isinstance(t.result, Integer) for t in (type, wanted)
        ):
            wanted = replace(wanted, result=type.result)  # as in `int strlen(char *);`
        if not file.is_copied:
            self.program.voids.unify(type, wanted)
        expected = erased(layouts.function_type(wanted))
        if not isinstance(type, Function) or erased(layouts.function_type(type)) != expected:
            raise refuse(use, f"{use.name} is declared as {type}, and is {ours.type}")
        versions = {entity.symbol: ours}
        if isinstance(twin := context.names.get(twin_name), Global):
            versions[library.for_equality(entity.symbol)] = twin
        for symbol, version in versions.items():
            own = replace(version, symbol=symbol, type=wanted)
            function = translate_function(context, own, Role.PRIVATE)
            if file.is_copied:
                self.linked[symbol] = library.moved_to(function, symbol, source_of(use))
            else:
                self.functions.append(function)

    def _context_of(self, file: LibraryFile, wanted: list[str]) -> Context:
        """A copied function stands alone, so no other of its file need be declared."""
        if file.is_copied:
            nodes = [node for node in file.unit.declarations if not isinstance(node, c_ast.FuncDef)]
            nodes += (file.provided[name] for name in wanted if name in file.provided)
            program = Program(Voids(), self.program.layouts)
            return _declare(program, file.unit._replace(declarations=nodes))[0]
        if file not in self.libraries:
            self.libraries[file] = _declare(self.program, file.unit)[0]
        return self.libraries[file]

    def _aid(self) -> bytes:
        entity = self.program.externals.get(_AID)
        if entity is None or (aid := self.program.objects.get(entity.symbol)) is None:
            return b""
        if aid.size not in AID_SIZES:
            raise refuse(entity.node, "an AID has 5 to 16 bytes")
        return aid.data.ljust(aid.size, b"\0")


def _declare(program: Program, unit: TranslationUnit) -> tuple[Context, list[Global]]:
    program.visits_left += source.MAX_VISITS * unit.size
    context = Context(program, _GRAMMAR, unit.name)
    return context, declarations.external_declarations(context, unit.declarations)


def _common_names(files: list[TranslationUnit]) -> set[str]:
    counts = Counter[str]()
    for unit in files:
        nodes = (getattr(node, "decl", node) for node in unit.declarations)
        counts.update({node.name for node in nodes if isinstance(node, c_ast.Decl)})
    return {name for name, count in counts.items() if count > 1}


def _complete_opaque_types(program: Program) -> None:
    """A struct that one file leaves incomplete is the one that another defines."""
    complete = {item.tag: item for item in program.definitions if item.size is not None}
    for item in program.definitions:
        if item.size is None and item.tag in complete:
            vars(item).update(vars(complete[item.tag]))
