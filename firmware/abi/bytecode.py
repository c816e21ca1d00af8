"""The bytecode that the kernel interprets: its instructions, and how they are written in bytes.

The machine has an accumulator A of four bytes and a frame of slots. Most instructions have an
operand B, which is filled with zeros to four bytes. The kernel's interpreter.S has the layout of
a function. Its `bytecode.h` is generated from this file.
"""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from firmware import abi

Byte = TypeVar("Byte")


class Form(enum.Enum):
    """What follows the opcode."""

    PLAIN = enum.auto()  # nothing
    SHORT = enum.auto()  # `aaaa ssss`: a signed amount, and the slot at offset 2 * ssss
    PLACE = enum.auto()  # an operand that is a slot
    VALUE = enum.auto()  # any operand


@dataclass(frozen=True)
class Operation:
    """`tail` has a letter for each field after the operand: a Byte, a Word or a Distance."""

    name: str
    form: Form
    tail: str
    meaning: str


# fmt: off
_WITHOUT_VALUE = [
    ("put",             Form.PLACE, "",   "the slot = A, and A is cut to its width"),
    ("put_b",           Form.PLACE, "",   "the slot = what the instruction before left in B"),
    ("bump1",           Form.SHORT, "",   "adds to the slot of one byte, and gets that"),
    ("bump2",           Form.SHORT, "",   "the same, for a slot of two bytes"),
    ("count1",          Form.SHORT, "D",  "bumps the slot by -1, and jumps unless that is zero"),
    ("count2",          Form.SHORT, "D",  "the same, for a slot of two bytes"),
    ("jump",            Form.PLAIN, "D",  "jumps"),
    ("jump_far",        Form.PLAIN, "W",  "jumps any distance"),
    ("jump_zero",       Form.PLAIN, "D",  "jumps if A == 0"),
    ("jump_nonzero",    Form.PLAIN, "D",  "jumps if A != 0"),
    ("zero",            Form.PLAIN, "",   "A = 0"),
    ("cut1",            Form.PLAIN, "",   "A is cut to one byte"),
    ("cut2",            Form.PLAIN, "",   "A is cut to two bytes"),
    ("extend1",         Form.PLAIN, "",   "A is filled with the sign of its first byte"),
    ("extend2",         Form.PLAIN, "",   "A is filled with the sign of its second byte"),
    ("increment",       Form.PLAIN, "",   "A += 1"),
    ("decrement",       Form.PLAIN, "",   "A -= 1"),
    ("invert",          Form.PLAIN, "",   "A = ~A"),
    ("left1",           Form.PLAIN, "",   "A <<= 1"),
    ("left2",           Form.PLAIN, "",   "A <<= 2"),
    ("left8",           Form.PLAIN, "",   "A <<= 8"),
    ("left16",          Form.PLAIN, "",   "A <<= 16"),
    ("right1",          Form.PLAIN, "",   "A >>= 1"),
    ("right8",          Form.PLAIN, "",   "A >>= 8"),
    ("right16",         Form.PLAIN, "",   "A >>= 16"),
    ("follow1",         Form.PLAIN, "",   "A = the byte of RAM at A"),
    ("follow2",         Form.PLAIN, "",   "the same, for two bytes"),
    ("follow4",         Form.PLAIN, "",   "the same, for four bytes"),
    ("push_a",          Form.PLAIN, "",   "pushes two bytes of A"),
]
_WITH_VALUE = [
    ("get",             "",  "A = B"),
    ("add",             "",  "A += B"),
    ("subtract",        "",  "A -= B"),
    ("subtract_from",   "",  "A = B - A"),
    ("and",             "",  "A &= B"),
    ("or",              "",  "A |= B"),
    ("eor",             "",  "A ^= B"),
    ("multiply2",       "",  "A *= B, cut to two bytes"),
    ("multiply4",       "",  "A *= B"),
    ("divide2",         "",  "A, B = the quotient and the remainder, of two bytes each"),
    ("divide4",         "",  "the same, of four bytes"),
    ("divide_signed",   "",  "the same, of four bytes with signs"),
    ("left",            "",  "A <<= B % 32"),
    ("right",           "",  "A >>= B % 32"),
    ("right_signed",    "",  "the same, keeping the sign"),
    ("rotate",          "",  "rotates A left by B"),
    ("is_less",         "",  "A = A < B"),
    ("is_greater",      "",  "A = A > B"),
    ("is_unequal",      "",  "A = A != B"),
    ("load1",           "",  "A = the byte of RAM at B"),
    ("load2",           "",  "the same, for two bytes"),
    ("load4",           "",  "the same, for four bytes"),
    ("index1",          "",  "A = the byte of RAM at A + B"),
    ("index2",          "",  "the same, for two bytes"),
    ("index4",          "",  "the same, for four bytes"),
    ("flash1",          "",  "A = the byte of flash at A + B"),
    ("flash2",          "",  "the same, for two bytes"),
    ("flash4",          "",  "the same, for four bytes"),
    ("store1",          "",  "the byte of RAM at B = A"),
    ("store2",          "",  "the same, for two bytes"),
    ("store4",          "",  "the same, for four bytes"),
    ("store_at1",       "B", "the byte of RAM at B plus a displacement = A"),
    ("store_at2",       "B", "the same, for two bytes"),
    ("store_at4",       "B", "the same, for four bytes"),
    ("load_any",        "B", "A = so many bytes at A, in the memory with tag B"),
    ("store_any",       "B", "so many bytes at a popped address, in the memory with tag B = A"),
    ("fill",            "",  "B bytes of RAM at a popped address = the first of A"),
    ("move",            "",  "B bytes of RAM at a popped address = those at A, which may overlap"),
    ("move_flash",      "",  "the same, from flash"),
    ("jump_eq",         "D", "jumps if A == B"),
    ("jump_ne",         "D", "jumps if A != B"),
    ("jump_lt",         "D", "jumps if A < B"),
    ("jump_ge",         "D", "jumps if A >= B"),
    ("jump_gt",         "D", "jumps if A > B"),
    ("jump_le",         "D", "jumps if A <= B"),
    ("jump_lt_signed",  "D", "jumps if A < B, as signed numbers of two bytes"),
    ("jump_ge_signed",  "D", "the same, if A >= B"),
    ("jump_gt_signed",  "D", "the same, if A > B"),
    ("jump_le_signed",  "D", "the same, if A <= B"),
    ("jump_none",       "D", "A &= B, and jumps if that is zero"),
    ("jump_any",        "D", "A &= B, and jumps unless that is zero"),
    ("switch",          "",  "jumps by distance number A of the B words that follow"),
    ("push",            "",  "pushes two bytes of B"),
    ("call",            "B", "calls B with A and so many pushed pairs; then on to an even address"),
    ("return",          "",  "returns A from a frame of B bytes"),
    ("return_wide",     "W", "returns A and B from a frame of so many bytes"),
    ("below",           "",  "traps as out of bounds unless A < B"),
    ("below_limit",     "",  "the same, but as a null reference if B < 256"),
    ("fail_bounds",     "",  "traps as out of bounds, or as a null reference if B == 0"),
    ("fail",            "",  "traps, with kind B"),
]
# fmt: on

# Below these, `0 ww ssss p` gets or puts the slot of 2 ** ww bytes at offset 2 * ssss.
FIRST_PLAIN = 0x60
FIRST_VALUE = 0x80  # an operand byte follows
FIRST_WORD = 0xC0  # the same operations, with a number of two bytes as the operand

# The operand byte. Below these, `oooooo ww` is the slot of ww + 1 bytes at offset oooooo.
SMALL_NUMBER = 0xC0  # plus the number
BYTE_NUMBER = 0xE8  # one byte follows
LONG_NUMBER = 0xE9  # four follow
FRAME_ADDRESS = 0xEC  # plus the offset's high bits; its low byte follows
FAR_SLOT = 0xF0  # `1111 hh ww`, with the offset's high bits; its low byte follows

LINK_SIZE = 2  # below the slots: where the function is, while it is in a call
FRAME_LIMIT = 1024
REGISTER_PAIRS = 9  # of arguments, from r24 down
MOST_STACKED_PAIRS = 104  # enough for the most parameters, all references
INTERPRETER_STACK = 4  # the most that an instruction uses for itself
SHORT_OFFSETS = range(0, 32, 2)
BUMPS = range(-8, 8)

OPERATIONS = {
    **{FIRST_PLAIN + i: Operation(*row) for i, row in enumerate(_WITHOUT_VALUE)},
    **{FIRST_VALUE + i: Operation(n, Form.VALUE, *row) for i, (n, *row) in enumerate(_WITH_VALUE)},
}
_OPCODES = {operation.name: opcode for opcode, operation in OPERATIONS.items()}
_SHORT_WIDTHS = (1, 2, 4)
_NEAR_OFFSETS = range(SMALL_NUMBER // 4)


def trap_number(name: str) -> int:
    return abi.Trap[name].value


def header(frame_size: int, pairs: int) -> tuple[int, int]:
    """Starts a function that takes so many pairs of registers into its first slots."""
    return frame_size % 256, pairs << 2 | frame_size >> 8


def frame_size(header: bytes) -> int:
    return int.from_bytes(header, "little") % FRAME_LIMIT


def plain(name: str) -> tuple[int, ...]:
    return (_OPCODES[name],)


def on_slot(name: str, offset: int, width: int) -> tuple[int, ...]:
    if name in ("get", "put") and width in _SHORT_WIDTHS and offset in SHORT_OFFSETS:
        return (_SHORT_WIDTHS.index(width) << 5 | offset | (name == "put"),)
    if offset in _NEAR_OFFSETS:
        return _OPCODES[name], offset << 2 | width - 1
    return _OPCODES[name], FAR_SLOT | offset >> 8 << 2 | width - 1, offset % 256


def in_place(name: str, offset: int, width: int, amount: int = 0) -> tuple[int, ...]:
    return _OPCODES[f"{name}{width}"], amount % 16 << 4 | offset // 2


def on_frame_address(name: str, offset: int) -> tuple[int, ...]:
    return _OPCODES[name], FRAME_ADDRESS | offset >> 8, offset % 256


def on_number(name: str, number: Sequence[Byte]) -> tuple[Byte | int, ...]:
    """The number's bytes, without zeros at the top. They need not be known yet."""
    opcode = _OPCODES[name]
    match number:
        case []:
            return opcode, SMALL_NUMBER
        case [int(small)] if SMALL_NUMBER + small < BYTE_NUMBER:
            return opcode, SMALL_NUMBER + small
        case [byte]:
            return opcode, BYTE_NUMBER, byte
        case [low, high]:
            return opcode - FIRST_VALUE + FIRST_WORD, low, high
    zeros: tuple[Byte | int, ...] = (0,) * (4 - len(number))
    return opcode, LONG_NUMBER, *number, *zeros


@dataclass(frozen=True)
class Slot:
    offset: int
    width: int

    def __str__(self) -> str:
        return f"[{self.offset}:{self.width}]"


@dataclass(frozen=True)
class FrameAddress:
    offset: int

    def __str__(self) -> str:
        return f"&[{self.offset}]"


@dataclass(frozen=True)
class Decoded:
    name: str
    operand: Slot | FrameAddress | int | None
    fields: tuple[int, ...]  # those of its tail that are no distances
    targets: tuple[int, ...]  # the addresses that it may jump to
    size: int

    def __str__(self) -> str:
        operand = f"#{self.operand}" if isinstance(self.operand, int) else self.operand
        parts = [*([operand] if operand else []), *self.fields]
        parts += [f"{target:04X}" for target in self.targets]
        return f"{self.name} {', '.join(map(str, parts))}".strip()


def decode(code: bytes | memoryview, address: int) -> Decoded:
    """The instruction that `code` starts with, which lies at the address. Else a ValueError."""
    reader = _Reader(code)
    opcode = reader.number(1)
    if opcode < FIRST_PLAIN:
        slot = Slot(opcode & 0x1E, _SHORT_WIDTHS[opcode >> 5])
        return Decoded("put" if opcode & 1 else "get", slot, (), (), 1)
    operation = OPERATIONS.get(opcode if opcode < FIRST_WORD else opcode - FIRST_WORD + FIRST_VALUE)
    if operation is None:
        raise ValueError(f"{opcode:#04x} is no opcode")
    operand: Slot | FrameAddress | int | None = None
    if operation.form in (Form.PLACE, Form.VALUE):
        operand = reader.number(2) if opcode >= FIRST_WORD else reader.operand()
    if operation.form is Form.PLACE and not isinstance(operand, Slot):
        raise ValueError(f"{operation.name} needs a slot")
    fields, distances = [], []
    if operation.form is Form.SHORT:
        amount, index = divmod(reader.number(1, signed=True), 16)
        if amount and operation.name.startswith("count"):  # it would be taken as part of the slot
            raise ValueError(f"{operation.name} takes no amount")
        operand, fields = Slot(2 * index, int(operation.name[-1])), [amount] if amount else []
    for letter in operation.tail:
        if letter == "D" or operation.name == "jump_far":
            distances.append(reader.number(1 if letter == "D" else 2, signed=True))
        else:
            fields.append(reader.number(1 if letter == "B" else 2))
    origin = address + reader.position
    if operation.name == "switch":
        if not isinstance(operand, int):
            raise ValueError("switch needs a number")
        distances = [reader.number(2, signed=True) for _ in range(operand)]
    if operation.name == "call":
        reader.number(origin % 2)
    targets = tuple(origin + distance for distance in distances)
    return Decoded(operation.name, operand, tuple(fields), targets, reader.position)


class _Reader:
    def __init__(self, code: bytes | memoryview) -> None:
        self._code = code
        self.position = 0

    def number(self, size: int, signed: bool = False) -> int:
        self.position += size
        if self.position > len(self._code):
            raise ValueError("the code ends within an instruction")
        field = self._code[self.position - size : self.position]
        return int.from_bytes(field, "little", signed=signed)

    def operand(self) -> Slot | FrameAddress | int:
        code = self.number(1)
        if code < SMALL_NUMBER:
            return Slot(code >> 2, code % 4 + 1)
        if code >= FAR_SLOT:
            return Slot((code >> 2) % 4 << 8 | self.number(1), code % 4 + 1)
        if code >= FRAME_ADDRESS:
            return FrameAddress(code % 4 << 8 | self.number(1))
        if code > LONG_NUMBER:
            raise ValueError(f"{code:#04x} is no operand")
        if code >= BYTE_NUMBER:
            return self.number(1 if code == BYTE_NUMBER else 4)
        return code - SMALL_NUMBER


def c_header() -> str:
    names: dict[str, object] = {
        name: value for name, value in globals().items() if type(value) is int
    }
    names["PLAIN_OPERATIONS"] = ", ".join(name for name, *_ in _WITHOUT_VALUE)
    names["VALUE_OPERATIONS"] = ", ".join(name for name, *_ in _WITH_VALUE)
    return "".join(f"#define {name} {value}\n" for name, value in names.items())
