"""The C library: the functions of libc/, and those that are left out."""

import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pycparser import c_ast

from facade.core import model
from facade.core.errors import RefusedError, Source
from facade.core.model import Const, Invoke, Module, Symbol, Variable, operands_of
from facade.core.types import Int, Kind
from facade.tools.c import parser
from facade.tools.c.nodes import EllipsisParameter
from facade.tools.c.parser import TranslationUnit
from facade.tools.c.source import NO_FLOATS, Node, header_hint, refuse
from facade.tools.points_to import Origin, PointsTo

_FOLDER = Path(__file__).with_name("libc")
_COPIED = _FOLDER / "copied.c"
_SHARED = (_FOLDER / "stdio.c", _FOLDER / "stdlib.c", _FOLDER / "scanning.c")
_LEFT_OUT = {
    r"(m|c|re)alloc|free|(__builtin_)?alloca|strn?dup": "a card has no heap",
    r"v?f?scanf|f?get[cs]|getchar|f(open|close|read|seek)": "a card has no files, and no input",
    r"(sqrt|cbrt|pow|exp|log(2|10)?|a?(sin|cos|tan)h?|atan2|hypot)f?": NO_FLOATS,
    r"(floor|ceil|l?round|trunc|fabs|fmod|fmin|fmax)f?|is(nan|inf|finite)": NO_FLOATS,
    r"M_PI|M_E|NAN|INFINITY|atof|strtod|dtostr[ef]": NO_FLOATS,
    r"(at)?exit": "return a status word, or call abort",
}
_FORMATTER, _USED = "__camille_format", "__camille_conversions"
# In the order of their bits in libc/stdio.c. Each is sought in all that follows a %.
_FEATURES = (
    *(rb"-|^[^.]*\*", rb"^[-+ #]*0", rb"#|p$", rb"[+ ]", rb"^[^.]*[1-9*]", rb"\.", rb"\*"),
    *(rb"[hljzt]", rb"l|j", rb"ll|j", rb"c$", rb"[sS]$", rb"p$", rb"[di]$", rb"o$", rb"[xXp]$"),
)
_CONVERSION = re.compile(rb"%(?=([-+ #.*0-9hljzt]*.))", re.DOTALL)


@dataclass(frozen=True, eq=False)
class LibraryFile:
    """One that is not copied joins the program, and so its functions are all static in `unit`."""

    unit: TranslationUnit
    provided: dict[str, Node]
    is_copied: bool  # then each line that calls a function of it gets its own


@functools.cache
def _library_file(path: Path) -> LibraryFile:
    (unit,) = parser.parse_files([path])
    functions = [node for node in unit.declarations if isinstance(node, c_ast.FuncDef)]
    provided = {node.decl.name: node for node in functions if "static" not in node.decl.storage}
    for function in functions if path in _SHARED else ():
        function.decl.storage = ["static"]
    return LibraryFile(unit, provided, is_copied=path not in _SHARED)


def file_of(name: str) -> LibraryFile | None:
    files = map(_library_file, (_COPIED, *_SHARED))
    return next((file for file in files if name in file.provided), None)


def provided_as(name: str) -> str:
    """gcc has a second name for much of the library."""
    return name if file_of(name) else name.removeprefix("__builtin_")


def is_left_out(name: str) -> bool:
    return any(re.fullmatch(pattern, name) for pattern in _LEFT_OUT)


def missing(use: Node, otherwise: str) -> RefusedError:
    """The refusal of a name that the program uses and does not define."""
    if use.name == EllipsisParameter.name:
        return refuse(use, "va_start belongs in a function whose parameters end with ...")
    for pattern, cause in _LEFT_OUT.items():
        if re.fullmatch(pattern, use.name):
            return refuse(use, f"{use.name} is not supported: {cause}")
    return refuse(use, f"{use.name} {otherwise}{header_hint(use.name)}")


def moved_to(function: model.Function, name: str, source: Source) -> model.Function:
    code = tuple(replace(statement, source=source) for statement in function.code)
    return replace(function, name=name, code=code, source=source)


def for_equality(symbol: str) -> str:
    """That of a quicker version of a comparison, which tells only whether it gives 0."""
    return f"{symbol}.for_equality"


def _is_only_tested(call: Invoke, function: model.Function) -> bool:
    """Whether its result is only compared with 0."""
    result, zero = Variable(call.target or ""), Const(0, Int.I16)
    return all(
        isinstance(item, Invoke) and item.method in ("==", "!=") and zero in item.operands
        for item in function.code
        if result in operands_of(item)
    )


def with_copies(
    functions: list[model.Function], linked: dict[str, model.Function], fresh: Callable[[str], str]
) -> list[model.Function]:
    """Each line that calls the library gets a copy of its own, so that a trap names that line."""
    copies: dict[tuple[str, Source, bool], model.Function] = {}

    def redirected(function: model.Function) -> Iterator[model.Statement]:
        for statement in function.code:
            match statement:
                case Invoke(_, Symbol(name), "call", _, source) if name in linked:
                    if for_equality(name) in linked and _is_only_tested(statement, function):
                        name = for_equality(name)
                    key = name, source, function.is_bytecode
                    if key not in copies:
                        copy = moved_to(linked[name], fresh(name), source)
                        copies[key] = replace(copy, is_bytecode=function.is_bytecode)
                    yield replace(statement, receiver=Symbol(copies[key].name))
                case _:
                    yield statement

    callers = [replace(function, code=tuple(redirected(function))) for function in functions]
    return [*callers, *copies.values(), *linked.values()]


def with_used_conversions(module: Module) -> Module:
    """Tells printf's formatter which conversions the module can ask of it, so that it keeps no
    others. That needs every format to be a constant."""
    formatter = next((f for f in module.functions if f.name.startswith(_FORMATTER)), None)
    if formatter is None:
        return module
    objects = {item.name: item for item in module.objects}
    targets = PointsTo(module).targets(formatter.name, Variable(formatter.parameters[0].name))
    formats = [objects[item.name] for item in targets if item.origin is Origin.STATIC]
    if len(formats) < len(targets) or any(item.kind is not Kind.CONSTANT for item in formats):
        return module
    found = {text for item in formats for text in _CONVERSION.findall(item.data)}
    is_used = (any(re.search(feature, text) for text in found) for feature in _FEATURES)
    data = sum(bit << index for index, bit in enumerate(is_used)).to_bytes(Int.U16.size, "little")
    told = (replace(o, data=data) if o.name.startswith(_USED) else o for o in module.objects)
    return replace(module, objects=tuple(told))
