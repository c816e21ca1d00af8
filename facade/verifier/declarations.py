"""The rules for all of a module but its instructions."""

import re
from collections import Counter
from collections.abc import Iterable

from facade import limits
from facade.errors import Source, require
from facade.model import CARD, Function, Jump, Label, Link, Module, Object, Return, Role, labels_of
from facade.proof import RESULT, Claim, Known, Part
from facade.scope import Scope, Symbols
from facade.types import BYTES, DATA, Access, FunctionType, Int, Kind, Layout, RefType, Slot, Type
from facade.verifier.state import is_range
from facade.verifier.typing_rules import check_statement, holds_array

KEYWORDS = frozenset(
    "jump jumpif jumplist return var local null requires ensures end off len like at in".split()  # noqa: SIM905
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_HOOK_TYPE = FunctionType((DATA,), Int.U16)


def check_module(module: Module) -> None:
    _check_sizes(module)
    symbols = Symbols(module)
    names = [CARD.name, *(item.name for item in module.functions)]
    names += [item.name for item in module.objects] + [item.name for item in module.stickies]
    _check_names(names, None)
    _check_names([BYTES, *(layout.name for layout in module.layouts)], None)
    _check_application(module)
    for layout in module.layouts:
        _check_layout(layout, symbols)
    for item in module.objects:
        _check_object(item, symbols, None)
    for item in module.objects:
        _check_initial_value(item, symbols)
    for sticky in module.stickies:
        fits = all(sticky.type.wrap(value) == value for value in sticky.values)
        require(sticky.values and fits, None, f"@{sticky.name} needs values that fit {sticky.type}")
    taken = module.addresses_taken()
    for function in module.functions:
        _check_signature(symbols.scope(function), function.name in taken)
    for function in module.functions:
        _check_body(symbols.scope(function), set(names))


def _check_sizes(module: Module) -> None:
    statements = sum(
        1 + len(labels_of(statement)[1:])
        for function in module.functions
        for statement in function.code
    )
    symbols = len(module.functions) + len(module.objects) + len(module.stickies)
    _check_limit(statements, limits.MAX_INSTRUCTIONS, "instructions", None)
    _check_limit(symbols + len(module.layouts), limits.MAX_SYMBOLS, "symbols", None)


def _check_limit(count: int, limit: int, what: str, source: Source | None) -> None:
    require(count <= limit, source, f"{count} {what}, where the limit is {limit}")


def _check_names(names: Iterable[str], source: Source | None) -> None:
    for name, count in Counter(names).items():
        _check_limit(len(name), limits.MAX_NAME_LENGTH, "characters in a name", source)
        require(_NAME.fullmatch(name), source, f"{name!r} is not a name")
        require(count == 1, source, f"{name} is declared twice")


def _check_application(module: Module) -> None:
    is_plain = module.name.isprintable() and 0 < len(module.name) <= limits.MAX_NAME_LENGTH
    require(is_plain, None, f"{module.name!r} cannot name a module")
    require(not module.aid or 5 <= len(module.aid) <= 16, None, "an AID has 5 to 16 bytes")
    for role in (Role.SELECT, Role.PROCESS):
        for count, hook in enumerate(f for f in module.functions if f.role is role):
            require(count == 0, hook.source, f"a second {role.value} hook")
            require(hook.type == _HOOK_TYPE, hook.source, f"a hook has the type {_HOOK_TYPE}")
            reachable = module.aid or (module.is_default and role is Role.PROCESS)
            require(reachable, hook.source, f"no command reaches {hook.name} without an AID")


def _check_type(type: Type | None, symbols: Symbols, source: Source | None, depth: int = 0) -> None:
    _check_limit(depth, limits.MAX_TYPE_DEPTH, "levels in a type", source)
    if isinstance(type, RefType):
        require(type.layout in symbols.layouts, source, f"unknown layout {type.layout}")
    elif isinstance(type, FunctionType):
        _check_limit(len(type.parameters), limits.MAX_PARAMETERS, "parameters", source)
        for part in (*type.parameters, type.result):
            _check_type(part, symbols, source, depth + 1)


def _check_layout(layout: Layout, symbols: Symbols) -> None:
    _check_limit(len(layout.slots), limits.MAX_SLOTS, f"slots in {layout.name}", None)
    _check_limit(layout.size, limits.MAX_OBJECT_SIZE, f"bytes in {layout.name}", None)
    require(layout.slots, None, f"layout {layout.name} has no slot")
    end = 0
    for slot in layout.slots:
        _check_type(slot.type, symbols, None)
        require(not isinstance(slot.type, Int), None, "a slot holds a reference or code")
        require(slot.offset >= end, None, f"the slots of {layout.name} overlap")
        end = slot.offset + slot.type.size
    require(end <= layout.size, None, f"a slot lies outside {layout.name}")


def _check_object(item: Object, symbols: Symbols, source: Source | None) -> None:
    _check_type(RefType(item.layout), symbols, source)
    _check_limit(item.size, limits.MAX_OBJECT_SIZE, f"bytes in @{item.name}", source)
    is_whole = item.size > 0 and item.size % symbols.layouts[item.layout].size == 0
    require(is_whole, source, f"@{item.name} is not a whole number of {item.layout}")
    require(len(item.kind) == 1, source, f"@{item.name} must lie in one kind of memory")


def _check_initial_value(item: Object, symbols: Symbols) -> None:
    layout = symbols.layouts[item.layout]
    require(len(item.data) <= item.size, None, f"@{item.name} has more data than bytes")
    for start in range(0, len(item.data) if layout.slots else 0, layout.size):
        for slot in layout.slots:
            under = item.data[start + slot.offset :][: slot.type.size]
            require(not any(under), None, f"@{item.name} has data in a slot")
    types = {slot.offset: slot.type for slot in layout.slots}
    for link in item.links:
        type = types.get(link.slot % layout.size) if 0 <= link.slot < item.size else None
        require(type, None, f"@{item.name} has no slot at {link.slot}")
        assert type is not None
        _check_link(item, Slot(link.slot, type), link, symbols)


def _check_link(item: Object, slot: Slot, link: Link, symbols: Symbols) -> None:
    mismatch = f"slot {slot.offset} of @{item.name} cannot hold that part of @{link.symbol}"
    if not isinstance(slot.type, RefType):
        function = symbols.functions.get(link.symbol)
        is_plain = link == Link(link.slot, link.symbol)
        require(function and function.type == slot.type and is_plain, None, mismatch)
        return
    target = symbols.objects.get(link.symbol)
    require(target and 0 <= link.start <= link.start + link.length <= target.size, None, mismatch)
    assert target is not None
    outer, inner = symbols.layouts[target.layout], symbols.layouts[slot.type.layout]
    is_whole_array = outer == inner and link.start % outer.size == link.length % outer.size == 0
    is_member = holds_array(outer, link.start % outer.size, link.length, inner)
    is_aligned = link.offset % inner.size == 0 and Int.I16.wrap(link.offset) == link.offset
    require((is_whole_array or is_member) and is_aligned, None, mismatch)
    outlives = item.kind is Kind.PERSISTENT and target.kind is Kind.RAM
    require(not outlives, None, f"persistent @{item.name} would outlive @{target.name}")


def _check_signature(scope: Scope, is_address_taken: bool) -> None:
    function, source = scope.function, scope.function.source
    _check_type(function.type, scope.symbols, source)
    parameters = {parameter.name: parameter.type for parameter in function.parameters}
    _check_claim(entry_claim(function), parameters, scope.symbols.objects, source)
    listed = [known.name for known in function.requires.variables]
    is_plain = all(known.access is Access.READS for known in function.requires.variables)
    is_known = set(listed) <= set(parameters) and len(set(listed)) == len(listed)
    require(is_plain and is_known, source, "a precondition lists parameters, without their access")
    results = {RESULT: function.result} if function.result else {}
    _check_claim(exit_claim(function), results, scope.symbols.objects, source)
    listed = [known.name for known in function.ensures.variables]
    require(listed in ([], list(results)), source, "a postcondition is about the result")
    if is_address_taken:
        cause = f"{function.name} has a precondition, so it can only be called by name"
        require(function.requires == Claim(), source, cause)


def _check_body(scope: Scope, global_names: set[str]) -> None:
    function, source = scope.function, scope.function.source
    _check_limit(len(function.variables), limits.MAX_VARIABLES, "variables", source)
    _check_limit(len(function.objects), limits.MAX_SYMBOLS, "local objects", source)
    variables = [item.name for item in function.parameters] + [v.name for v in function.variables]
    labels = [statement for statement in function.code if isinstance(statement, Label)]
    for names in (variables, [label.name for label in labels]):
        _check_names(names, source)
        for name in names:
            require(name not in KEYWORDS, source, f"{name} is a keyword")
    for variable in function.variables:
        _check_type(variable.type, scope.symbols, source)
    _check_names((item.name for item in function.objects), source)
    for item in function.objects:
        require(item.name not in global_names, source, f"{item.name} is declared twice")
        _check_object(item, scope.symbols, source)
        is_blank = item.kind is Kind.RAM and not item.data and not item.links
        require(is_blank, source, f"local @{item.name} must be RAM that starts as zeros")
    objects = scope.symbols.objects | scope.frame
    label_names = {label.name for label in labels}
    for statement in function.code:
        for name in labels_of(statement):
            require(name in label_names, statement.source, f"unknown label {name!r}")
        if isinstance(statement, Label) and statement.claim:
            _check_claim(statement.claim, scope.variables, objects, statement.source)
        check_statement(statement, scope)
    ends = function.code and isinstance(function.code[-1], Jump | Return)
    require(ends, source, f"{function.name} must end with a jump or a return")


def _check_claim(
    claim: Claim, types: dict[str, Type], objects: dict[str, Object], source: Source
) -> None:
    _check_limit(len(claim.variables), limits.MAX_LIVE_VARIABLES, "variables in a claim", source)
    ranges = [bound.sum for bound in claim.bounds if is_range(bound)]
    _check_limit(len(claim.bounds) - len(set(ranges)), limits.MAX_RELATIONS, "relations", source)
    listed: dict[str, Type] = {}
    for known in claim.variables:
        require(known.name in types, source, f"unknown variable {known.name!r}")
        require(known.name not in listed, source, f"{known.name} is claimed twice")
        is_reference = isinstance(types[known.name], RefType)
        require(is_reference or known == Known(known.name), source, f"{known.name} is no reference")
        if known.like is not None:
            is_earlier = isinstance(listed.get(known.like), RefType)
            require(is_earlier, source, f"{known.like!r} is no earlier reference of the claim")
        if known.place is not None:
            item = objects.get(known.place.symbol)
            require(item, source, f"unknown object {known.place.symbol!r}")
            assert item is not None
            is_inside = 0 <= known.place.start <= item.size and known.kinds == item.kind
            require(is_inside, source, f"{known.name} cannot point there")
        listed[known.name] = types[known.name]
    for bound in claim.bounds:
        require(0 < len(bound.sum) <= limits.MAX_TERMS, source, "a bound has 1 to 4 terms")
        for factor, term in bound.sum:
            wanted = Int if term.part is Part.VALUE else RefType
            cause = f"{str(term)!r} is not a term of the claim's variables"
            require(isinstance(listed.get(term.variable), wanted), source, cause)
            require(0 < abs(factor) <= limits.MAX_COEFFICIENT, source, f"bad factor {factor}")


def entry_claim(function: Function) -> Claim:
    """All that a function assumes of its arguments: its signature and its precondition."""
    stated = {known.name: known for known in function.requires.variables}
    variables = []
    for parameter in function.parameters:
        known = stated.get(parameter.name, Known(parameter.name))
        variables.append(Known(known.name, known.kinds, parameter.access, known.place, known.like))
    return Claim(tuple(variables), function.requires.bounds)


def exit_claim(function: Function) -> Claim:
    """All that a function promises of its result."""
    known = next(iter(function.ensures.variables), Known(RESULT))
    access = Access.KEEPS if isinstance(function.result, RefType) else known.access
    variables = (Known(RESULT, known.kinds, access, known.place, known.like),)
    return Claim(variables if function.result else (), function.ensures.bounds)
