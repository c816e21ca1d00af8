"""The FAÇADE headings of functions that cross between extensions, and wrappers that call them."""

from collections.abc import Iterable
from dataclasses import replace

from facade.core import limits, model
from facade.core.errors import Source
from facade.core.model import Invoke, Operand, Role, Symbol, Variable
from facade.core.types import Access, Does, FunctionType
from facade.tools.c import marks
from facade.tools.c.context import Global, Program
from facade.tools.c.ctypes import CType, Function, Pointer, Record, class_at
from facade.tools.c.source import Node, refuse, source_of


def extension_of(found: marks.Marks, node: Node) -> str:
    """The one that `CAMILLE_PUBLIC` names, if it is among the marks."""
    if "public" not in found:
        return ""
    (name,) = marks.texts(found["public"], 1, node)
    if not (name.isprintable() and 0 < len(name) <= limits.MAX_NAME_LENGTH):
        raise refuse(node, f"{name[: limits.MAX_NAME_LENGTH]!r} cannot name an extension")
    return name


def access_to(type: CType, is_kept: bool) -> Access:
    if not isinstance(type, Pointer) or isinstance(type.target, Function) or class_at(type):
        return Access.READS
    if is_kept:
        return Access.KEEPS
    return Access.READS if type.target.is_const else Access.WRITES


def prototype(entity: Global) -> str:
    assert isinstance(entity.type, Function)
    words = {Access.READS: "const ", Access.WRITES: "", Access.KEEPS: "CAMILLE_KEEPS "}
    parameters = [
        f"{words[access] if access_to(type, True) is Access.KEEPS else ''}{type}"
        for type, access in zip(entity.type.parameters, entity.accesses, strict=True)
    ]
    return f"{entity.type.result} {entity.declaration.name}({', '.join(parameters) or 'void'})"


def name_of(entity: Global) -> str:
    """A method's own symbol is left for the wrapper that its address leads to."""
    return f"{entity.method[0].name}.{entity.method[1]}" if entity.method else entity.symbol


def as_shared(function: model.Function, entity: Global) -> model.Function:
    """A struct is returned through a first parameter, which in a method follows the instance."""
    assert isinstance(entity.type, Function)
    has_result = isinstance(entity.type.result, Record)
    accesses = (Access.WRITES, *entity.accesses) if has_result else entity.accesses
    pairs = zip(function.parameters, accesses, strict=True)
    parameters = [replace(item, access=access) for item, access in pairs]
    if entity.method and has_result:
        parameters.insert(1, parameters.pop(0))
    role = Role.METHOD if entity.method else Role.PUBLIC
    return replace(function, name=name_of(entity), role=role, parameters=tuple(parameters))


def heading_of(program: Program, entity: Global, name: str) -> model.Function:
    assert isinstance(entity.type, Function)
    return heading(name, program.layouts.function_type(entity.type), source_of(entity.declaration))


def heading(name: str, type: FunctionType, source: Source) -> model.Function:
    parameters = tuple(model.Parameter(f"p{at}", item) for at, item in enumerate(type.parameters))
    bare = model.Function(name, Role.PRIVATE, parameters, type.result, (), (), (), source)
    return replace(bare, does=type.does)


def wrapper_name(entity: Global) -> str:
    """Neither a method nor another extension's function has an address, but its wrapper has."""
    return entity.symbol if entity.method else f"{entity.symbol}.wrapper"


def wrapper_type(entity: Global) -> Function:
    assert isinstance(entity.type, Function)
    return replace(entity.type, does=entity.type.does | Does.CALL)


def wrapper(program: Program, entity: Global) -> model.Function:
    type = program.layouts.function_type(wrapper_type(entity))
    bare = heading(wrapper_name(entity), type, source_of(entity.first_use))
    parameters = as_shared(bare, entity).parameters
    if entity.method is None:
        return forwarding(bare, Symbol(entity.symbol), "call", parameters)
    return forwarding(bare, Variable(parameters[0].name), f".{entity.method[1]}", parameters[1:])


def forwarding(
    bare: model.Function, receiver: Operand, method: str, passed: Iterable[model.Parameter]
) -> model.Function:
    """Gives a heading the code of one call."""
    target, arguments = "result" if bare.result else None, (Variable(p.name) for p in passed)
    code = (
        Invoke(target, receiver, method, tuple(arguments), bare.source),
        model.Return(Variable(target) if target else None, bare.source),
    )
    variables = (model.Declaration("result", bare.result),) if bare.result else ()
    return replace(bare, variables=variables, code=code)
