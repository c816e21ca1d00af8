"""Gives the code its addresses, with each jump as short as its distance allows, and its bytes."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from avr_backend.emit.machine import (
    CallTo,
    Instruction,
    Item,
    JumpTable,
    JumpTo,
    Mark,
    Operand,
    Origin,
    Target,
)
from avr_backend.instructions import FORMS, OPPOSITE, SKIPS, Z
from avr_backend.values import Address, AddressByte

_MOST_ROUNDS = 12
_LONGEST = 2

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

    def offset_of(self, symbol: str) -> int:
        return self._marks[symbol]

    def lines(self, start: int, symbols: Mapping[str, int]) -> list[Line]:
        """`symbols` has the outside routines by byte address. Code is worth its word address."""
        places = {target: start + offset for target, offset in self._marks.items()}
        places.update(symbols.items())
        values = dict(symbols) | {t: places[t] // 2 for t in self._marks if isinstance(t, str)}
        lines: list[Line] = []
        for item, length, offset in zip(self._items, self._lengths, self._offsets, strict=False):
            address = start + offset
            for name, operands in _expand(item, length, address, places):
                after_skip = lines and lines[-1].name in SKIPS
                assert not (after_skip and name in ("adiw", "sbiw")), "simavr 1.6 mis-skips these"
                resolved = tuple(_resolve(operand, values) for operand in operands)
                lines.append(Line(address, name, resolved, item.origin))
                address += FORMS[name].size
        return lines

    def _measure(self) -> None:
        sizes = (
            sum(FORMS[name].size for name, _ in _expand(item, length, 0, {}))
            for item, length in zip(self._items, self._lengths, strict=True)
        )
        self._offsets = [0, *itertools.accumulate(sizes)]
        marks = zip(self._items, self._offsets, strict=False)
        self._marks = {item.target: offset for item, offset in marks if isinstance(item, Mark)}

    def _reaches(self, index: int) -> bool:
        item, length = self._items[index], self._lengths[index]
        if isinstance(item, Instruction | Mark) or length == _LONGEST:
            return True
        target = item.symbol if isinstance(item, CallTo) else getattr(item, "target", None)
        if target is not None and target not in self._marks:
            return False
        return all(
            operands[0] in FORMS[name].fields[0].values
            for name, operands in _expand(item, length, self._offsets[index], self._marks)
            if name in ("rjmp", "rcall") or name.startswith("br")
        )


def _resolve(operand: Operand, values: Mapping[str, int]) -> int:
    if isinstance(operand, AddressByte):
        return operand.resolve(values[operand.address.symbol])
    return operand.resolve(values[operand.symbol]) if isinstance(operand, Address) else operand


def _expand(item: Item, length: int, address: int, places: Mapping[Target, int]) -> list[Real]:
    def transfer(name: str, target: Target, at: int, is_far: bool) -> Real:
        destination = places.get(target, 0)
        if is_far:
            return name, (destination // 2,)
        return name if name.startswith("br") else "r" + name, ((destination - at) // 2 - 1,)

    match item:
        case Instruction(name, operands):
            return [(name, operands)]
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
            high, low = divmod(-(table // 2) % 0x10000, 256)
            jumps = [transfer("jmp", to, table + 2 * i, length > 0) for i, to in enumerate(targets)]
            return [*doubling, ("subi", (Z, low)), ("sbci", (Z + 1, high)), ("ijmp", ()), *jumps]
    assert isinstance(item, Mark), f"{item} has not been turned into instructions"
    return []
