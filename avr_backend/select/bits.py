"""Selects shifts, masks and merges anew, from where each bit of their result comes.

An operation is first selected by itself. If its bytes can be had more cheaply from the sources of
their bits than by it and the operations that only it uses, those are left to die.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from avr_backend.routine import Bit, Compute, Copy, Op
from avr_backend.select.builder import Bits, Builder, Recipe
from avr_backend.values import Byte, Reg, Word

_COPY_CYCLES = 0.5  # since about half of them are coalesced
_SHIFTS_OUT = {7: "lsl", 0: "lsr"}
_THROUGH_CARRY = {"lsl": "rol", "lsr": "ror"}


def bits_of(code: Builder, byte: Byte) -> Bits:
    """A part of an address is given a register."""
    if isinstance(byte, int):
        return _bits_of_number(byte)
    recipe = code.known.recipes.get(byte)
    bits = recipe.bits if recipe else _own_bits(code.shared(byte))
    width = code.known.largest.get(byte, 0xFF).bit_length()
    return bits if width == 8 else (*bits[:width], *(0,) * (8 - width))


def word_bits(code: Builder, value: Word) -> Bits:
    return tuple(bit for byte in value for bit in bits_of(code, byte))


def is_known(code: Builder, byte: Byte) -> bool:
    """Whether there is anything to say of its bits."""
    return isinstance(byte, int) or byte in code.known.recipes or byte in code.known.largest


def largest(code: Builder, value: Word) -> int:
    def of(byte: Byte) -> int:
        if not is_known(code, byte):
            return 0xFF
        possible = _mask(bit != 0 for bit in bits_of(code, byte))
        return min(possible, code.known.largest.get(byte, 0xFF))

    return sum(of(byte) << 8 * index for index, byte in enumerate(value))


def only_source(bits: Bits) -> Bit | None:
    sources = {bit for bit in bits if isinstance(bit, Bit)}
    return sources.pop() if len(sources) == 1 else None


def value_if(bits: Bits, holds: bool) -> int:
    """Of bits that have only one source."""
    return _mask(holds if isinstance(bit, Bit) else bool(bit) for bit in bits)


def as_one_bit(code: Builder, value: Word) -> Bit | None:
    """If it is 1 or 0."""
    if not isinstance(value[0], Reg) or any(value[1:]) or not is_known(code, value[0]):
        return None
    first, *others = bits_of(code, value[0])
    return first if isinstance(first, Bit) and not any(others) else None


def inverted(bit: Bit | int) -> Bit | int:
    return Bit(bit.register, bit.index, not bit.is_set) if isinstance(bit, Bit) else 1 - bit


def set_carry(code: Builder, byte: Byte, bit: Bit) -> None:
    """To a byte that is 1 or 0."""
    if bit.register is not byte and bit.is_set and bit.index in _SHIFTS_OUT:
        code.compute(_SHIFTS_OUT[bit.index], code.copy((bit.register,))[0])
    else:
        code.compute("cp", 0, byte)


def cost_of(code: Builder, value: Iterable[Byte]) -> float:
    recipes = code.known.recipes
    return sum(recipes[byte].cost for byte in set(value) if byte in recipes)


def in_bytes(bits: Bits) -> list[Bits]:
    return [bits[start : start + 8] for start in range(0, len(bits), 8)]


def reselected(
    code: Builder, direct: Word, wanted: Sequence[Bits | None], start: int, operands: Word
) -> Word:
    """`direct` is the result of the block's operations from `start` on. None stands for a byte
    whose bits have no one source."""
    result, places = list(direct), []
    for place, bits in enumerate(wanted):
        if bits and not any(isinstance(bit, Bit) for bit in bits):
            result[place] = value_if(bits, False)
        elif bits and isinstance(direct[place], Reg):
            places.append(place)
    if not places:
        return tuple(result)
    opaque = sum(bits is None for bits in wanted)
    saved, cycles = cost_of(code, operands), _cycles(code.ops[start:]) - opaque
    described = [bits for place in places if (bits := wanted[place])]
    if saved or (cycles and len(places) <= 2):
        orders = (described, described[::-1])[: len(described)]
        plan = min((_Plan(code, order) for order in orders), key=lambda plan: _cycles(plan.ops))
        if _cycles(plan.ops) < cycles + saved:
            for op in plan.ops:
                code.emit(op)
            code.known.made |= plan.made
            for place, bits in zip(places, described, strict=True):
                result[place] = plan.results[bits]
            saved, cycles = 0, _cycles(plan.ops)
    new = {result[p]: bits for p, bits in zip(places, described, strict=True)}
    for byte, bits in new.items():
        is_old = byte in operands or any(isinstance(b, Bit) and b.register is byte for b in bits)
        if isinstance(byte, Reg) and not is_old:
            code.known.recipes.setdefault(byte, Recipe(bits, (saved + cycles) / len(new)))
            code.known.made[bits] = byte
    return tuple(result)


def truncated(code: Builder, value: Word) -> Word:
    """Its low byte, which may be cheaper to come by alone."""
    if not cost_of(code, value[1:]) or not cost_of(code, value[:1]):
        return value[:1]
    bits = bits_of(code, value[0])
    code.known.made.pop(bits, None)
    return reselected(code, value[:1], [bits], len(code.ops), value)


def _cycles(ops: Iterable[Op]) -> float:
    total = 0.0
    for op in ops:
        if isinstance(op, Copy):
            total += sum(_COPY_CYCLES if isinstance(byte, Reg) else 1 for byte in op.values)
        elif isinstance(op, Compute):
            total += 1 + (op.when is not None) + (op.mnemonic == "mul") / 2  # two cycles, one word
    return total


@functools.cache
def _bits_of_number(number: int) -> Bits:
    return tuple(number >> index & 1 for index in range(8))


def _own_bits(register: Reg) -> Bits:
    return tuple(Bit(register, index) for index in range(8))


def _mask(bits: Iterable[bool]) -> int:
    return sum(bit << index for index, bit in enumerate(bits))


def _after(mnemonic: str, bits: Bits) -> Bits:
    if mnemonic == "swap":
        return (*bits[4:], *bits[:4])
    if mnemonic == "asr":
        return (*bits[1:], bits[7])
    return (0, *bits[:7]) if mnemonic == "lsl" else (*bits[1:], 0)


def _steps_for(distance: int) -> tuple[str, ...]:
    """To move bits so far to the left. A `swap` moves them by 4 either way."""
    shifts = ("lsl",) * distance + ("lsr",) * -distance
    return shifts if len(shifts) < 4 else ("swap", *shifts[4:])


class _Group(NamedTuple):
    """The bits that come from one register, over one distance."""

    register: Reg
    distance: int


class _Plan:
    def __init__(self, code: Builder, wanted: Sequence[Bits]) -> None:
        self.ops: list[Op] = []
        self.made: dict[Bits, Reg] = {}
        self._code = code
        self._carry: Bit | int = 0
        self._next_out: dict[Bit, tuple[str, Reg]] = {}  # by one more shift of that register
        self.results = {bits: self._byte(bits) for bits in dict.fromkeys(wanted)}

    def _byte(self, wanted: Bits) -> Reg:
        if ready := self.made.get(wanted) or self._code.known.made.get(wanted):
            return ready
        missing = {place: bit for place, bit in enumerate(wanted) if isinstance(bit, Bit)}
        ones = value_if(wanted, False)
        source = only_source(wanted)
        if source and len(missing) == 8 and self._can_carry(source):
            self._set_carry(source)
            self.ops.append(Compute("mask", result := Reg()))
            return result
        parts = self._moved_groups(missing)
        if not parts:
            parts, ones = [self._new(ones)], 0
        result, *others = parts
        is_source = any(isinstance(bit, Bit) and bit.register is result for bit in wanted)
        if is_source and (others or missing or ones):
            result = self._new(result)
        for other in others:
            self.ops.append(Compute("or", result, other))
        for bit, count in Counter(missing.values()).items():
            mask = _mask(missing.get(place) == bit for place in range(8))
            if count == 1 and bit.is_set:
                self.ops.append(Compute("bst", bit.register, bit.index))
                self.ops.append(Compute("bld", result, mask.bit_length() - 1))
            else:
                self.ops.append(Compute("or", result, mask, bit))
        if ones:
            self.ops.append(Compute("or", result, ones))
        return result

    def _moved_groups(self, missing: dict[int, Bit]) -> list[Reg]:
        """Takes from `missing` the bits that are cheaper shifted together than moved one by one."""
        groups: defaultdict[_Group, list[int]] = defaultdict(list)
        for place, bit in missing.items():
            distance = place - bit.index
            if bit.is_set:
                groups[_Group(bit.register, 4 if distance == -4 else distance)].append(place)
        parts: list[Reg] = []
        for group, places in sorted(groups.items(), key=lambda entry: -len(entry[1])):
            places = [place for place in places if place in missing]
            steps = _steps_for(group.distance)
            vacated = range(8 + group.distance, 8)
            sign = Bit(group.register, 7)
            if 0 < len(vacated) <= 5 and all(missing.get(place) == sign for place in vacated):
                steps, places = ("asr",) * len(vacated), [*places, *vacated]
            bits = functools.reduce(
                lambda b, step: _after(step, b), steps, self._plain(group.register)
            )
            is_masked = any(bit != 0 for place, bit in enumerate(bits) if place not in places)
            cycles = len(steps) + is_masked + _COPY_CYCLES + (1 if parts else -1)
            if cycles < 2 * len(places):
                parts.append(self._moved(group.register, steps, places, is_masked, missing))
        if not parts and len(missing) == 1:
            ((place, bit),) = missing.items()
            if bit == self._carry and place in (0, 7):
                missing.clear()
                parts.append(self._new(0))
                self.ops.append(Compute("ror" if place else "rol", parts[0]))
                self._carry = 0
        return parts

    def _plain(self, register: Reg) -> Bits:
        """Its own bits, and the zeros among them."""
        known = bits_of(self._code, register)
        return tuple(bit and Bit(register, index) for index, bit in enumerate(known))

    def _moved(
        self,
        register: Reg,
        steps: tuple[str, ...],
        places: list[int],
        is_masked: bool,
        missing: dict[int, Bit],
    ) -> Reg:
        result = self._new(register) if steps or is_masked else register
        for place in places:
            del missing[place]
        bits = _own_bits(register)
        for count, step in enumerate(steps, 1):
            mnemonic = step
            if step in _THROUGH_CARRY:
                # What is shifted in now ends there, once the other steps have moved it on.
                left = len(steps) - count
                place = left if step == "lsl" else 7 - left
                if place in missing and self._can_carry(missing[place]):
                    self._set_carry(missing.pop(place))
                    mnemonic = _THROUGH_CARRY[step]
                    places.append(place)
            if step != "swap":
                self._carry = bits[7 if step == "lsl" else 0]
            self.ops.append(Compute(mnemonic, result))
            bits = _after(step, bits)
        if is_masked:
            self.ops.append(Compute("and", result, _mask(place in places for place in range(8))))
        return result

    def _can_carry(self, bit: Bit) -> bool:
        is_at_end = bit.is_set and bit.index in _SHIFTS_OUT
        return is_at_end or bit == self._carry or bit in self._next_out

    def _set_carry(self, bit: Bit) -> None:
        if bit == self._carry:
            return
        if bit in self._next_out:
            mnemonic, shifted = self._next_out.pop(bit)
            shifted = self._new(shifted)
        else:
            mnemonic, shifted = _SHIFTS_OUT[bit.index], self._new(bit.register)
            self.made[_after(mnemonic, self._plain(bit.register))] = shifted
        self.ops.append(Compute(mnemonic, shifted))
        following = Bit(bit.register, bit.index + (-1 if mnemonic == "lsl" else 1))
        self._carry, self._next_out[following] = bit, (mnemonic, shifted)

    def _new(self, value: Byte) -> Reg:
        register = Reg()
        self.ops.append(Copy((register,), (value,)))
        return register
