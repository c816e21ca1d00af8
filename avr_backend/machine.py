"""Real instructions on real registers, and the few that wait for addresses or for a choice."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from avr_backend.isa.instructions import FORMS, Z
from avr_backend.isa.relocatable import Address
from avr_backend.routine import Block
from avr_backend.values import AddressByte
from facade.core.errors import Source
from facade.operations.traps import Trap

Operand = int | Address | AddressByte


class Label:
    """A place in the code that no symbol names."""


Target = Label | Block | str


@dataclass(frozen=True, slots=True)
class Origin:
    source: Source | None = None
    is_check: bool = False
    site: object = field(default=None, compare=False)
    merged: tuple["Origin", ...] = field(default=(), compare=False)  # that it stands for too


@dataclass(eq=False, slots=True)
class Item:
    origin: Origin = field(default=Origin(), kw_only=True)
    weight: float = field(default=1, kw_only=True)  # its block's, once that has been laid out

    def stand_for(self, others: Iterable["Item"]) -> None:
        merged = (origin for item in others for origin in (item.origin, *item.origin.merged))
        self.origin = replace(self.origin, merged=(*self.origin.merged, *merged))

    def registers(self) -> tuple[int, int]:
        """Masks of those that it reads, and of those that it writes."""
        return 0, 0


@dataclass(eq=False, slots=True)
class Instruction(Item):
    name: str
    operands: tuple[Operand, ...] = ()
    is_conditional: bool = False  # it follows a skip

    def registers(self) -> tuple[int, int]:
        reads, writes = _registers_of(self.name, self.operands)
        if self.is_conditional:
            reads |= writes  # if it is skipped, the old values live on
        return reads, writes


@dataclass(eq=False, slots=True)
class Indirect(Item):
    """A load or store at any displacement from X, Y or Z, until `addressing` picks its mode."""

    mnemonic: str
    register: int
    pointer: int
    displacement: int

    @property
    def loads_own_pointer(self) -> bool:
        """Then neither half of the pointer is wanted again. A store never stores its pointer."""
        return self.register & ~1 == self.pointer

    def registers(self) -> tuple[int, int]:
        if self.mnemonic == "st":
            return 3 << self.pointer | 1 << self.register, 0
        return (
            3 << self.pointer,
            3 << self.pointer if self.loads_own_pointer else 1 << self.register,
        )


@dataclass(eq=False, slots=True)
class Advance(Item):
    """Adds to X, Y or Z. `addressing` may fold it into the accesses beside it."""

    pointer: int
    amount: int

    def registers(self) -> tuple[int, int]:
        return 3 << self.pointer, 3 << self.pointer


@dataclass(eq=False, slots=True)
class CallTo(Item):
    """With no symbol, of the code at Z."""

    symbol: str | Label | None
    reads: int = 0
    writes: int = 0

    def registers(self) -> tuple[int, int]:
        return self.reads, self.writes


@dataclass(eq=False, slots=True)
class JumpTo(Item):
    """Always, or on a branch's condition, or unless a skip instruction would skip."""

    target: Target
    condition: str | Instruction | None = None
    chance: float = 1  # that it is the way out of its block

    def registers(self) -> tuple[int, int]:
        return self.condition.registers() if isinstance(self.condition, Instruction) else (0, 0)


@dataclass(eq=False, slots=True)
class JumpTable(Item):
    """To the target whose index is in Z."""

    targets: tuple[Target, ...]

    def registers(self) -> tuple[int, int]:
        return 3 << Z, 3 << Z


@dataclass(eq=False, slots=True)
class TrapIf(Item):
    """Always, or on a branch's condition. With a `witness` that is zero, the trap is for null."""

    trap: Trap
    condition: str | None = None
    witness: int | None = None

    def registers(self) -> tuple[int, int]:
        return (0 if self.witness is None else 1 << self.witness), 0


@dataclass(eq=False, slots=True)
class Epilogue(Item):
    results: int

    def registers(self) -> tuple[int, int]:
        return self.results, 0


@dataclass(eq=False, slots=True)
class Data(Item):
    """Bytes that the processor never runs. Those between two instructions are an even number."""

    bytes: tuple[int | AddressByte, ...]
    text: str = ""  # what a listing shows in their place


@dataclass(eq=False, slots=True)
class Mark(Item):
    target: Target


def written_by(items: Iterable[Item]) -> int:
    return functools.reduce(operator.or_, (item.registers()[1] for item in items), 0)


def callees_of(items: Iterable[Item]) -> tuple[str | None, ...]:
    symbols = (item.symbol for item in items if isinstance(item, CallTo))
    return tuple(dict.fromkeys(symbol for symbol in symbols if not isinstance(symbol, Label)))


def trap_symbol(trap: Trap, may_be_null: bool = False) -> str:
    """One that may be for null is so if the witness, which it takes in r0, is zero."""
    return f"<{trap.value}{', or null' * may_be_null}>"


def advance_pair(pair: int, amount: int, origin: Origin) -> list[Item]:
    """Adds to a pair from r24 up."""
    if amount == 0:
        return []
    if abs(amount) < 64:
        return [Instruction("adiw" if amount > 0 else "sbiw", (pair, abs(amount)), origin=origin)]
    high, low = divmod(-amount % 0x10000, 256)
    return [
        Instruction("subi", (pair, low), origin=origin),
        Instruction("sbci", (pair + 1, high), origin=origin),
    ]


@functools.lru_cache(maxsize=4096)
def _registers_of(name: str, operands: tuple[Operand, ...]) -> tuple[int, int]:
    return FORMS[name].registers(operands)
