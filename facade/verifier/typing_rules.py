"""The typing rules of a function's body, and of each instruction in it."""

from typing import TypeVar

from facade.core import limits, model
from facade.core.errors import RefusedError, Source, require, require_at_most
from facade.core.model import CARD, SUPER, Const, Function, Invoke, Label, Module, Operand, Symbol
from facade.core.proof import Claim
from facade.core.scope import Scope, Symbols
from facade.core.types import DATA, FunctionType, InstanceType, Int, Kind, RefType, Type
from facade.operations import (
    ANY,
    INT,
    ITEM,
    METHOD,
    PAGED,
    RAW,
    SELF,
    STICKY,
    Generic,
    operation_of,
)
from facade.operations.statements import labels_of
from facade.validation import check_claim, check_mention, check_names, check_object, check_type

_T = TypeVar("_T")
_KEYWORDS = "jump jumpif jumplist return var local null requires ensures end off len like at in"
KEYWORDS = frozenset(_KEYWORDS.split())


def check_bodies(module: Module, symbols: Symbols) -> None:
    """Of a valid module."""
    names = {CARD.name, *symbols.functions, *symbols.objects, *symbols.stickies, *symbols.instances}
    for function in module.functions:
        _check_body(symbols.scope(function), names)
    obligations = sum(count_obligations(function, symbols) for function in module.functions)
    require_at_most(obligations, limits.MAX_OBLIGATIONS, "things to prove", None)


def count_obligations(function: Function, symbols: Symbols) -> int:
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
            case model.Return():
                count += size(function.ensures)
    return count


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
            check_claim(statement.claim, scope.variables, scope.object, statement.source)
        _check_statement(statement, scope)
    ends = function.code and isinstance(function.code[-1], model.Jump | model.Return)
    require(ends, source, f"{function.name} must end with a jump or a return")


def _check_statement(statement: model.Statement, scope: Scope) -> None:
    source, operands = statement.source, model.operands_of(statement)
    require_at_most(len(operands) - 1, limits.MAX_PARAMETERS, "arguments", source)
    for position, operand in enumerate(operands):
        method = statement.method if position == 0 and isinstance(statement, Invoke) else None
        _check_operand(operand, method, scope, source)
    match statement:
        case Invoke():
            _Typing(statement, scope).check()
        case model.JumpIf(condition):
            require(isinstance(scope.type_of(condition), Int), source, "jumpif needs an integer")
        case model.JumpList(index, labels):
            require(isinstance(scope.type_of(index), Int), source, "jumplist needs an integer")
            cause = f"jumplist takes 1 to {limits.MAX_JUMP_LIST} labels"
            require(0 < len(labels) <= limits.MAX_JUMP_LIST, source, cause)
        case model.Return(value):
            given, wanted = scope.type_of(value) if value else None, scope.function.result
            require(given == wanted, source, f"returns {given or 'void'}, not {wanted or 'void'}")


def _check_operand(operand: Operand, method: str | None, scope: Scope, source: Source) -> None:
    """`method` is given for a receiver, which alone may be something other than a value."""
    symbols = scope.symbols
    if isinstance(operand, Const):
        check_type(operand.type, symbols, source)
        value, type = operand.value, operand.type
        fits = value == (type.wrap(value) if isinstance(type, Int) else 0)
        require(fits, source, f"{value} is no value of {type}")
    elif scope.type_of(operand) is None:
        name = operand.name if isinstance(operand, Symbol) else None
        is_component = operand == CARD or name in symbols.stickies or name in symbols.instances
        require(is_component and method is not None, source, f"{operand.name!r} names no value")
    elif isinstance(operand, Symbol) and operand.name in symbols.functions:
        check_mention(operand.name, method == "call", symbols, source)


class _Typing:
    """An invoke must have the signature of its row, and meet the row's side conditions."""

    def __init__(self, invoke: Invoke, scope: Scope) -> None:
        self.invoke, self.scope, self.row = invoke, scope, operation_of(invoke, scope)
        self.receiver, *self.arguments = map(scope.type_of, invoke.operands)
        self.target = None if invoke.target is None else scope.variables.get(invoke.target)

    def require(self, condition: _T | None, cause: str) -> _T:
        return require(condition, self.invoke.source, f"{self.invoke.method} {cause}")

    def check(self) -> None:
        invoke, row, given = self.invoke, self.row, self.arguments
        if invoke.target is not None and self.target is None:
            raise RefusedError(f"unknown variable {invoke.target!r}", invoke.source)
        if row is METHOD and (invoke.selector is None or type(self.receiver) is not InstanceType):
            component = self.scope.component_of(invoke.receiver).value
            raise RefusedError(f"{component} has no method {invoke.method!r}", invoke.source)
        takes, gives = self._signature()
        if len(given) != len(takes) or not all(map(_fits, given, takes)):
            wanted = ", ".join("integer" if type is INT else str(type) for type in takes)
            self.require(False, f"takes ({wanted}), not ({', '.join(map(str, given))})")
        self._check_side_conditions()
        if gives is not ANY and not _fits(self.target, gives):
            self.require(gives is not INT, f"cannot make {self.target} of an integer")
            self.require(False, f"gives {gives or 'nothing'}, not {self.target or 'nothing'}")

    def _signature(self) -> tuple[list[Type | Generic | None], Type | Generic | None]:
        """A call has its callee's, and may drop the result."""
        if self.row is METHOD:
            method = self._method()
            return [*method.parameters[1:]], self.target and method.result
        if self.row.name == "call" and isinstance(self.receiver, FunctionType):
            return [*self.receiver.parameters], self.target and self.receiver.result
        if self.row.name == "store":
            self.require(len(self.arguments) == 2, "takes a displacement and a value")
            return [INT, self.arguments[1]], None
        return [*map(self._resolved, self.row.takes)], self._resolved(self.row.gives)

    def _resolved(self, type: Type | Generic | None) -> Type | Generic | None:
        if type is ITEM and self.row.receiver is STICKY:
            return self.scope.sticky(self.invoke.receiver).type
        if type is ITEM:
            return InstanceType(self.scope.instances(self.invoke.receiver).of)
        return self.receiver if type is SELF else type

    def _method(self) -> FunctionType:
        owner, method = self.scope.class_of(self.invoke.receiver), self.scope.method_of(self.invoke)
        if self.invoke.method.startswith(SUPER):
            is_own = owner.name not in self.scope.symbols.origins
            self.require(is_own, f"would pass over the methods of another extension's {owner.name}")
        return self.require(method, f"is no method of {owner.name}").type

    def _check_side_conditions(self) -> None:
        scope, symbols, receiver = self.scope, self.scope.symbols, self.invoke.receiver
        match self.row.name, self.receiver, self.target:
            case _, type, _ if RAW in self.row.traits:
                self.require(type == DATA, f"would reach the slots of {type} as bytes")
            case _ if PAGED in self.row.traits:
                item = scope.object(receiver.name) if isinstance(receiver, Symbol) else None
                self.require(item and item.is_paged, "needs the symbol of a paged object")
            case "load" | "store" | "repoint", _, target:
                field = self.arguments[1] if self.row.writes == 0 else target
                self._check_field(self.require(field, "needs a target"))
            case "slice", _, RefType(layout):
                outer, inner = scope.layout_of(receiver), symbols.layouts[layout]
                start = self._size(0)
                holds = outer.holds_array(start, self._size(1) if outer.slots else 0, inner)
                self.require(holds, f"finds no array of {inner.name} at {start} in {outer.name}")
            case "slice", _, _:
                self.require(False, "gives a reference")
            case "copy", InstanceType(name), target:
                is_wider = isinstance(target, InstanceType) and symbols.descends(name, target.name)
                self.require(is_wider, f"cannot make {target} of {self.receiver}")
            case "fields", InstanceType(name), target:
                self.require(name not in symbols.origins, f"of {name} are another extension's")
                self.require(symbols.classes[name].size, f"of {name} have no bytes")
                fields = RefType(symbols.classes[name].layout)
                self.require(target == fields, f"gives {fields}, not {target or 'nothing'}")
            case "free" | "new", type, _:
                is_counted = symbols.is_counted(type or InstanceType(scope.instances(receiver).of))
                self.require(is_counted, "needs a counted class")
            case "pick", _, _:
                is_counted = symbols.classes[scope.instances(receiver).of].is_counted
                self.require(not is_counted, "is not for a counted class")

    def _check_field(self, type: Type) -> None:
        """An integer lies clear of every slot, and anything else is exactly a slot of its type."""
        layout, start = self.scope.layout_of(self.invoke.receiver), self._size(0)
        found = [(s.offset, s.type) for s in layout.slots_between(start, start + type.size)]
        is_inside = not layout.slots or start + type.size <= layout.size
        matches = is_inside and found == ([] if isinstance(type, Int) else [(0, type)])
        self.require(matches, f"finds no {type} at {start} in {layout.name}")

    def _size(self, position: int) -> int:
        """An argument that is a displacement or a size."""
        argument, most = self.invoke.arguments[position], limits.MAX_OBJECT_SIZE
        value = argument.value if isinstance(argument, Const) else -1
        cause = f"needs a constant from 0 to {most} as argument {position + 1}"
        self.require(0 <= value <= most, cause)
        return value


def _fits(type: Type | None, wanted: Type | Generic | None) -> bool:
    return isinstance(type, Int) if wanted is INT else type == wanted
