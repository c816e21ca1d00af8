"""Sums, bitwise operations and widening. Bytes that are known cost nothing."""

from avr_backend.isa.relocatable import Address
from avr_backend.routine import AddWord, Bit
from avr_backend.select import bits
from avr_backend.select.builder import Bits, Builder, Offset, Sum
from avr_backend.values import (
    BITWISE,
    Byte,
    Page,
    Reg,
    Word,
    constant_of,
    number_of,
    significant,
    sum_of,
    widened,
    word,
)

_WITH_CARRY = {"add": "adc", "sub": "sbc"}


def add_constant(code: Builder, value: Word, amount: int | Address) -> Word:
    """AVR subtracts constants, and does not add them."""
    size, known = len(value), constant_of(value)
    first = code.known.offsets.get(value)
    both = sum_of(first.amount, amount) if first else None
    offset = Offset(first.base, both) if first and both is not None else Offset(value, amount)
    if first and both is not None and amount != 0 and (both == 0 or not first.is_shared):
        return add_constant(code, first.base, both)
    if isinstance(amount, int):
        amount %= 1 << 8 * size
        if known is not None:
            return word(known + amount, size)
        if amount == 0:
            return value
        if amount % 256 == 0:
            return (value[0], *add_constant(code, value[1:], amount >> 8))
    elif isinstance(known, int):
        return word(amount + known, size)
    if amount == (1 << 8 * size) - 1 and (bit := bits.as_one_bit(code, value)):
        return _mask_of(code, "dec", value[0], bits.inverted(bit)) * size
    result = code.copy(value)
    if isinstance(amount, int) and size == 2:
        amount -= (amount & 0x8000) * 2
        code.emit(AddWord((result[0], result[1]), amount))
    else:
        code.chain("sub", "sbc", result, word(-amount, size))
    code.known.offsets[result] = offset
    return result


def _mask_of(code: Builder, mnemonic: str, byte: Byte, bit: Bit | int) -> Word:
    """The byte that the instruction makes of another, if each of its bits is that one."""
    start = len(code.ops)
    return bits.reselected(code, _unary(code, mnemonic, byte), [(bit,) * 8], start, (byte,))


def add(code: Builder, a: Word, b: Word) -> Word:
    for value, other in ((a, b), (b, a)):
        if (amount := constant_of(other)) is not None:
            return add_constant(code, value, amount)
    if a[0] == 0 or b[0] == 0:
        return (b[0] if a[0] == 0 else a[0], *add(code, a[1:], b[1:]))
    for x, y in ((a, b), (b, a)):
        if result := _with_carry(code, "add", x, y):
            return result
    if _are_disjoint(code, a, b):
        return bitwise(code, "or", a, b)
    if a in code.parameters[1:] and b not in code.parameters:
        a, b = b, a  # a later parameter is tied to registers that no result is given in
    return _sum(code, "add", "add", a, b)


def _are_disjoint(code: Builder, a: Word, b: Word) -> bool:
    pairs = zip(a, b, strict=True)
    if not all(bits.is_known(code, x) or bits.is_known(code, y) for x, y in pairs):
        return False
    return not any(map(all, zip(bits.word_bits(code, a), bits.word_bits(code, b), strict=True)))


def _with_carry(code: Builder, mnemonic: str, a: Word, b: Word) -> Word | None:
    """`a` is itself such a sum or difference, and one of the three is a single bit."""
    first = code.known.sums.get(a)
    if not first or first.mnemonic != mnemonic or len(a) == 1:
        return None
    choices = [(first.a, first.b, b), (first.a, b, first.b)]
    choices += [(first.b, b, first.a)] * (mnemonic == "add")
    for x, y, carry in choices:
        if bit := bits.as_one_bit(code, carry):
            bits.set_carry(code, carry[0], bit)
            return _sum(code, mnemonic, _WITH_CARRY[mnemonic], x, y)
    return None


def _sum(code: Builder, mnemonic: str, first: str, a: Word, b: Word) -> Word:
    """Above both operands there is only a carry or a borrow."""
    if mnemonic == "add" and len(set(significant(a))) < len(set(significant(b))):
        a, b = b, a  # zeros and copies of a sign need no registers of their own
    width = max(len(significant(a)), len(significant(b)))
    width = min(len(a), width + (mnemonic == "add"))
    result: Word = code.copy(a[:width])
    code.chain(first, _WITH_CARRY[mnemonic], result, b[:width])
    if width == len(a) and first == mnemonic:
        pairs = [(result, a), (result, b)] if mnemonic == "add" else [(a, result), (a, b)]
        code.known.carries |= dict.fromkeys(pairs, code.ops[-1])
    if width < len(a):
        result += (0 if mnemonic == "add" else code.carry_mask(),) * (len(a) - width)
    if first == mnemonic:
        code.known.sums[result] = Sum(mnemonic, a, b)
    return result


def add_within_page(code: Builder, table: Address, index: Word, page: Page) -> Word:
    return (*add_constant(code, index[:1], page.origin + table.offset), code.register(page.high))


def subtract(code: Builder, a: Word, b: Word) -> Word:
    if (amount := constant_of(b)) is not None:
        return add_constant(code, a, -amount)
    if b[0] == 0:
        return (a[0], *subtract(code, a[1:], b[1:]))
    if not any(a) and (bit := bits.as_one_bit(code, b)):
        return _mask_of(code, "neg", b[0], bit) * len(a)
    if a == (0,):
        return _unary(code, "neg", b[0])
    if a == (0, 0) and isinstance(b[1], Reg):
        low, high = code.copy(b)
        code.compute("com", high)
        code.compute("neg", low)
        code.compute("sbc", high, 0xFF)
        return low, high
    ones = number_of(a) or 0
    if ones == (1 << 8 * len(a)) - 1:
        return bitwise(code, "eor", b, a)
    if 0 < ones < 0xFF and ones & ones + 1 == 0 and bits.largest(code, b) <= ones:
        start, wanted = len(code.ops), [_combined(code, "eor", b[0], ones)]  # nothing is borrowed
        difference = _sum(code, "sub", "sub", a[:1], b[:1])
        return widened(bits.reselected(code, difference, wanted, start, b[:1]), len(a))
    return _with_carry(code, "sub", a, b) or _sum(code, "sub", "sub", a, b)


def _unary(code: Builder, mnemonic: str, byte: Byte) -> Word:
    result = code.copy((byte,))
    code.compute(mnemonic, result[0])
    return result


def bitwise(code: Builder, mnemonic: str, a: Word, b: Word) -> Word:
    pairs = [(y, x) if isinstance(x, int) else (x, y) for x, y in zip(a, b, strict=True)]
    if mnemonic == "and" and pairs and pairs[0][1] == 1 and not any(y for _, y in pairs[1:]):
        cheaper = code.known.low_bits.get(pairs[0][0])
        pairs[0] = (cheaper(), 1) if cheaper else pairs[0]
    known = {(x, y): _known_result(mnemonic, x, y) for x, y in pairs}
    unknown = [pair for pair, byte in known.items() if byte is None]
    wanted = [_combined(code, mnemonic, x, y) for x, y in unknown]
    start = len(code.ops)
    steps = [
        (x, y, None) if described else _under_test(code, mnemonic, x, y)
        for (x, y), described in zip(unknown, wanted, strict=True)
    ]
    targets = code.copy(tuple(x for x, _, _ in steps))
    for target, (_, y, when) in zip(targets, steps, strict=True):
        if mnemonic == "eor" and y == 0xFF:
            code.compute("com", target, None, when)
        elif mnemonic == "eor" and y == 0x80:
            code.compute("sub", target, y, when)
        else:
            code.compute(mnemonic, target, y, when)
    used = (pair for pair, described in zip(unknown, wanted, strict=True) if described)
    computed = bits.reselected(code, targets, wanted, start, sum(used, ()))
    results = {pair: byte for pair, byte in known.items() if byte is not None}
    results.update(zip(unknown, computed, strict=True))
    return tuple(results[pair] for pair in pairs)


def _combined(code: Builder, mnemonic: str, a: Byte, b: Byte) -> Bits | None:
    """The bits of the result, unless one of them depends on both operands."""
    if not bits.is_known(code, b) and not bits.is_known(code, a):
        return None
    result = []
    for pair in zip(bits.bits_of(code, a), bits.bits_of(code, b), strict=True):
        x, y = pair[::-1] if isinstance(pair[0], int) else pair
        if isinstance(y, Bit):
            return None
        if mnemonic == "eor":
            result.append(bits.inverted(x) if y else x)
        else:
            result.append(x if y == (mnemonic == "and") else y)
    return tuple(result)


def _under_test(code: Builder, mnemonic: str, a: Byte, b: Byte) -> tuple[Byte, Byte, Bit | None]:
    """An operand that is either zero or one number need not be made, if that is all it is for."""
    for x, y in ((a, b), (b, a)):
        if mnemonic != "and" and bits.cost_of(code, (y,)) > 1.5:
            described = bits.bits_of(code, y)
            if (bit := bits.only_source(described)) and not bits.value_if(described, False):
                return x, bits.value_if(described, True), bit
    return a, b, None


def _known_result(mnemonic: str, x: Byte, y: Byte) -> Byte | None:
    if isinstance(x, int) and isinstance(y, int):
        return int(BITWISE[mnemonic](x, y))
    if y == (0xFF if mnemonic == "and" else 0):
        return x
    if mnemonic != "eor" and y in (0, 0xFF, x):
        return y
    return None


def sign_of(code: Builder, byte: Byte) -> Byte:
    """0xFF if the top bit is set, else 0."""
    if isinstance(byte, int):
        return 0xFF * (byte >> 7)
    start, sign = len(code.ops), bits.bits_of(code, byte)[7]
    _unary(code, "lsl", byte)
    return bits.reselected(code, (code.carry_mask(),), [(sign,) * 8], start, ())[0]


def resize(code: Builder, value: Word, size: int, signed: bool) -> Word:
    if size == 1 < len(value):
        return bits.truncated(code, value)
    if size <= len(value) or not signed:
        return widened(value, size)
    return (*value, *(sign_of(code, value[-1]),) * (size - len(value)))


def negate_if(code: Builder, value: Word, sign: Byte) -> Word:
    """Minus the value where `sign` is 0xFF, and the value where it is 0."""
    signs = (sign,) * len(value)
    code.settle(signs, signs, is_shared=True)
    return subtract(code, bitwise(code, "eor", value, signs), signs)
