"""Moves variables into the frame until claims can list those that are live at each label."""

from collections import Counter
from dataclasses import replace

from facade.core import limits
from facade.core.errors import Source
from facade.core.model import (
    Const,
    Function,
    Invoke,
    Label,
    Module,
    Object,
    Statement,
    Symbol,
    Variable,
)
from facade.core.scope import Scope, Symbols
from facade.core.types import BYTES, Int, Kind, Layout, RefType, Slot, Type
from facade.operations.statements import variables_read
from facade.tools.control import blocks_of, liveness_of

_START = Const(0, Int.I16)


def spill(module: Module) -> Module:
    layouts: dict[Type, Layout] = {}
    symbols = Symbols(module)
    # Even a proof with no bounds lists them. The other half is for calls and returns.
    affordable = limits.MAX_OBLIGATIONS // 2 // max(1, sum(map(_claim_uses, module.functions)))
    most = min(limits.MAX_LIVE_VARIABLES, affordable)
    functions = tuple(_spilled(symbols.scope(item), most, layouts) for item in module.functions)
    return replace(module, functions=functions, layouts=(*module.layouts, *layouts.values()))


def _claim_uses(function: Function) -> int:
    """How often claims count towards the things to prove: for each edge in, and twice more."""
    edges_in = Counter(successor for block in blocks_of(function) for successor in block.successors)
    return sum(count + 2 for count in edges_in.values() if count > 1)


def _belongs_in_variable(type: Type, symbols: Symbols) -> bool:
    """A slot would hold a counted instance for longer, and takes no reference that is only lent."""
    has_components = bool(symbols.classes) or any(
        f.role.is_bindable for f in symbols.functions.values()
    )
    return symbols.is_counted(type) or (has_components and isinstance(type, RefType))


def _victims(scope: Scope, most: int) -> list[str]:
    """Those that are read least go first."""
    function = scope.function
    reads = Counter(name for statement in function.code for name in variables_read(statement))
    blocks = blocks_of(function)
    liveness, victims = liveness_of(blocks), 0
    for block in blocks:
        live = liveness.live_in[block] & ~victims
        is_labelled = block.statements and isinstance(block.statements[0], Label)
        if is_labelled and live.bit_count() > most:
            by_use = sorted(liveness.members(live), key=lambda name: (-reads[name], name))
            by_use.sort(key=lambda n: not _belongs_in_variable(scope.variables[n], scope.symbols))
            victims |= liveness.mask(by_use[most:])
    return sorted(liveness.members(victims))


def _spilled(scope: Scope, most: int, layouts: dict[Type, Layout]) -> Function:
    """A spilled variable is stored after each write and loaded before each read."""
    function, types = scope.function, scope.variables
    homes: dict[str, Object] = {}
    for name in _victims(scope, most):
        type = types[name]
        if not isinstance(type, Int):
            layouts.setdefault(
                type, Layout(f"spill.slot{len(layouts)}", type.size, (Slot(0, type),))
            )
        layout = layouts[type].name if type in layouts else BYTES
        homes[name] = Object(f"spill.of{len(homes)}", Kind.RAM, type.size, layout)

    def load(name: str, source: Source) -> Invoke:
        return Invoke(name, Symbol(homes[name].name), "load", (_START,), source)

    def store(name: str, source: Source) -> Invoke:
        return Invoke(None, Symbol(homes[name].name), "store", (_START, Variable(name)), source)

    code: list[Statement] = [
        store(item.name, function.source) for item in function.parameters if item.name in homes
    ]
    for statement in function.code:
        read = dict.fromkeys(variables_read(statement))
        code += [load(name, statement.source) for name in read if name in homes]
        code.append(statement)
        if isinstance(statement, Invoke) and statement.target in homes:
            code.append(store(statement.target, statement.source))
    return replace(function, code=tuple(code), objects=(*function.objects, *homes.values()))
