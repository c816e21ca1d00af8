"""The rules for a module as a whole, and for all of a function but its instructions."""

from collections.abc import Callable
from dataclasses import replace

from facade.core import limits, model
from facade.core.errors import Source, require, require_at_most
from facade.core.model import HOOK_TYPE, Function, Label, Module, Object, Role, labels_of
from facade.core.proof import RESULT, Claim, Known, Part
from facade.core.scope import Scope, Symbols
from facade.core.types import BYTES, Access, Int, Kind, RefType, Type
from facade.verifier.classes import check_classes, check_members, check_module_name, check_uses
from facade.verifier.data import check_data, check_object
from facade.verifier.typing_rules import check_names, check_statement, check_type

KEYWORDS = frozenset(
    "jump jumpif jumplist return var local null requires ensures end off len like at in".split()  # noqa: SIM905
)


def check_module(module: Module) -> None:
    _check_sizes(module)
    _check_sources(module)
    symbols = Symbols(module)
    functions, classes = module.declared_functions(), module.declared_classes()
    names = [model.CARD.name, *(item.name for item in functions)]
    check_names([*names, *(item.name for item in classes)], None)
    names += [item.name for item in module.objects] + [item.name for item in module.stickies]
    names += [item.name for item in module.instances]
    check_names(names, None)
    global_names = set(names)
    check_names([BYTES, *(layout.name for layout in module.layouts)], None)
    _check_application(module)
    check_uses(module)
    check_classes(symbols)
    check_data(module, symbols)
    taken = module.addresses_taken()
    guards = module.guards()
    for function in functions:
        has_unseen_callers = function.role.is_bindable or function.name in guards
        _check_signature(symbols.scope(function), function.name in taken, has_unseen_callers)
    check_members(module, symbols)
    for function in module.functions:
        _check_body(symbols.scope(function), global_names)
    obligations = sum(count_obligations(function, symbols) for function in module.functions)
    require_at_most(obligations, limits.MAX_OBLIGATIONS, "things to prove", None)


def count_instructions(function: Function) -> int:
    return sum(1 + len(labels_of(statement)[1:]) for statement in function.code)


def _check_sizes(module: Module) -> None:
    statements = sum(map(count_instructions, module.functions))
    symbols = len(module.declared_functions()) + len(module.declared_classes())
    symbols += len(module.objects) + len(module.stickies) + len(module.instances)
    require_at_most(statements, limits.MAX_INSTRUCTIONS, "instructions", None)
    require_at_most(symbols + len(module.layouts), limits.MAX_SYMBOLS, "symbols", None)


def _check_sources(module: Module) -> None:
    """They are only ever shown, but they are stored on the card and quoted in messages."""
    sources = [item.source for function in module.functions for item in (function, *function.code)]
    sources += [item.source for item in module.classes] + [rule.source for rule in module.rules]
    for use in module.uses:
        sources += [item.source for item in use.functions] + [item.source for item in use.classes]
    for source in sources:
        require_at_most(len(source.callers), limits.MAX_CALLERS, "inlined calls of a line", None)
    for source in dict.fromkeys(line for item in sources for line in item.chain):
        length = len(source.file)
        require_at_most(length, limits.MAX_FILE_NAME_LENGTH, "characters in a file's name", None)
        require(source.file.isprintable(), None, f"{source.file!r} cannot name a source file")
        require(0 <= source.line <= limits.MAX_LINE, None, f"{source} is no source line")


def count_obligations(function: Function, symbols: Symbols) -> int:
    """The variables and bounds of the claims that verifying the function takes or checks."""

    def size(claim: Claim | None) -> int:
        return len(claim.variables) + len(claim.bounds) if claim else 0

    at_label = {s.name: size(s.claim) for s in function.code if isinstance(s, Label)}
    count = 2 * sum(at_label.values())
    for statement in function.code:
        count += sum(at_label[label] for label in labels_of(statement))
        match statement:
            case model.Invoke(_, model.Symbol(name), "call"):
                callee = symbols.functions[name]
                count += size(callee.requires) + size(callee.ensures)
            case model.Return():
                count += size(function.ensures)
    return count


def _check_application(module: Module) -> None:
    check_module_name(module.name)
    require(not module.aid or len(module.aid) in model.AID_SIZES, None, "an AID has 5 to 16 bytes")
    for role in (Role.SELECT, Role.PROCESS):
        for count, hook in enumerate(f for f in module.functions if f.role is role):
            require(count == 0, hook.source, f"a second {role.value} hook")
            is_hook = replace(hook.type, does=HOOK_TYPE.does) == HOOK_TYPE
            require(is_hook, hook.source, f"a hook has the type {HOOK_TYPE}")
            reachable = module.aid or (module.is_default and role is Role.PROCESS)
            require(reachable, hook.source, f"no command reaches {hook.name} without an AID")


def _check_signature(scope: Scope, is_address_taken: bool, has_unseen_callers: bool) -> None:
    function, source = scope.function, scope.function.source
    cause = f"{function.name} is called as MODULE.FUNCTION, so its name cannot have a dot"
    is_exported = function.role.is_exported and function.name not in scope.symbols.origins
    require(not is_exported or "." not in function.name, source, cause)
    check_type(function.type, scope.symbols, source)
    check_names((parameter.name for parameter in function.parameters), source)
    parameters = {parameter.name: parameter.type for parameter in function.parameters}
    _check_claim(function.entry_claim, parameters, scope.symbols.objects.get, source)
    listed = [known.name for known in function.requires.variables]
    is_plain = all(known.access is Access.READS for known in function.requires.variables)
    is_known = set(listed) <= set(parameters) and len(set(listed)) == len(listed)
    require(is_plain and is_known, source, "a precondition lists parameters, without their access")
    results = {RESULT: function.result} if function.result else {}
    _check_claim(function.exit_claim, results, scope.symbols.objects.get, source)
    listed = [known.name for known in function.ensures.variables]
    require(listed in ([], list(results)), source, "a postcondition is about the result")
    if is_address_taken:
        cause = f"{function.name} has a precondition, so it can only be called by name"
        require(function.requires == Claim(), source, cause)
    if has_unseen_callers:
        cause = f"other extensions may call {function.name}, so it cannot have a precondition"
        require(function.requires == Claim(), source, cause)


def _check_body(scope: Scope, global_names: set[str]) -> None:
    function, source = scope.function, scope.function.source
    require_at_most(len(function.variables), limits.MAX_VARIABLES, "variables", source)
    require_at_most(len(function.objects), limits.MAX_SYMBOLS, "local objects", source)
    variables = [item.name for item in function.parameters] + [v.name for v in function.variables]
    labels = [statement for statement in function.code if isinstance(statement, Label)]
    for names in (variables, [label.name for label in labels]):
        check_names(names, source)
        for name in names:
            require(name not in KEYWORDS, source, f"{name} is a keyword")
    for variable in function.variables:
        check_type(variable.type, scope.symbols, source)
    check_names((item.name for item in function.objects), source)
    for item in function.objects:
        require(item.name not in global_names, source, f"{item.name} is declared twice")
        check_object(item, scope.symbols, source)
        is_blank = item.kind is Kind.RAM and not item.data and not item.links
        require(is_blank, source, f"local @{item.name} must be RAM that starts as zeros")
        require(not item.is_secret, source, f"local @{item.name} cannot be marked secret")
    frame_size = sum(item.size for item in function.objects)
    require_at_most(frame_size, limits.MAX_OBJECT_SIZE, "bytes of local objects", source)
    label_names = {label.name for label in labels}
    for statement in function.code:
        for name in labels_of(statement):
            require(name in label_names, statement.source, f"unknown label {name!r}")
        if isinstance(statement, Label) and statement.claim:
            _check_claim(statement.claim, scope.variables, scope.object, statement.source)
        check_statement(statement, scope)
    ends = function.code and isinstance(function.code[-1], model.Jump | model.Return)
    require(ends, source, f"{function.name} must end with a jump or a return")


def _check_claim(
    claim: Claim,
    types: dict[str, Type],
    find_object: Callable[[str], Object | None],
    source: Source,
) -> None:
    require_at_most(len(claim.variables), limits.MAX_LIVE_VARIABLES, "variables in a claim", source)
    ranges = [bound.sum for bound in claim.bounds if bound.is_range]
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
