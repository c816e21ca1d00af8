"""What the checker is told: grants, which it believes, and hints, which it does not."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol


class Signature(NamedTuple):
    """How code is called. No flag goes in, and none comes out but those among its results."""

    arguments: int  # a mask of registers
    results: int
    changes: int
    stacked: int = 0  # bytes of arguments above the return address
    returns: bool = True


class Need(NamedTuple):
    """The stack that a call takes: its return address, and all up to a check at run time."""

    bytes: int
    is_bounded: bool = True  # there is no such check


@dataclass(frozen=True)
class Outside:
    """An entry of the kernel, or a function of another extension."""

    address: int
    signature: Signature
    need: Need
    is_replaceable: bool = False


@dataclass(frozen=True, eq=False)
class Pointer:
    """A type of function that is called through a variable or a table."""

    signature: Signature
    targets: tuple[str, ...] | None  # None if any extension's checked entry may be one


@dataclass(frozen=True)
class Permit:
    """What one routine may do, besides call helpers."""

    callees: frozenset[str]
    ram: tuple[range, ...]
    flash: tuple[range, ...]
    pointers: tuple[Pointer, ...] = ()
    signature: Signature | None = None  # if there are callers that the loader does not see
    results: int | None = None  # None for a helper
    object_bytes: int = 0
    needs_checked_entry: bool = False
    is_started_by_kernel: bool = False


class Way(NamedTuple):
    """An address of code that is kept as data, and the routine that it must lead to."""

    holder: str
    address: int
    routine: str
    is_checked: bool = False


class Table(NamedTuple):
    """Of methods. Each is a routine of the image, or the address of another's checked entry."""

    name: str
    address: int
    methods: tuple[str | int, ...]

    @property
    def span(self) -> range:
        return range(self.address, self.address + 4 * len(self.methods))


class Bytecode(Protocol):
    """One instruction, as the kernel's table decodes it."""

    @property
    def name(self) -> str: ...

    @property
    def operand(self) -> object: ...

    @property
    def fields(self) -> tuple[int, ...]: ...

    @property
    def targets(self) -> tuple[int, ...]: ...

    @property
    def size(self) -> int: ...


@dataclass(frozen=True)
class Interpreter:
    """The kernel's, which this package may not import."""

    address: int
    changes: int
    link_size: int  # of a frame's bytes, those that are no slots
    register_pairs: int
    own_stack: int
    access_entry: str  # the one of `Grants.outside` that it calls for memory of any kind
    decode: Callable[[memoryview, int], Bytecode]
    slot_of: Callable[[Bytecode], range | None]  # the offsets of an operand that is a slot
    frame_address_of: Callable[[Bytecode], int | None]


@dataclass(frozen=True)
class Grants:
    functions: Mapping[str, Permit]
    helpers: Permit  # for every other routine
    outside: Mapping[str, Outside]
    ways: tuple[Way, ...]
    tables: tuple[Table, ...]
    stack: range  # what is left of the RAM when this extension is the application
    interrupt_bytes: int
    runs_alone: bool  # so that its stack never ends anywhere else
    pointed_outside: frozenset[int]  # the checked entries and table slots of other extensions
    interpreter: Interpreter


class State(NamedTuple):
    """What is known at a label. Slot n is the byte that made the stack n deep."""

    written: int  # a mask of registers and flags
    intact: int  # the registers that still hold the caller's values
    depth: int = 0
    frame: int | None = None  # the depth at which Y would equal the stack pointer
    slots: int = 0  # a mask of those that are written
    saved: frozenset[tuple[int, int]] = frozenset()  # slots, each with the register that it keeps

    def meet(self, other: "State") -> "State":
        """What holds of both. A depth that they disagree on is for the caller to refuse."""
        return State(
            self.written & other.written,
            self.intact & other.intact,
            max(self.depth, other.depth),
            self.frame if self.frame == other.frame else None,
            self.slots & other.slots,
            self.saved if self.saved is other.saved else self.saved & other.saved,
        )


@dataclass(frozen=True)
class Outline:
    """What the emitter says of a routine."""

    name: str
    span: range
    start: int
    signature: Signature
    need: Need  # as the loader has worked it out, without the return address
    offered: Need | None = None  # what later extensions will be told that a call of it takes
    checked_entry: int | None = None
    table_sizes: tuple[int, ...] = ()
    bytecode_size: int = 0  # the bytes at the end of the span that are no native code

    @property
    def bytecode(self) -> range:
        return range(self.span.stop - self.bytecode_size, self.span.stop)


class Relocation(NamedTuple):
    base: int  # its symbol's value now
    addend: int
    is_word: bool


class Depth(NamedTuple):
    """Bytes of stack, in a form that stays true when a callee is replaced."""

    own: int
    calls: Mapping[str, int]  # the bytes in use at each call of a function that can be

    def plus(self, count: int) -> "Depth":
        return Depth(self.own + count, {name: at + count for name, at in self.calls.items()})

    def covers(self, other: "Depth") -> bool:
        calls = other.calls.items()
        return self.own >= other.own and all(self.calls.get(name, -1) >= at for name, at in calls)


@dataclass(frozen=True)
class Patching:
    """What the card is to keep of an extension that runs with others. Depths are by routine."""

    relocations: Mapping[int, Relocation] = field(default_factory=dict)  # by address
    calls: Mapping[str, Depth] = field(default_factory=dict)  # by another extension
    starts: Mapping[str, Depth] = field(default_factory=dict)  # by the kernel
    checks: Mapping[str, Depth] = field(default_factory=dict)  # that its checks are to ask for


Annotations = Mapping[int, State]  # by the address of a label
