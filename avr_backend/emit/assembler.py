"""Gives the code its addresses, with each jump as short as its distance allows, and its bytes."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from avr_backend.isa.instructions import FORMS, OPPOSITE, SKIPS, WITH_IMMEDIATE, Z
from avr_backend.isa.relocatable import CODE, Address, Fixup, FixupForm, Relocatable
from avr_backend.machine import (
    CallTo,
    Data,
    Instruction,
    Item,
    JumpTable,
    JumpTo,
    Mark,
    Operand,
    Origin,
    Target,
)
from avr_backend.values import AddressByte, word

_MOST_ROUNDS = 12
_LONGEST = 2
_DATA = ".byte"

Real = tuple[str, tuple[Operand, ...]]


@dataclass(frozen=True, slots=True)
class Line:
    address: int
    name: str
    operands: tuple[int, ...]
    origin: Origin

    def encode(self) -> bytes:
        return FORMS[self.name].encode(self.operands)

    def __str__(self) -> str:
        return FORMS[self.name].format(self.operands)


@dataclass(frozen=True, slots=True)
class DataLine(Line):
    text: str

    def encode(self) -> bytes:
        return bytes(self.operands)

    def __str__(self) -> str:
        return self.text or f"{_DATA} {', '.join(f'{byte:#04x}' for byte in self.operands)}"


class Assembly:
    """Code that can start at any even address. What it calls outside itself is far away."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._lengths = [0] * len(items)  # 0 is the shortest form of an item
        self._measure()
        for _ in range(_MOST_ROUNDS):
            too_short = [i for i in range(len(items)) if not self._reaches(i)]
            if not too_short:
                return
            for index in too_short:
                self._lengths[index] += 1
            self._measure()
        self._lengths = [_LONGEST] * len(items)
        self._measure()

    @property
    def size(self) -> int:
        return self._offsets[-1]

    def offset_of(self, symbol: Target) -> int:
        return self._marks[symbol]

    def placed(self) -> list[tuple[int, Item]]:
        """Each item after its offset."""
        return list(zip(self._offsets, self._items, strict=False))

    def lines(self, start: int, symbols: Mapping[str, int]) -> list[Line]:
        """`symbols` has the values of those outside. Code is worth its word address."""
        own = {name: (start + at) // 2 for name, at in self._marks.items() if isinstance(name, str)}
        values = dict(symbols) | own | {CODE: start // 2}
        lines: list[Line] = []
        for item, offset, (name, operands) in self._expanded():
            address = start + offset
            resolved = tuple(_resolve(operand, values) for operand in operands)
            if isinstance(item, Data):
                lines.append(DataLine(address, name, resolved, item.origin, item.text))
                continue
            assert address % 2 == 0
            after_skip = lines and lines[-1].name in SKIPS
            assert not (after_skip and name in ("adiw", "sbiw")), "simavr 1.6 mis-skips these"
            lines.append(Line(address, name, resolved, item.origin))
        return lines

    def relocatable(self) -> Relocatable:
        reals = [(offset, real) for _, offset, real in self._expanded()]
        return Relocatable(
            b"".join(_encode(real) for _, real in reals),
            tuple(fixup for offset, real in reals for fixup in _fixups(real, offset)),
            {name: offset for name, offset in self._marks.items() if isinstance(name, str)},
        )

    def fixups(self) -> list[Fixup]:
        """Every place that depends on a symbol which the code does not define itself."""
        found = (fixup for _, offset, real in self._expanded() for fixup in _fixups(real, offset))
        return [
            f for f in found if f.address.symbol not in self._marks and f.address.symbol != CODE
        ]

    def _expanded(self) -> Iterator[tuple[Item, int, Real]]:
        for item, length, offset in zip(self._items, self._lengths, self._offsets, strict=False):
            for real in _expand(item, length, offset, self._marks):
                yield item, offset, real
                offset += _size(real)

    def _measure(self) -> None:
        sizes = (
            sum(map(_size, _expand(item, length, 0, {})))
            for item, length in zip(self._items, self._lengths, strict=True)
        )
        self._offsets = [0, *itertools.accumulate(sizes)]
        marks = zip(self._items, self._offsets, strict=False)
        self._marks = {item.target: offset for item, offset in marks if isinstance(item, Mark)}

    def _reaches(self, index: int) -> bool:
        item, length = self._items[index], self._lengths[index]
        if isinstance(item, Instruction | Data | Mark) or length == _LONGEST:
            return True
        target = item.symbol if isinstance(item, CallTo) else getattr(item, "target", None)
        if target is not None and target not in self._marks:
            return False
        return all(
            operands[0] in FORMS[name].fields[0].values
            for name, operands in _expand(item, length, self._offsets[index], self._marks)
            if name in ("rjmp", "rcall") or name.startswith("br")
        )


def _size(real: Real) -> int:
    name, operands = real
    return len(operands) if name == _DATA else FORMS[name].size


def _encode(real: Real) -> bytes:
    """With zeros where its fixups go."""
    name, operands = real
    numbers = [operand if isinstance(operand, int) else 0 for operand in operands]
    return bytes(numbers) if name == _DATA else FORMS[name].encode(numbers)


def _fixups(real: Real, offset: int) -> Iterator[Fixup]:
    name, operands = real
    if name == _DATA:
        yield from _data_fixups(operands, offset)
        return
    for operand in operands:
        if isinstance(operand, Address):
            assert FORMS[name].size == 4
            yield Fixup(offset + 2, FixupForm.WORD, operand)
        elif isinstance(operand, AddressByte):
            assert name in WITH_IMMEDIATE.values()
            yield Fixup(offset, FixupForm(FixupForm.LOW_IMMEDIATE + operand.index), operand.address)


def _data_fixups(values: tuple[Operand, ...], offset: int) -> Iterator[Fixup]:
    remaining = enumerate(values)
    for index, value in remaining:
        if not isinstance(value, AddressByte):
            continue
        form = FixupForm(FixupForm.LOW_BYTE + value.index)
        if values[index : index + 2] == word(value.address):
            form = FixupForm.WORD
            next(remaining)
        yield Fixup(offset + index, form, value.address)


def _resolve(operand: Operand, values: Mapping[str, int]) -> int:
    if isinstance(operand, AddressByte):
        return operand.resolve(values[operand.address.symbol])
    return operand.resolve(values[operand.symbol]) if isinstance(operand, Address) else operand


def _expand(item: Item, length: int, address: int, places: Mapping[Target, int]) -> list[Real]:
    def transfer(name: str, target: Target, at: int, is_far: bool) -> Real:
        destination = places.get(target, 0)
        if is_far and isinstance(target, str):
            return name, (Address(target),)
        if is_far:
            return name, (Address(CODE, destination // 2),)
        return name if name.startswith("br") else "r" + name, ((destination - at) // 2 - 1,)

    match item:
        case Instruction(name, operands):
            return [(name, operands)]
        case Data(values):
            return [(_DATA, values)]
        case CallTo(symbol):
            return [
                ("icall", ()) if symbol is None else transfer("call", symbol, address, length > 0)
            ]
        case JumpTo(target, None):
            return [transfer("jmp", target, address, length > 0)]
        case JumpTo(target, str(branch)) if length == 0:
            return [transfer(branch, target, address, False)]
        case JumpTo(target, str(branch)):
            return [(OPPOSITE[branch], (length,)), transfer("jmp", target, address + 2, length > 1)]
        case JumpTo(target, Instruction(name, operands)):
            return [(name, operands), transfer("jmp", target, address + 2, length > 0)]
        case JumpTable(targets):
            doubling: list[Real] = [("add", (Z, Z)), ("adc", (Z + 1, Z + 1))] if length else []
            table = address + 2 * len(doubling) + 6
            low, high = (AddressByte(-Address(CODE, table // 2), index) for index in (0, 1))
            jumps = [transfer("jmp", to, table + 2 * i, length > 0) for i, to in enumerate(targets)]
            return [*doubling, ("subi", (Z, low)), ("sbci", (Z + 1, high)), ("ijmp", ()), *jumps]
    assert isinstance(item, Mark), f"{item} has not been turned into instructions"
    return []
