"""Access to what may lie in RAM or elsewhere, as the fields of most classes do.

Native code tests the tag itself where that pays. It takes a few bytes more than the kernel's test,
and in RAM saves a call for each byte.
"""

from avr_backend.code import Code, Condition
from avr_backend.code_n import CodeN
from avr_backend.routine import Block
from avr_backend.values import Reg, Word, fresh
from camille.binding.context import CompileContext
from camille.binding.values import Reference
from camille.components import secrets
from facade.core.model import Role
from facade.core.types import Kind
from firmware import abi

_TEST_WORDS = 4
_CALL_CYCLES = 8  # that the test saves in RAM, less what it costs elsewhere


def tests_tag_inline(context: CompileContext) -> bool:
    """Of the receiver, which is a reference."""
    code = context.code
    is_method = context.caller.scope.function.role is Role.METHOD
    pays = code.routine.tradeoff.gain(-_TEST_WORDS, _CALL_CYCLES * code.weight) > 0
    return (
        Kind.WRITABLE in context.facts(0).kinds
        and isinstance(context.reference(0).tag, Reg)
        and isinstance(code, CodeN)
        and (pays or (is_method and context.facts(0).kinds is Kind.WRITABLE))
    )


def load(code: Code, reference: Reference, kinds: Kind, displacement: int, size: int) -> Word:
    result, in_ram, elsewhere, done = fresh(size), Block(), Block(), Block()
    code.branch(is_in_ram(reference), in_ram, elsewhere)
    code.start(elsewhere)
    if Kind.PERSISTENT in kinds:
        address = code.add_constant(reference.address, displacement)
        read = code.load_any if Kind.CONSTANT in kinds else code.load_persistent
        code.assign(result, read(address, reference.tag, size))
    else:
        code.assign(result, code.load(reference.address, displacement, size, flash=True))
    code.goto(done)
    code.start(in_ram)
    code.assign(result, code.load(reference.address, displacement, size, flash=False))
    code.start(done)
    return result


def store(context: CompileContext) -> None:
    code, reference = context.code, context.reference(0)
    in_ram, persistent, done = Block(), Block(), Block()
    code.branch(is_in_ram(reference), in_ram, persistent)
    code.start(persistent)
    secrets.store_by_kernel(context)
    code.goto(done)
    code.start(in_ram)
    code.store(reference.address, context.range(1).low, context.word(2))
    code.start(done)


def is_in_ram(reference: Reference) -> Condition:
    return Condition((reference.tag,), ">=", (int(abi.Tag.STATIC),))
