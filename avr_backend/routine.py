"""A routine on virtual registers: blocks of operations that are AVR's, but take any operand.

No flag lives from one block to the next, or across a memory access, an `AddWord` or a call.
"""

import enum
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from avr_backend.budget import Budget
from avr_backend.isa.instructions import PRODUCTS
from avr_backend.isa.relocatable import Address
from avr_backend.registers import Convention, Position, positions
from avr_backend.tradeoff import Tradeoff
from avr_backend.values import PRODUCT, Byte, Reg, Word
from facade.core.errors import Source
from facade.flow.orders import predecessors
from facade.operations.traps import Trap


class Flag(enum.Enum):
    CARRY = enum.auto()
    RESULT = enum.auto()  # Z, N, V and S
    TRANSFER = enum.auto()


_ARITHMETIC = (Flag.CARRY, Flag.RESULT)

# fmt: off
# mnemonic: (reads its target, writes its target, the flags that it reads, those that it writes)
EFFECTS: dict[str, tuple[bool, bool, tuple[Flag, ...], tuple[Flag, ...]]] = {
    **dict.fromkeys(("add", "sub", "com", "neg"), (True, True, (), _ARITHMETIC)),
    **dict.fromkeys(("lsl", "lsr", "asr"), (True, True, (), _ARITHMETIC)),
    **dict.fromkeys(("adc", "sbc", "rol", "ror"), (True, True, (Flag.CARRY,), _ARITHMETIC)),
    **dict.fromkeys(("and", "or", "eor", "inc", "dec"), (True, True, (), (Flag.RESULT,))),
    **dict.fromkeys(("swap", "mov"), (True, True, (), ())),
    **dict.fromkeys(PRODUCTS, (True, False, (), _ARITHMETIC)),
    "cp":   (True,  False, (),               _ARITHMETIC),
    "cpc":  (True,  False, (Flag.CARRY,),    _ARITHMETIC),
    "mask": (False, True,  (Flag.CARRY,),    _ARITHMETIC),  # 0xFF if the carry is set, else 0
    "bst":  (True,  False, (),               (Flag.TRANSFER,)),
    "bld":  (True,  True,  (Flag.TRANSFER,), ()),
}
# fmt: on
Location = Reg | Flag


@dataclass(eq=False)
class Op:
    source: Source | None = field(default=None, kw_only=True)
    is_check: bool = field(default=False, kw_only=True)
    site: object = field(default=None, kw_only=True)
    is_volatile: bool = field(default=False, kw_only=True)  # kept whole, though nothing needs it

    def take_origin(self, whole: "Op") -> None:
        self.source, self.is_check, self.site = whole.source, whole.is_check, whole.site

    def reads(self) -> tuple[Byte | Flag, ...]:
        return ()

    def writes(self) -> tuple[Location, ...]:
        return ()

    def needed_part(self, live: Container[object]) -> "Op | None":
        """What is left of it once only `live` is wanted afterwards."""
        return self


@dataclass(frozen=True, slots=True)
class Bit:
    """The condition that a bit of a register is set, or that it is clear."""

    register: Reg
    index: int
    is_set: bool = True


@dataclass(eq=False)
class Compute(Op):
    """`target = target mnemonic operand`. With `when` it may be skipped, in the same time."""

    mnemonic: str
    target: Byte
    operand: Byte | None = None
    when: Bit | None = None

    def reads(self) -> tuple[Byte | Flag, ...]:
        reads_target, _, flags, _ = EFFECTS[self.mnemonic]
        read: list[Byte | Flag] = [self.target] if reads_target else []
        if self.operand is not None:
            read.append(self.operand)
        if self.when:
            read.append(self.when.register)
        return (*read, *flags)

    def writes(self) -> tuple[Location, ...]:
        _, writes_target, _, flags = EFFECTS[self.mnemonic]
        if writes_target and isinstance(self.target, Reg):
            return (self.target, *flags)
        return (*PRODUCT, *flags) if self.mnemonic in PRODUCTS else flags


@dataclass(eq=False)
class Copy(Op):
    """All at once. Neighbours that are the halves of a word can share a `movw`."""

    targets: tuple[Reg, ...]
    values: Word

    def reads(self) -> Word:
        return self.values

    def writes(self) -> tuple[Reg, ...]:
        return self.targets


@dataclass(eq=False)
class AddWord(Op):
    """Adds a number to a pair. It may become part of the memory accesses around it."""

    pair: tuple[Reg, Reg]
    amount: int

    def reads(self) -> Word:
        return self.pair

    def writes(self) -> tuple[Reg, ...]:
        return self.pair


@dataclass(eq=False)
class Access(Op):
    """A load or a store of one byte, at an address or at a displacement from a pair."""

    value: Byte
    base: Word | Address
    displacement: int
    mnemonic: str  # "ld", "lpm" or "st"
    stated: Address | None = None  # what the base and the displacement come to, if that is known

    def reads(self) -> Word:
        pair = () if isinstance(self.base, Address) else self.base
        return (*pair, self.value) if self.mnemonic == "st" else pair

    def writes(self) -> tuple[Reg, ...]:
        return (self.value,) if self.mnemonic != "st" and isinstance(self.value, Reg) else ()


@dataclass(eq=False)
class Call(Op):
    """Of a symbol, or of the code at a word address."""

    callee: str | Word
    convention: Convention
    arguments: Word
    results: tuple[Reg | None, ...]
    is_pure: bool = False  # wanted for its results alone

    def reads(self) -> Word:
        passed = zip(self.arguments, self.convention.arguments, strict=True)
        address = () if isinstance(self.callee, str) else self.callee
        return (*(byte for byte, position in passed if position is not None), *address)

    def writes(self) -> tuple[Reg, ...]:
        return tuple(result for result in self.results if result)


@dataclass(eq=False)
class Entry(Op):
    parameters: tuple[Reg | None, ...]

    def writes(self) -> tuple[Reg, ...]:
        return tuple(parameter for parameter in self.parameters if parameter)


@dataclass(eq=False)
class Guard(Op):
    """Traps if the branch would be taken: as a null reference, if `null_if_zero` is zero."""

    branch: str
    trap: Trap
    null_if_zero: Reg | None = None

    def reads(self) -> tuple[Byte | Flag, ...]:
        flag = flag_of(self.branch)
        return (flag, self.null_if_zero) if self.null_if_zero else (flag,)


@dataclass(eq=False)
class Exit(Op):
    """The last operation of a block."""

    targets: tuple["Block", ...] = field(default=(), kw_only=True)


@dataclass(eq=False)
class Goto(Exit):
    pass


@dataclass(eq=False)
class Branch(Exit):
    """To the first target if the test holds, else to the second."""

    test: str | Bit

    def reads(self) -> tuple[Byte | Flag, ...]:
        return (self.test.register if isinstance(self.test, Bit) else flag_of(self.test),)


@dataclass(eq=False)
class Switch(Exit):
    """To the target with this index, which is known to be in range."""

    index: Word

    def reads(self) -> Word:
        return self.index


@dataclass(eq=False)
class Leave(Exit):
    results: Word

    def reads(self) -> Word:
        return self.results


@dataclass(eq=False)
class Fail(Exit):
    trap: Trap


def flag_of(branch: str) -> Flag:
    return Flag.CARRY if branch in ("brcs", "brcc") else Flag.RESULT


class Unit(enum.Enum):
    """What a loop that no module has written goes through."""

    BITS = enum.auto()
    BYTES = enum.auto()
    CELLS = enum.auto()  # of a pool or an array
    FIELDS = enum.auto()


@dataclass(frozen=True, eq=False)
class Repeat:
    """Such a loop. What is proved at its site, or where its helper is called, may lower `most`."""

    unit: Unit
    most: int  # passes of its head
    site: object = None


class Counting(NamedTuple):
    """A loop whose counter goes down to zero, while each cursor moves by its stride."""

    counter: Word
    cursors: tuple[tuple[Word, int], ...]
    is_constant: bool
    site: object


@dataclass(eq=False)
class Join:
    """The start of a block that several lead to. Its locations are the checker's."""

    claim: object
    places: dict[Reg, int]  # of the live registers
    live: tuple[tuple[int, Hashable], ...]  # each location in use, with the value that it holds
    registers: Sequence[Reg] = ()  # all that are live
    rank: int = 0
    constants: dict[Reg, int] = field(default_factory=dict)  # those that need no place
    numbers: dict[int, int] = field(default_factory=dict)  # that registers are known to hold
    copies: dict[int, int] = field(default_factory=dict)  # spill slots, with their registers
    varying: set[int] = field(default_factory=set)  # in a loop that starts here
    dead: set[int] = field(default_factory=set)


@dataclass(eq=False, repr=False)  # a repr would follow every path through the routine
class Block:
    """Its `loops` have their heads passed just when it is, so a pass that drops or copies a block
    hands them on. The worst-case cycles rest on that."""

    ops: list[Op] = field(default_factory=list)
    weight: float = 1  # a guess at how often it runs
    loops: tuple[object, ...] = ()
    iterations: float = 8  # a guess, for the head of a loop
    claim: object = None  # what holds as it starts, in the terms of whoever has made it
    join: Join | None = None
    writes: set[Hashable] = field(default_factory=set)  # the values of `Join.live` that it changes

    @property
    def exit(self) -> Exit:
        last = self.ops[-1]
        assert isinstance(last, Exit)
        return last

    def successors(self) -> tuple["Block", ...]:
        return self.exit.targets


class Linkage(enum.Enum):
    PRIVATE = enum.auto()  # every caller is compiled later, and passes only what is needed
    EXPORTED = enum.auto()  # the arguments are in their standard places
    STANDARD = enum.auto()  # and the registers that the standard convention keeps are kept


class StackCheck(enum.Enum):
    """What a routine compares the stack pointer with as it starts."""

    FLOOR = enum.auto()  # a number that the linker knows
    FENCE = enum.auto()  # the end of the statics of whichever application is running


@dataclass(eq=False)
class Routine:
    name: str
    linkage: Linkage
    parameter_sizes: tuple[int, ...]
    result_size: int
    blocks: list[Block] = field(default_factory=list)
    object_bytes: int = 0
    stack_check: StackCheck | None = None
    source: Source | None = None
    arguments: tuple[Position, ...] | None = None  # if its callers have fixed their places
    tradeoff: Tradeoff = field(default_factory=Tradeoff)
    chooses_convention: bool = False  # if it is private, since only native code calls it
    invariants: int = 0  # a mask of the arguments' registers that it must never write
    budget: Budget = field(default_factory=Budget)
    is_literal: bool = False  # for the checker's sake, no pass joins or moves its operations

    @property
    def entry(self) -> Entry:
        first = self.blocks[0].ops[0]
        assert isinstance(first, Entry)
        return first

    def parameter_positions(self) -> tuple[Position, ...]:
        """Once dead code has gone, since a private routine is passed only what it reads."""
        if self.arguments is not None:
            return self.arguments
        needed = [parameter is not None for parameter in self.entry.parameters]
        return positions(self.parameter_sizes, needed if self.linkage is Linkage.PRIVATE else None)

    def ops(self) -> Iterator[Op]:
        return (op for block in self.blocks for op in block.ops)

    def predecessors(self) -> dict[Block, list[Block]]:
        return predecessors(self.blocks, Block.successors)
