"""The declarations of all that outlasts a reset, or that a persistent slot may point to."""

from dataclasses import replace

from camille.generator.extension import Extension
from facade.core.errors import Source
from facade.core.model import Function, Module, Parameter
from facade.core.types import BYTES, Kind, RefType, Type
from facade.linking.interface import reachable_types


def inventory_of(extension: Extension) -> Module:
    """It has no contents and no code. Its classes and its uses are those of the interface."""
    module, symbols = extension.module, extension.links.own.symbols
    variables = [item for item in module.objects if item.kind is Kind.PERSISTENT]
    may_be_held = extension.links.is_linked or any(item.layout != BYTES for item in variables)
    constants = [item for item in module.objects if item.kind is Kind.CONSTANT and may_be_held]
    taken = module.addresses_taken() if may_be_held else set()
    objects = tuple(replace(item, data=b"", links=()) for item in (*variables, *constants))
    functions = tuple(_heading(item) for item in module.functions if item.name in taken)
    types: list[Type] = [RefType(item.layout) for item in objects]
    types += [item.type for item in functions]
    reached = reachable_types(types, symbols)
    return Module(
        "",
        functions,
        objects,
        tuple(replace(item, values=(0,) * len(item.values)) for item in module.stickies),
        tuple(layout for layout in module.layouts if RefType(layout.name) in reached),
    )


def _heading(function: Function) -> Function:
    """It has the function's name and its whole type, effects included."""
    parameters = tuple(Parameter("", item.type) for item in function.parameters)
    return replace(function.bare(), parameters=parameters, source=Source("", 0))
