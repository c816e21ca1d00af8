"""Comparisons, which cost nothing until they are branched on, checked or taken as a number."""

from avr_backend.code import Condition
from avr_backend.isa.instructions import OPPOSITE
from avr_backend.routine import Bit, Block, Branch, Guard
from avr_backend.select import bits
from avr_backend.select.arithmetic import bitwise, subtract
from avr_backend.select.builder import Builder
from avr_backend.values import Byte, Reg, Word, number_of, word
from facade.core.types import Range
from facade.operations.arithmetic import MIRRORED
from facade.operations.traps import Trap

_FURTHEST_SUM = 16  # operations


def _simplified(condition: Condition) -> Condition:
    """With ==, !=, < or >=, any number on the right, and no byte that cannot matter."""
    a, operator, b, signed = condition.a, condition.operator, condition.b, condition.signed
    if not any(isinstance(byte, Reg) for byte in a):
        a, operator, b = b, MIRRORED[operator], a
    if operator in ("==", "!="):
        pairs = [(x, y) for x, y in zip(a, b, strict=True) if x != y] or [(0, 0)]
        return Condition(tuple(x for x, _ in pairs), operator, tuple(y for _, y in pairs))
    if operator in ("<=", ">"):
        limit = number_of(b)
        if limit is not None and limit != Range.of_bits(8 * len(b), signed).high:
            operator, b = "<" if operator == "<=" else ">=", word(limit + 1, len(b))
        else:
            a, operator, b = b, MIRRORED[operator], a
    while len(a) > 1 and a[-1] == b[-1]:
        a, b, signed = a[:-1], b[:-1], False
    while len(a) > 1 and b[0] == 0:
        a, b = a[1:], b[1:]
    return Condition(a, operator, b, signed)


def _as_bit(code: Builder, condition: Condition) -> Bit | None:
    """The one bit that decides a simplified condition, if there is one."""
    if len(condition.a) != 1:
        return None
    (a,), (b,) = condition.a, condition.b
    if condition.operator in ("==", "!="):
        described = bits.bits_of(code, a) if a in code.known.recipes else ()
        bit = bits.only_source(described)
        outcomes = [bits.value_if(described, holds) for holds in (False, True)]
        if bit and bit.register is not a and b in outcomes:
            is_same = (b == outcomes[True]) == (condition.operator == "==")
            return Bit(bit.register, bit.index, bit.is_set == is_same)
    elif isinstance(a, Reg) and b == (0 if condition.signed else 0x80):
        return Bit(a, 7, (condition.operator == "<") == condition.signed)
    return None


def _set_flags(code: Builder, condition: Condition) -> str:
    """Gives the branch that is taken if a simplified condition holds."""
    code.chain("cp", "cpc", condition.a, condition.b)
    below = "brlt" if condition.signed else "brcs"
    return {"==": "breq", "!=": "brne", "<": below, ">=": OPPOSITE[below]}[condition.operator]


def branch(code: Builder, condition: Condition, if_true: Block, if_false: Block) -> None:
    condition = _simplified(condition)
    test = _as_bit(code, condition) or _set_flags(code, condition)
    code.emit(Branch(test, targets=(if_true, if_false)))


def check(code: Builder, condition: Condition, trap: Trap, null_if_zero: Byte = 1) -> None:
    """Traps unless the condition holds."""
    with code.checking():
        _trap_if(code, _set_flags(code, _simplified(~condition)), trap, null_if_zero)


def check_start(code: Builder, first: Word, base: Word, null_if_zero: Byte) -> None:
    code.chain("cp", "cpc", first, base)
    _trap_if(code, "brmi", Trap.BOUNDS, null_if_zero)


def check_before(code: Builder, last: Word, limit: Word, null_if_zero: Byte) -> None:
    code.chain("cp", "cpc", last, limit)
    _trap_if(code, "brpl", Trap.BOUNDS, null_if_zero)


def check_room(code: Builder, first: Word, size: Word, limit: Word, null_if_zero: Byte) -> None:
    room = code.copy(limit)
    code.chain("sub", "sbc", room, first)
    _trap_if(code, "brmi", Trap.BOUNDS, null_if_zero)
    check(code, Condition(room, ">=", size), Trap.BOUNDS, null_if_zero)


def check_sum(code: Builder, a: Word, b: Word) -> None:
    code.chain("add", "adc", code.copy(a), b)
    _trap_if(code, "brvs", Trap.BOUNDS)


def _trap_if(code: Builder, taken: str, trap: Trap, null_if_zero: Byte = 1) -> None:
    """Traps if that branch would be taken on the present flags."""
    witness = null_if_zero if isinstance(null_if_zero, Reg) else None
    code.emit(Guard(taken, Trap.NULL if null_if_zero == 0 else trap, witness))


def _carry_of_sum(code: Builder, condition: Condition) -> Word | None:
    """C finds a carry by comparing. It is taken as it arises, so that no operand need be kept."""
    pairs = {"<": (condition.a, condition.b), ">": (condition.b, condition.a)}
    last = code.known.carries.get(pairs.get(condition.operator, ((), ())))
    if not last or condition.signed or last not in code.ops[-_FURTHEST_SUM:]:
        return None
    end = len(code.ops)
    result = code.copy((0,))
    code.compute("adc", result[0], 0)
    at = code.ops.index(last, max(end - _FURTHEST_SUM, 0)) + 1
    code.ops[at:] = code.ops[end:] + code.ops[at:end]
    code.known.carries = {}
    return result


def truth(code: Builder, condition: Condition) -> Word:
    """1 or 0, by way of the carry and with no branch."""
    if result := _carry_of_sum(code, condition):
        return result
    condition = _simplified(condition)
    a, b, carry_is_true = condition.a, condition.b, condition.operator in ("<", "!=")
    if bit := _as_bit(code, condition):
        start, result = len(code.ops), code.copy((0,))
        code.compute("inc", result[0], None, bit)
        return bits.reselected(code, result, [(bit, *(0,) * 7)], start, ())
    if condition.operator in ("==", "!="):
        # Less than 1 sets the carry as it is wanted, and a number needs no register to subtract.
        difference = bitwise(code, "eor", a, b) if number_of(b) is None else subtract(code, a, b)
        is_equal = condition.operator == "=="
        a, b = (difference, word(1, len(a))) if is_equal else (word(0, len(a)), difference)
        carry_is_true = True
    elif condition.signed:
        a, b = (bitwise(code, "eor", x, word(1 << 8 * len(x) - 1, len(x))) for x in (a, b))
    code.chain("cp", "cpc", a, b)
    result = code.copy((0 if carry_is_true else 1,))
    code.compute("adc" if carry_is_true else "sbc", result[0], 0)
    return result
