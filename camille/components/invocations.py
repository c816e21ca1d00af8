"""The three bindings of a call between components, and the guards before them."""

from avr_backend import registers
from avr_backend.code import Condition
from avr_backend.isa.relocatable import Address
from avr_backend.values import Word, word
from camille.binding.context import CompileContext
from camille.binding.values import Instance
from camille.components import counting
from camille.linker.links import Links, slot_numbers
from camille.linker.routes import Request, Route
from camille.linker.symbols import slot_of
from facade.core.model import SUPER
from facade.core.policy import Binding
from facade.core.types import FunctionType
from facade.linking.peers import Member
from facade.operations.traps import Trap


def standard_convention(
    type: FunctionType, passed: list[bool] | None = None
) -> registers.Convention:
    sizes = [parameter.size for parameter in type.parameters]
    return registers.standard_convention(sizes, type.result.size if type.result else 0, passed)


def admit(context: CompileContext, request: Request, arguments: list[Word]) -> Route:
    """Asks the callee's policy now, and has the code ask its guards. Either may refuse."""
    caller, invoke = context.caller, context.invoke
    is_super = invoke.method.startswith(SUPER)
    route = caller.links.route(request, invoke.source, is_super, caller.inside)
    if route.guards:
        with context.code.checking(), counting.holding(context.code, context.counted_operands()):
            for guard in route.guards:
                count = len(caller.links.peers.function(guard).parameters)
                verdict = call_directly(context, guard, arguments[:count])
                context.code.check(Condition(verdict, "!=", word(0, len(verdict))), Trap.DENIED)
    return route


def bind_request(context: CompileContext, request: Request, arguments: list[Word]) -> Word:
    route = admit(context, request, arguments)
    assert route.callee is not None
    is_open = route.binding is Binding.VIRTUAL
    body = route.callee if route.binding is Binding.INLINE else None
    context.note(route.binding.value, str(request), route.guards, is_open, body)
    if body is not None:
        return context.caller.module.inline(context.caller, body, arguments)
    if route.binding is Binding.STATIC:
        return call_directly(context, route.callee, arguments)
    links, code = context.caller.links, context.code
    distance = _slot_distance(links, request.subject, request.selector or "")
    table = Instance.of(arguments[0]).table
    jump = table if table == word(0) else code.add_constant(table, distance)  # null has trapped
    return code.call(jump, standard_convention(links.peers.function(route.callee).type), *arguments)


def _slot_distance(links: Links, class_: Member, selector: str) -> int | Address:
    """Another extension's is left to the linker, so that an upgrade may add methods."""
    symbol = slot_of(class_.name, selector)
    if class_.extension == links.own.name:
        return slot_numbers(links, class_)[symbol]
    return Address(links.symbol(class_.extension, symbol))


def call_directly(context: CompileContext, callee: Member, arguments: list[Word]) -> Word:
    """Another extension may be replaced, so no more is assumed of it than of any function."""
    links = context.caller.links
    if callee.extension == links.own.name:
        convention = context.caller.module.conventions[callee.name]
    else:
        convention = standard_convention(links.peers.function(callee).type)
    return context.code.call(links.symbol(*callee), convention, *arguments)
