"""What a front end may write beyond FAÇADE's types, and `facade.tools.memory` takes out again.

Beside the methods here, it may load and store references and code where a layout has no slot, link
them there, and store a reference in what outlives its target.
"""

from dataclasses import replace

from facade.core.model import Const, Invoke
from facade.core.scope import Scope
from facade.core.types import DATA, FunctionType, Int, RefType, Slot, Type

# `t <- p cast n last`: the same address, as another type of reference or code. A pointer to a
# member of fewer than n bytes, at an offset up to `last`, comes to reach what it is a member of.
# So does one at any offset, if a record of t's type fits around it.
CAST = "cast"
# `t <- n from_address`: what the integer is the address of. A link to NO_OBJECT is the same.
FROM_ADDRESS = "from_address"
NO_OBJECT = ""
# `left <- p move_as_bytes q n`, `left <- p clear_as_bytes n`: if these records turn out to be
# bytes, this does the work and gives 0. If not it gives n, and they are left to be done one by one.
MOVE_AS_BYTES, CLEAR_AS_BYTES = "move_as_bytes", "clear_as_bytes"
# `t <- @local stands_for p`: p, which from here on counts as that local, and ends with it.
STANDS_FOR = "stands_for"
METHODS = (CAST, FROM_ADDRESS, MOVE_AS_BYTES, CLEAR_AS_BYTES, STANDS_FOR)


# The types of a `void *`, and of a pointer to a union or a struct whose pointers no layout
# describes. They equal DATA and differ only in identity, so no later stage need know of them.
TO_VOID, TO_HIDDEN_POINTERS = RefType(), RefType()


def is_struct(type: Type | None) -> bool:
    """Whether it points to what holds pointers."""
    return type is TO_HIDDEN_POINTERS or (isinstance(type, RefType) and type != DATA)


def erased(type: Type) -> Type:
    """With bytes for every layout."""
    if isinstance(type, FunctionType):
        parameters = tuple(map(erased, type.parameters))
        return replace(type, parameters=parameters, result=type.result and erased(type.result))
    return DATA if isinstance(type, RefType) else type


def literal(invoke: Invoke, index: int = 0) -> int:
    """A displacement, or another argument that is always a number."""
    argument = invoke.arguments[index]
    assert isinstance(argument, Const)
    return argument.value


def is_arithmetic(invoke: Invoke, scope: Scope) -> bool:
    """Whether it concerns integers alone, as most do."""
    return isinstance(scope.type_of(invoke.receiver), Int) and invoke.method != FROM_ADDRESS


def is_address(invoke: Invoke) -> bool:
    """Whether it makes an integer of a reference, as its distance from null."""
    match invoke:
        case Invoke(_, _, "-", (Const(0, RefType()),)):
            return True
    return False


def moves_pointer(invoke: Invoke, scope: Scope) -> bool:
    """Whether it loads or stores anything but an integer."""
    if invoke.method == "load":
        return not isinstance(scope.variables[invoke.target or ""], Int)
    return invoke.method == "store" and not isinstance(scope.type_of(invoke.arguments[1]), Int)


def slot_of(access: Invoke, scope: Scope) -> Slot | None:
    """The one that a load or a store names, if the layout has one there."""
    start = literal(access)
    found = scope.layout_of(access.receiver).slots_between(start, start + 1)
    return next((slot for slot in found if slot.offset == 0), None)
