"""The rules for all of a module but its instructions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

from facade import limits
from facade.errors import Source, require, require_at_most
from facade.model import (
    CARD,
    Function,
    Invoke,
    Jump,
    Label,
    Link,
    Module,
    Object,
    Return,
    Role,
    Sticky,
    Symbol,
    labels_of,
)
from facade.proof import RESULT, Claim, Known, Part
from facade.scope import Scope, Symbols
from facade.types import BYTES, DATA, Access, FunctionType, Int, Kind, Layout, RefType, Slot, Type
from facade.verifier.state import is_range
from facade.verifier.typing_rules import check_statement, check_type, holds_array

KEYWORDS = frozenset(
    "jump jumpif jumplist return var local null requires ensures end off len like at in".split()  # noqa: SIM905
)
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_HOOK_TYPE = FunctionType((DATA,), Int.U16)


def check_module(module: Module) -> None:
    _check_sizes(module)
    _check_sources(module)
    symbols = Symbols(module)
    names = [CARD.name, *(item.name for item in module.functions)]
    names += [item.name for item in module.objects] + [item.name for item in module.stickies]
    _check_names(names, None)
    global_names = set(names)
    _check_names([BYTES, *(layout.name for layout in module.layouts)], None)
    _check_application(module)
    for layout in module.layouts:
        _check_layout(layout, symbols)
    for item in module.objects:
        _check_object(item, symbols, None)
    for item in module.objects:
        _check_initial_value(item, symbols)
    for sticky in module.stickies:
        _check_sticky(sticky)
    taken = module.addresses_taken()
    for function in module.functions:
        _check_signature(symbols.scope(function), function.name in taken)
    for function in module.functions:
        _check_body(symbols.scope(function), global_names)
    obligations = sum(_count_obligations(function, symbols) for function in module.functions)
    require_at_most(obligations, limits.MAX_OBLIGATIONS, "things to prove", None)


def _check_sizes(module: Module) -> None:
    statements = sum(
        1 + len(labels_of(statement)[1:])
        for function in module.functions
        for statement in function.code
    )
    symbols = len(module.functions) + len(module.objects) + len(module.stickies)
    require_at_most(statements, limits.MAX_INSTRUCTIONS, "instructions", None)
    require_at_most(symbols + len(module.layouts), limits.MAX_SYMBOLS, "symbols", None)


def _check_sources(module: Module) -> None:
    """They are only ever shown, but they are stored on the card and quoted in messages."""
    sources = (item.source for function in module.functions for item in (function, *function.code))
    for source in dict.fromkeys(sources):
        length = len(source.file)
        require_at_most(length, limits.MAX_FILE_NAME_LENGTH, "characters in a file's name", None)
        require(source.file.isprintable(), None, f"{source.file!r} cannot name a source file")
        require(0 <= source.line <= limits.MAX_LINE, None, f"{source} is no source line")


def _count_obligations(function: Function, symbols: Symbols) -> int:
    """The variables and bounds of the claims that verifying the function takes or checks."""

    def size(claim: Claim | None) -> int:
        return len(claim.variables) + len(claim.bounds) if claim else 0

    at_label = {s.name: size(s.claim) for s in function.code if isinstance(s, Label)}
    count = 2 * sum(at_label.values())
    for statement in function.code:
        count += sum(at_label[label] for label in labels_of(statement))
        match statement:
            case Invoke(_, Symbol(name), "call"):
                callee = symbols.functions[name]
                count += size(callee.requires) + size(callee.ensures)
            case Return():
                count += size(function.ensures)
    return count


def _check_names(names: Iterable[str], source: Source | None) -> None:
    for name, count in Counter(names).items():
        require_at_most(len(name), limits.MAX_NAME_LENGTH, "characters in a name", source)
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


def _check_sticky(sticky: Sticky) -> None:
    require_at_most(len(sticky.values), limits.MAX_STICKY_VALUES, f"values in @{sticky.name}", None)
    fits = all(sticky.type.wrap(value) == value for value in sticky.values)
    require(sticky.values and fits, None, f"@{sticky.name} needs values that fit {sticky.type}")


def _check_layout(layout: Layout, symbols: Symbols) -> None:
    require_at_most(len(layout.slots), limits.MAX_SLOTS, f"slots in {layout.name}", None)
    require_at_most(layout.size, limits.MAX_OBJECT_SIZE, f"bytes in {layout.name}", None)
    require(layout.slots, None, f"layout {layout.name} has no slot")
    end = 0
    for slot in layout.slots:
        check_type(slot.type, symbols, None)
        require(not isinstance(slot.type, Int), None, "a slot holds a reference or code")
        is_plain = isinstance(slot.type, RefType) or slot.kinds is Kind.ANY
        require(is_plain, None, "a slot of code has no kinds")
        require(slot.offset >= end, None, f"the slots of {layout.name} overlap")
        end = slot.offset + slot.type.size
    require(end <= layout.size, None, f"a slot lies outside {layout.name}")


def _check_object(item: Object, symbols: Symbols, source: Source | None) -> None:
    check_type(RefType(item.layout), symbols, source)
    require_at_most(item.size, limits.MAX_OBJECT_SIZE, f"bytes in @{item.name}", source)
    is_whole = item.size > 0 and item.size % symbols.layouts[item.layout].size == 0
    require(is_whole, source, f"@{item.name} is not a whole number of {item.layout}")
    require(len(item.kind) == 1, source, f"@{item.name} must lie in one kind of memory")


def _check_initial_value(item: Object, symbols: Symbols) -> None:
    layout = symbols.layouts[item.layout]
    require(len(item.data) <= item.size, None, f"@{item.name} has more data than bytes")
    for start in range(0, len(item.data) if layout.slots else 0, layout.size):
        for slot in layout.slots:
            under = item.data[start + slot.offset : start + slot.offset + slot.type.size]
            require(not any(under), None, f"@{item.name} has data in a slot")
    require_at_most(len(item.links), limits.MAX_LINKS, f"links in @{item.name}", None)
    is_once_each = len({link.slot for link in item.links}) == len(item.links)
    require(is_once_each, None, f"@{item.name} gives one slot two values")
    slots = {slot.offset: slot for slot in layout.slots}
    for link in item.links:
        is_slot = 0 <= link.slot < item.size and link.slot % layout.size in slots
        require(is_slot, None, f"@{item.name} has no slot at {link.slot}")
        _check_link(item, slots[link.slot % layout.size], link, symbols)


def _check_link(item: Object, slot: Slot, link: Link, symbols: Symbols) -> None:
    mismatch = f"slot {link.slot} of @{item.name} cannot hold that part of @{link.symbol}"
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
    require(target.kind in slot.kinds, None, mismatch)
    outlives = item.kind is Kind.PERSISTENT and target.kind is Kind.RAM
    require(not outlives, None, f"persistent @{item.name} would outlive @{target.name}")


def _check_signature(scope: Scope, is_address_taken: bool) -> None:
    function, source = scope.function, scope.function.source
    cause = f"{function.name} is called as MODULE.FUNCTION, so its name cannot have a dot"
    require(function.role is not Role.EXPORT or "." not in function.name, source, cause)
    check_type(function.type, scope.symbols, source)
    parameters = {parameter.name: parameter.type for parameter in function.parameters}
    _check_claim(entry_claim(function), parameters, scope.symbols.objects.get, source)
    listed = [known.name for known in function.requires.variables]
    is_plain = all(known.access is Access.READS for known in function.requires.variables)
    is_known = set(listed) <= set(parameters) and len(set(listed)) == len(listed)
    require(is_plain and is_known, source, "a precondition lists parameters, without their access")
    results = {RESULT: function.result} if function.result else {}
    _check_claim(exit_claim(function), results, scope.symbols.objects.get, source)
    listed = [known.name for known in function.ensures.variables]
    require(listed in ([], list(results)), source, "a postcondition is about the result")
    if is_address_taken:
        cause = f"{function.name} has a precondition, so it can only be called by name"
        require(function.requires == Claim(), source, cause)


def _check_body(scope: Scope, global_names: set[str]) -> None:
    function, source = scope.function, scope.function.source
    require_at_most(len(function.variables), limits.MAX_VARIABLES, "variables", source)
    require_at_most(len(function.objects), limits.MAX_SYMBOLS, "local objects", source)
    variables = [item.name for item in function.parameters] + [v.name for v in function.variables]
    labels = [statement for statement in function.code if isinstance(statement, Label)]
    for names in (variables, [label.name for label in labels]):
        _check_names(names, source)
        for name in names:
            require(name not in KEYWORDS, source, f"{name} is a keyword")
    for variable in function.variables:
        check_type(variable.type, scope.symbols, source)
    _check_names((item.name for item in function.objects), source)
    for item in function.objects:
        require(item.name not in global_names, source, f"{item.name} is declared twice")
        _check_object(item, scope.symbols, source)
        is_blank = item.kind is Kind.RAM and not item.data and not item.links
        require(is_blank, source, f"local @{item.name} must be RAM that starts as zeros")
    frame_size = sum(item.size for item in function.objects)
    require_at_most(frame_size, limits.MAX_OBJECT_SIZE, "bytes of local objects", source)
    label_names = {label.name for label in labels}
    for statement in function.code:
        for name in labels_of(statement):
            require(name in label_names, statement.source, f"unknown label {name!r}")
        if isinstance(statement, Label) and statement.claim:
            _check_claim(statement.claim, scope.variables, scope.object, statement.source)
        check_statement(statement, scope)
    ends = function.code and isinstance(function.code[-1], Jump | Return)
    require(ends, source, f"{function.name} must end with a jump or a return")


def _check_claim(
    claim: Claim,
    types: dict[str, Type],
    find_object: Callable[[str], Object | None],
    source: Source,
) -> None:
    require_at_most(len(claim.variables), limits.MAX_LIVE_VARIABLES, "variables in a claim", source)
    ranges = [bound.sum for bound in claim.bounds if is_range(bound)]
    require_at_most(len(claim.bounds) - len(set(ranges)), limits.MAX_RELATIONS, "relations", source)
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
            item = find_object(known.place.symbol)
            require(item, source, f"unknown object {known.place.symbol!r}")
            assert item is not None
            is_inside = 0 <= known.place.start <= item.size and known.kinds == item.kind
            require(is_inside, source, f"{known.name} cannot point there")
        listed[known.name] = types[known.name]
    for bound in claim.bounds:
        require(0 < len(bound.sum) <= limits.MAX_TERMS, source, "a bound has 1 to 4 terms")
        for end in (bound.low, bound.high):
            require(abs(end or 0) <= limits.MAX_BOUND, source, f"{end} is too large for a bound")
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
