"""Stores that may reach a persistent secret.

The kernel's STORE writes nothing if the value is there already, so its time would test a guess.
A secret is therefore stored twice: first bytes that are neither the old nor the new ones, and then
the new. FILL always writes too, but would cost each function on the way eight more registers.
"""

import functools

from avr_backend.code import Code, Condition
from avr_backend.isa.relocatable import Address
from avr_backend.routine import Block
from avr_backend.values import Byte, Word, word
from camille.binding.context import CompileContext
from camille.linker.storage import PERSISTENT
from facade.core.model import Variable
from facade.core.types import Kind
from firmware import abi


def store_by_kernel(context: CompileContext) -> None:
    """Binds a store whose checks have been made, to any kind of memory."""
    code, reference, value = context.code, context.reference(0), context.word(2)
    address = code.add_constant(reference.address, context.range(1).low)
    if not _may_be_secret(context):
        code.store_any(address, reference.tag, value)
    elif context.facts(0).place:
        code.store_any(address, reference.tag, _unlike(code, address, reference.tag, value))
        code.store_any(address, reference.tag, value)
    else:
        body = functools.partial(_store, context.caller.module.secrets.plain_persistent)
        code.call_helper("store", body, address, (reference.tag,), value)


def _may_be_secret(context: CompileContext) -> bool:
    caller, facts, receiver = context.caller, context.facts(0), context.invoke.receiver
    if Kind.PERSISTENT not in facts.kinds:
        return False
    if facts.place is not None:
        item = caller.scope.object(facts.place.symbol)
        return item is not None and item.is_secret
    assert isinstance(receiver, Variable)
    variable = caller.scope.function.name, receiver.name
    return variable in caller.module.secrets.pointers(caller.peer.name)


def _store(plain: range, code: Code, arguments: list[Word]) -> Word:
    """Of persistent memory, only the module's own `plain` variables are known not to be secret."""
    address, (tag,), value = arguments
    persistent, secret, last = Block(), Block(), Block()
    code.branch(Condition((tag,), "==", (int(abi.Tag.PERSISTENT),)), persistent, last)
    code.start(persistent)
    distance = code.subtract(address, word(Address(PERSISTENT, plain.start)))
    code.branch(Condition(distance, "<", word(len(plain))), last, secret)
    code.start(secret)
    code.store_any(address, tag, _unlike(code, address, tag, value))
    code.start(last)
    code.store_any(address, tag, value)
    return ()


def _unlike(code: Code, address: Word, tag: Byte, value: Word) -> Word:
    """Each byte differs from the stored one in bit 0, and from the value's in the other bits."""
    unlike: Word = ()
    for old, new in zip(code.load_any(address, tag, len(value)), value, strict=True):
        low_bit = code.bitwise("and", code.bitwise("eor", (old,), (new,)), (1,))
        unlike += code.bitwise("eor", code.bitwise("eor", low_bit, (new,)), (0xFF,))
    return unlike
