"""The kernel's entries as the checker sees them: from the entry table's own description."""

from avr_backend.check.terms import Bytecode, Interpreter, Need, Outside, Signature
from firmware import abi
from firmware.abi import Entry, bytecode


def registers(*numbers: int) -> int:
    return sum(1 << number for number in set(numbers))


_SCRATCH = registers(0, 1, 30, 31)
CHANGED_BY_FUNCTION = _SCRATCH | registers(*range(18, 30))
_CHANGED_BY_C = _SCRATCH | registers(*range(18, 28))


def _in_c(*arguments: int, gives: bool = False) -> Signature:
    return Signature(registers(*arguments), registers(22, 23, 24, 25) * gives, _CHANGED_BY_C)


def _reading(*results: int) -> Signature:
    return Signature(registers(24, 25), registers(*results), _SCRATCH | registers(*results))


_SIGNATURES = {
    Entry.TRAP: Signature(registers(24), 0, 0, returns=False),
    Entry.LOAD: Signature(registers(25, 30, 31), registers(24, 30, 31), _SCRATCH | registers(24)),
    Entry.STORE: Signature(registers(24, 25, 30, 31), registers(30, 31), _SCRATCH | registers(24)),
    Entry.MOVE: _in_c(24, 25, 22, 23, 20, 18, 19, 16),
    Entry.FILL: _in_c(24, 25, 22, 23, 20, 18),
    Entry.RANDOM: _in_c(24, 25, 22, 23, 20),
    Entry.DEBUG: _in_c(24, 25, 22, 23, 20),
    Entry.STICKY_GET: _in_c(24, 25, 22, gives=True),
    Entry.STICKY_SET: _in_c(24, 25, 22, 18, 19, 20, 21),
    Entry.TAKE: _in_c(24, 22, gives=True),
    Entry.RELEASE: _in_c(24, 22),
    Entry.TAKEN: _in_c(24, 22, gives=True),
    Entry.FREE_PAGES: _in_c(gives=True),
    Entry.READ_1: _reading(24),
    Entry.READ_2: _reading(24, 25),
    Entry.READ_4: _reading(22, 23, 24, 25),
}

# Any code may trap, and reach memory through a reference. The other entries take an invoke.
FOR_ALL = (
    *(Entry.TRAP, Entry.LOAD, Entry.STORE, Entry.MOVE, Entry.FILL),
    *(Entry.READ_1, Entry.READ_2, Entry.READ_4),
)
FOR_COMPONENTS = (Entry.RANDOM,)
BY_METHOD = {
    "random": Entry.RANDOM,
    "debug": Entry.DEBUG,
    "get": Entry.STICKY_GET,
    "set": Entry.STICKY_SET,
    "take": Entry.TAKE,
    "release": Entry.RELEASE,
    "taken": Entry.TAKEN,
    "free_pages": Entry.FREE_PAGES,
}


def name_of(entry: Entry) -> str:
    return f"the kernel's {entry.name}"


def _slot_of(instruction: Bytecode) -> range | None:
    slot = instruction.operand
    return range(slot.offset, slot.offset + slot.width) if isinstance(slot, bytecode.Slot) else None


def _frame_address_of(instruction: Bytecode) -> int | None:
    address = instruction.operand
    return address.offset if isinstance(address, bytecode.FrameAddress) else None


# TRAP starts by emptying the stack, so a call of it takes its return address alone.
ENTRIES = {
    name_of(entry): Outside(
        entry.address, signature, Need(abi.ENTRY_STACK if signature.returns else 2)
    )
    for entry, signature in _SIGNATURES.items()
}
INTERPRETER = Interpreter(
    address=Entry.INTERPRET.address,
    changes=CHANGED_BY_FUNCTION,
    link_size=bytecode.LINK_SIZE,
    register_pairs=bytecode.REGISTER_PAIRS,
    own_stack=bytecode.INTERPRETER_STACK,
    access_entry=name_of(Entry.LOAD),
    decode=bytecode.decode,
    slot_of=_slot_of,
    frame_address_of=_frame_address_of,
)
