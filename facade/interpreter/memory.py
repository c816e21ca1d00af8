"""Objects, references and instances, as the reference interpreter holds them."""

from dataclasses import dataclass, field, replace

from facade.core.model import PAGE_SIZE, Object
from facade.core.types import DATA, Int, Kind, RefType, Type
from facade.linking.peers import Member
from facade.operations.traps import Trap

# Lifetimes, the longest first. A frame's is COMMAND plus its depth.
_STATIC_LIFETIMES = {Kind.CONSTANT: 0, Kind.PERSISTENT: 1, Kind.RAM: 2}
COMMAND = 3

LOWEST_ADDRESS = 0x100  # of any object, so an address this far before one has not wrapped
_ROOM_PAST_CONSTANTS = 15 * 1024  # one may lie so high that an address any further on wraps


class Fault(Exception):
    def __init__(self, trap: Trap) -> None:
        self.trap = trap


@dataclass(eq=False)
class Memory:
    name: str
    kind: Kind
    lifetime: int
    address: int
    data: bytearray
    slots: dict[int, "Value"] = field(default_factory=dict)
    taken: frozenset[int] | None = None  # its pages, if it is paged
    owner: "Instance | None" = field(default=None, repr=False)  # if these are its fields

    def wipe(self) -> None:
        self.data[:], self.slots = bytes(len(self.data)), {}

    def whole(self) -> "Pointer":
        return Pointer(self, 0, len(self.data), 0)


def new_memory(item: Object, address: int, depth: int) -> Memory:
    lifetime = COMMAND + depth if depth else _STATIC_LIFETIMES[item.kind]
    taken = frozenset[int]() if item.is_paged else None
    return Memory(item.name, item.kind, lifetime, address, bytearray(item.size), taken=taken)


@dataclass(eq=False)
class Instance:
    class_: Member
    kind: Kind
    fields: dict[Member, Memory] = field(default_factory=dict)  # of each class in its lineage
    wipes: int = 0  # so that an observer can tell one use of a pool's cell from the next

    @property
    def lifetime(self) -> int:
        return _STATIC_LIFETIMES[self.kind]


@dataclass(frozen=True)
class Pointer:
    memory: Memory
    start: int
    length: int
    offset: int

    @property
    def address(self) -> int:
        return (self.memory.address + self.start + self.offset) % 0x10000

    def address_pair(self, other: "Pointer") -> tuple[int, int] | None:
        """Two numbers that compare and subtract as the addresses do on every card, if any do."""
        a, b = self.start + self.offset, other.start + other.offset
        if self.memory is not other.memory:
            return None
        if self.memory is NULL.memory:
            return a % 0x10000, b % 0x10000
        may_wrap = self.memory.kind is Kind.CONSTANT and self.start != other.start
        if may_wrap and max(a, b) > len(self.memory.data) + _ROOM_PAST_CONSTANTS:
            return None
        return (a, b) if min(a, b) >= -LOWEST_ADDRESS else None

    def differs_from(self, other: "Pointer") -> bool:
        """Whether the two are unequal wherever their objects lie."""
        if self.memory is other.memory:
            return (self.start + self.offset - other.start - other.offset) % 0x10000 != 0
        return self._is_null_or_inside() and other._is_null_or_inside()

    def _is_null_or_inside(self) -> bool:
        return self == NULL or 0 <= self.start + self.offset < len(self.memory.data)

    def locate(self, displacement: int, count: int) -> int:
        """Where those bytes are in the object."""
        if not 0 <= self.offset + displacement <= self.length - count:
            raise Fault(Trap.NULL if self.memory.kind is Kind.NONE else Trap.BOUNDS)
        return self.start + self.offset + displacement

    def read(self, displacement: int, count: int) -> bytes:
        start = self.locate(displacement, count)
        return bytes(self.memory.data[start : start + count])

    def rest(self) -> bytes:
        return self.read(0, self.length - self.offset) if 0 <= self.offset < self.length else b""

    def write(self, displacement: int, data: bytes) -> None:
        start = self.locate(displacement, len(data))
        if data and self.memory.kind is Kind.CONSTANT:
            raise Fault(Trap.CONSTANT)
        if data and self.memory.taken is not None:
            pages = range(start // PAGE_SIZE, (start + len(data) - 1) // PAGE_SIZE + 1)
            if not self.memory.taken.issuperset(pages):
                raise Fault(Trap.UNTAKEN)
        self.memory.data[start : start + len(data)] = data

    def load(self, displacement: int, type: Type) -> "Value":
        if isinstance(type, Int):
            return int.from_bytes(self.read(displacement, type.size), "little", signed=type.signed)
        empty = NULL if isinstance(type, RefType) else None
        return self.memory.slots.get(self.locate(displacement, type.size), empty)

    def store(self, displacement: int, type: Type, value: "Value") -> None:
        if isinstance(value, int):
            self.write(displacement, (value % (1 << 8 * type.size)).to_bytes(type.size, "little"))
            return
        slot = self.locate(displacement, type.size)
        target = value.memory if isinstance(value, Pointer) else value
        if isinstance(target, Memory | Instance) and target.lifetime > self.memory.lifetime:
            raise Fault(Trap.LIFETIME)
        self.write(displacement, bytes(type.size))
        self.memory.slots[slot] = value

    def repoint(self, displacement: int, other: "Pointer") -> "Pointer":
        """The slot keeps its target, so no lifetime is checked."""
        slot = self.locate(displacement, DATA.size)
        held = self.memory.slots.get(slot, NULL)
        assert isinstance(held, Pointer)
        moved = replace(held, offset=Int.I16.wrap(held.offset + other.address - held.address))
        self.write(displacement, bytes(DATA.size))
        self.memory.slots[slot] = moved
        return moved


Value = int | Pointer | Instance | Member | None  # code is a Member; None is null code or instance
NULL = Memory("null", Kind.NONE, 0, 0, bytearray()).whole()
