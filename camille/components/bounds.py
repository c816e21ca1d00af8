"""The run-time half of a bounds check: whichever of its two ends the verifier has not proved."""

from avr_backend.code import Code, Condition
from avr_backend.isa.relocatable import Address
from avr_backend.values import FRAME, Byte, Word, address_of, constant_of, number_of, word
from camille.binding.context import CompileContext
from camille.binding.values import Reference
from camille.linker.symbols import split_foreign
from facade.core.types import Kind
from facade.operations.traps import Check, Trap
from facade.verifier.findings import RefFacts
from firmware import abi

_FEW_BYTES = 16  # below the ROM, an address in range plus this many cannot wrap
_IN_A_LOOP = 3  # runs in one call
_PAST_THE_ROM = 0x10000 - abi.SPARE_ROM_LIMIT  # the least offset at which a constant's can


def may_wrap(facts: RefFacts, reach: int = 0) -> bool:
    """Whether an address `reach` bytes on may wrap, at an offset that is not negative.

    Only that of a constant can, for its extension may lie in the ROM.
    """
    return Kind.CONSTANT in facts.kinds and facts.offset.high + reach >= _PAST_THE_ROM


def _highest_address(facts: RefFacts) -> int:
    """That it can have at an offset that is not negative, were there no wrapping."""
    if facts.kinds in Kind.RAM:
        return abi.LARGE_RAM.end + facts.offset.high
    return abi.SPARE_ROM_LIMIT + facts.offset.high


def check_bounds(
    context: CompileContext, position: int, displacement: int, size: Word, is_source: bool = False
) -> None:
    """Traps unless `size` bytes at a displacement from that operand lie within its length."""
    checks_start = context.needs(Check.SOURCE_START if is_source else Check.START)
    checks_end = context.needs(Check.SOURCE_END if is_source else Check.END)
    if not (checks_start or checks_end):
        return
    code, reference, facts = context.code, context.reference(position), context.facts(position)
    witness = reference.limit[1] if facts.length.low == 0 and facts.place is None else 1
    layout = context.caller.scope.layout_of(context.invoke.operands[position])
    if layout.slots and number_of(size):
        # Offsets and lengths are whole records, so a record is inside if its first byte is.
        displacement, size = 0, word(1)
    count, length = number_of(size), facts.length.constant
    with code.checking():
        # The offset needs no limit in registers. In a loop, the limit is worth having there.
        by_offset = checks_start or (facts.place is None and code.weight < _IN_A_LOOP)
        if count is not None and length is not None and by_offset:
            _check_offset(code, reference, displacement, length - count, witness)
            return
        if checks_start:
            first = code.add_constant(reference.address, displacement)
            code.check_start(first, reference.base, witness)
        if checks_end:
            _check_end(code, reference, facts, displacement, size, witness)


def refuse_stray(context: CompileContext, location: Word | Address, start: int, size: Word) -> bool:
    """Whether the code would state an address that is not its own, and so traps in its place.

    Such an access lies behind a test that always fails. Yet the checker cannot know that.
    """
    count = number_of(size)
    known = location if isinstance(location, Address) else constant_of(location)
    if known is None or not count:
        return False
    if isinstance(known, Address):
        first = (known.offset + start) % 0x10000
        if first + count <= _size_of(context, known.symbol):
            return False
    context.code.check(Condition((0,), "!=", (0,)), Trap.BOUNDS)
    return True


def _size_of(context: CompileContext, symbol: str) -> int:
    links = context.caller.links
    if symbol == FRAME:
        return context.code.routine.object_bytes
    if (foreign := split_foreign(symbol)) is None:
        return links.storage.sizes[symbol]
    peer, name = links.peers[foreign[0]], foreign[1]
    if array := peer.symbols.instances.get(name):
        return array.count * links.shapes[peer.member(array.of)].stride
    return peer.symbols.objects[name].size


def _check_offset(
    code: Code, reference: Reference, displacement: int, greatest: int, witness: Byte
) -> None:
    """Both ends at once, since a negative offset is a large unsigned one."""
    if base := address_of(reference.base):
        offset = code.add_constant(reference.address, -(base + -displacement))
    else:
        offset = code.add_constant(code.subtract(reference.address, reference.base), displacement)
    code.check(Condition(offset, "<", word(max(greatest + 1, 0))), Trap.BOUNDS, witness)


def _check_end(
    code: Code, reference: Reference, facts: RefFacts, displacement: int, size: Word, witness: Byte
) -> None:
    """The first byte is at an offset from 0 to 32767 by now.

    Where its address may have wrapped, only its distance from the limit can be believed.
    """
    count, limit = number_of(size), address_of(reference.limit)
    if count is None or not 0 < count <= _FEW_BYTES:
        first = code.add_constant(reference.address, displacement)
        most = count if count is not None else 0xFF if size[1] == 0 else 0xFFFF
        if _highest_address(facts) + displacement + most <= 0xFFFF:
            code.check(
                Condition(code.add(first, size), "<=", reference.limit), Trap.BOUNDS, witness
            )
        else:
            code.check_room(first, size, reference.limit, witness)
        return
    wraps = may_wrap(facts, displacement + count)
    if limit and facts.offset.low >= 0 and displacement + count <= facts.length.low:
        address, beyond = reference.address, word(limit + (1 - displacement - count))
        is_last_alone = facts.offset.high + displacement + count - 1 == facts.length.constant
        if is_last_alone and facts.offset.high - facts.offset.low <= 0xFF:
            # One offset fails, and no other has its low byte.
            code.check(Condition(address[:1], "!=", beyond[:1]), Trap.BOUNDS, witness)
            return
    elif wraps and count > 1:  # the last byte's distance might not fit in a signed word
        room = code.subtract(reference.limit, code.add_constant(reference.address, displacement))
        code.check(Condition(room, ">=", size, signed=True), Trap.BOUNDS, witness)
        return
    else:
        address = code.add_constant(reference.address, displacement + count - 1)
        beyond = reference.limit
    if wraps:
        code.check_before(address, beyond, witness)
    else:
        code.check(Condition(address, "<", beyond), Trap.BOUNDS, witness)
