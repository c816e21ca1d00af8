"""What each instruction of the kernel's interpreter demands of a state, and does to it.

firmware/kernel/operations.h says what they mean.
"""

import itertools
import operator
from collections.abc import Callable, Sequence

from avr_backend.checker import arithmetic, calls, memory
from avr_backend.checker.arithmetic import NUMBERS, Byte, any_byte, bitwise, signed, split, word
from avr_backend.checker.forms import ZERO, Form, named, unknown
from avr_backend.checker.grants import Bytecode
from avr_backend.checker.program import Program
from avr_backend.checker.state import Cell, DeadEndError, Paths, State
from avr_backend.isa.relocatable import FixupForm
from facade.core.types import Access, Kind

A, B = (24, 25, 22, 23), (20, 21, 18, 19)  # the registers of the accumulator, and of the operand
_OWN = 0xFC00_0003  # r0, r1, X, Y and Z
_OPERAND = 0x003C_0000
_HEADER_SIZE, _FRAME_LIMIT = 2, 1024
_MOST_STACKED_PAIRS = 104
_WORDS = 1 << 32

_Formula = Callable[[Form, Form], Form]
_MODULAR: dict[str, _Formula] = {
    "add": operator.add,
    "subtract": operator.sub,
    "subtract_from": lambda a, b: b - a,
    "increment": lambda a, _: a + 1,
    "decrement": lambda a, _: a - 1,
    "invert": lambda a, _: -1 - a,
    "left1": lambda a, _: a * 2,
    "left2": lambda a, _: a * 4,
    "left8": lambda a, _: a * 0x100,
    "left16": lambda a, _: a * 0x10000,
    "left": lambda a, b: unknown(0, _WORDS) if b.terms else a * (1 << b.constant % 32),
    **dict.fromkeys(("multiply2", "multiply4"), lambda a, b: arithmetic.product(a, b, 0, 1 << 64)),
}
_TRUTHS: dict[str, _Formula] = {  # each is 1 just if its form is negative
    "is_less": operator.sub,
    "is_greater": lambda a, b: b - a,
    "is_unequal": lambda a, b: -((a - b) % _WORDS),
}
_TESTS: dict[str, _Formula] = {  # each jumps just if its form is not negative
    "lt": lambda a, b: b - a - 1,
    "ge": lambda a, b: a - b,
    "gt": lambda a, b: a - b - 1,
    "le": lambda a, b: b - a,
    **dict.fromkeys(("zero", "none"), lambda a, _: -a),
    **dict.fromkeys(("nonzero", "any"), lambda a, _: a - 1),
}


def start(program: Program, state: State) -> None:
    """The header follows the call of the interpreter."""
    header = program.code[state.offset : state.offset + _HEADER_SIZE]
    pairs, size = divmod(int.from_bytes(header, "little"), _FRAME_LIMIT)
    kernel, passed = state.grants.kernel, calls.ARGUMENT_PAIRS[:pairs]
    is_sound = size >= kernel.link_size + 2 * len(passed)
    is_sound &= not program.fixups_in(state.offset, _HEADER_SIZE)
    state.require(is_sound, "stack", "has a frame that is too small for its arguments")
    state.move_stack(state.depth + size)
    state.bytecode_frame, state.offset = state.depth, state.offset + _HEADER_SIZE
    is_free = not any(state.is_local(state.depth - index) for index in range(kernel.link_size))
    state.require(is_free, "stack", "has a local where the interpreter keeps its place")
    arguments = _cells(state, [at + half for at in passed for half in (0, 1)])
    memory.store(state, _slot(state, 0), arguments)
    state.forget(_OWN)


def step(program: Program, state: State) -> Paths:
    offset, left = state.offset, _cells(state, B)
    state.require(offset >= 0, "jump", "goes outside its code")
    try:
        item = state.grants.kernel.decode(program.code, offset)
    except ValueError as error:
        state.refuse("instruction", f"has bytecode that does not decode: {error}")
    state.offset += item.size
    state.reach(state.grants.kernel.interpreter_stack)
    if (name := item.name) != "put":
        state.forget(_OPERAND | _OWN)
    if name.startswith(("put", "bump", "count")):
        state.require(not program.fixups_in(offset, item.size), "fixup", "has a fixup of a slot")
        return _on_slot(state, item, left)
    if name == "call":
        _call(program, state, item, offset)
        return None
    operand = _operand(program, state, item, offset)
    if name in ("and", "or", "eor"):
        return _bitwise(state, name, operand, offset)
    if name in ("jump_none", "jump_any") and (paths := _bitwise(state, "and", operand, offset)):
        return paths
    if name.startswith(("jump", "below", "fail", "switch")):
        return _control(state, item, _read(state, operand))
    if name.startswith("return"):
        size = word(_read(state, operand[:2])) if name == "return" else Form(item.fields[0])
        state.require(not size.terms, "stack", "moves the stack pointer by an unknown distance")
        state.cells.update(zip(B, operand if name == "return_wide" else (), strict=False))
        state.move_stack((state.bytecode_frame or 0) - size.constant)
        program.return_(state)
    elif name in ("push", "push_a"):
        for cell in reversed(operand[:2] if name == "push" else _cells(state, A[:2])):
            state.push(cell)
    elif name.startswith(("follow", "load", "index", "flash", "store", "fill", "move")):
        _access(state, item, _read(state, operand))
    elif name in _MODULAR:
        _compute(state, _low_bytes(state, name, operand))
    elif name == "get":
        _give(state, operand)
    else:
        _compute(state, _result(state, name, _read(state, operand)))
    return None


def _operand(program: Program, state: State, item: Bytecode, offset: int) -> list[Cell]:
    places = item.number if isinstance(item.number, range) else range(0)
    value: list[Cell] = [NUMBERS[program.code[at]] for at in places]
    if item.slot is not None:
        value = memory.load(state, _slot(state, item.slot.start), len(item.slot))
    elif item.frame_address is not None:
        value = [*split(_slot(state, item.frame_address), 2)]
    elif isinstance(item.number, int):
        value = [NUMBERS[item.number]]
    unpatched = set(places if item.name != "switch" else ())
    for fixup in program.fixups_in(offset, item.size):
        parts = split(state.address(fixup.address), 2)
        new = parts if fixup.form is FixupForm.WORD else parts[fixup.form - 1 : fixup.form]
        span = set(range(fixup.offset, fixup.offset + len(new)))
        state.require(new and span <= unpatched, "fixup", "has a fixup of more than an operand")
        value[fixup.offset - places.start : max(span) + 1 - places.start] = new
        unpatched -= span
    return _widened(value)


def _on_slot(state: State, item: Bytecode, left: list[Cell]) -> Paths:
    assert item.slot is not None
    address, width = _slot(state, item.slot.start), len(item.slot)
    value: Sequence[Cell] = left[:width] if item.name == "put_b" else _cells(state, A[:width])
    if not item.name.startswith("put"):
        amount = sum(item.fields) if item.name.startswith("bump") else -1
        value = split(word(_read(state, memory.load(state, address, width))) + amount, width)
    memory.store(state, address, value)
    if item.name != "put_b":
        _give(state, value)
    return state.either(state.word(A) - 1, item.targets[0], state.offset) if item.targets else None


def _control(state: State, item: Bytecode, operand: list[Byte]) -> list[State]:
    name, b = item.name.removeprefix("jump_"), word(operand)
    if name.startswith("fail"):
        raise DeadEndError
    if name in ("jump", "far"):
        return state.given(ZERO, item.targets[0])
    if name.endswith("_signed"):
        test = _TESTS[name[:2]](signed(state.word(A[:2]), 2), signed(word(operand[:2]), 2))
        return state.either(test, item.targets[0], state.offset)
    a = word(value := [state.get(at) for at in A])
    if name.startswith("below"):
        return state.given(b - a - 1, state.offset)
    if name == "switch":
        if not state.facts.proves(len(item.targets) - 1 - a):
            state.refuse("bounds", "may jump past the end of a table")
        return [path for at, to in enumerate(item.targets) for path in state.between(a, at, at, to)]
    if name in ("eq", "ne"):
        width = max((i for i in range(len(A)) if value[i].mask | operand[i].mask), default=0) + 1
        difference = (a - b) % 256**width
        test = -difference if name == "eq" else difference - 1
    else:
        test = _TESTS[name](a, b)
    return state.either(test, item.targets[0], state.offset)


def _bitwise(state: State, name: str, operand: list[Cell], offset: int) -> Paths:
    results: list[Cell] = []
    for pair in zip(_cells(state, A), operand, strict=True):
        values = [value for value in pair if isinstance(value, Byte)]
        if paths := state.cases(values, offset):
            return paths
        if name == "and" and NUMBERS[0] in values:
            values = [NUMBERS[0]] * 2  # whatever the other holds
        results.append(bitwise(name, *values) if len(values) == 2 else None)
    _compute(state, results)
    return None


def _low_bytes(state: State, name: str, operand: list[Cell]) -> list[Cell]:
    """No byte of the result depends on a higher one, so those may be stale, and stay so."""
    width = 2 if name == "multiply2" else len(A)
    sides = _cells(state, A[:width]), operand
    known = min(len([*itertools.takewhile(lambda c: isinstance(c, Byte), s)]) for s in sides)
    if not known:
        return [None] * width
    a, b = ((_tight_word if "multiply" in name else word)(_read(state, s[:known])) for s in sides)
    return [*split(_MODULAR[name](a, b), known), *[None] * (width - known)]


def _result(state: State, name: str, operand: list[Byte]) -> Sequence[Cell]:
    b, width = word(operand), int(name[-1]) if name[-1].isdigit() else 0
    if name == "zero" or name.startswith("cut"):
        return _cells(state, A[:width])
    if name in ("right8", "right16"):
        return _cells(state, A[int(name.removeprefix("right")) // 8 :])
    if name.startswith("extend"):
        return split(signed(state.word(A[:width]), width), len(A))
    if name in ("divide2", "divide4"):
        return _divide(state, _tight_word([state.get(at) for at in A[:width]]), b, width)
    value = [state.get(at) for at in A]
    if name in ("right", "right1") and not b.terms:
        return split(_tight_word(value) // (1 << (width or b.constant % 32)), len(A))
    if name == "right_signed" and not b.terms:
        return split(signed(word(value), len(A)) // (1 << b.constant % 32), len(A))
    if name in _TRUTHS:
        return [arithmetic.byte(named(-(_TRUTHS[name](word(value), b) // _WORDS), 1), 1)]
    state.cells |= {at: any_byte() for at in B if name == "divide_signed"}
    return [any_byte() for _ in A]


def _divide(state: State, a: Form, b: Form, width: int) -> list[Byte]:
    """Gives the quotient, and leaves the remainder in B."""
    quotient, remainder = unknown(0, 256**width - 1), unknown(0, 256**width - 1)
    if b.constant and not b.terms:
        quotient, remainder = a // b.constant, named(a % b.constant, b.constant - 1)
    elif state.facts.proves(b - 1):
        state.facts = state.facts.given(a - quotient).given(b - 1 - remainder)
    _give(state, split(remainder, width), B)
    return split(quotient, width)


def _access(state: State, item: Bytecode, operand: list[Byte]) -> None:
    kind, b = item.name.rstrip("124"), word(operand[:2])
    if kind == "load_any":
        _give(state, memory.load(state, state.word(A[:2]), _size(state, item), operand[0].form))
    elif kind in ("store", "store_at"):
        memory.store(state, b + sum(item.fields), _cells(state, A[: int(item.name[-1])]))
    elif kind in ("follow", "load", "index", "flash"):
        address = b if kind == "load" else state.word(A[:2]) + b
        source = Kind.CONSTANT if kind == "flash" else Kind.RAM
        _give(state, memory.load(state, address, int(item.name[-1]), source))
    else:
        target = word(_read(state, [state.pop(), state.pop()]))
        is_level = state.depth == state.bytecode_frame
        state.require(is_level, "stack", "has pushed more, or less, than an address")
        if kind == "store_any":
            memory.store(state, target, _cells(state, A[: _size(state, item)]), operand[0].form)
            _give(state, [None] * len(A))
        elif kind == "fill":
            memory.fill(state, target, b, state.get(A[0]))
        else:
            source = Kind.RAM if kind == "move" else Kind.CONSTANT
            memory.transfer(state, state.word(A[:2]), b, source, Access.READS)
            memory.transfer(state, target, b, Kind.RAM, Access.WRITES)


def _size(state: State, item: Bytecode) -> int:
    """Of an access by a tag, which goes through the kernel."""
    (size,) = item.fields
    state.require(1 <= size <= len(A), "instruction", f"moves {size} bytes through A")
    state.reach(state.grants.kernel.entry_stack)
    return size


def _call(program: Program, state: State, item: Bytecode, offset: int) -> None:
    """The first pair of arguments is in A, and the others have been pushed."""
    (pushed,), fixups = item.fields, program.fixups_in(offset, item.size)
    frame, in_registers = state.bytecode_frame or 0, calls.ARGUMENT_PAIRS[1:][:pushed]
    if state.depth != frame + 2 * pushed or pushed - len(in_registers) > _MOST_STACKED_PAIRS:
        state.refuse("stack", "calls with other arguments than it has pushed")
    patched = [(fixup.form, range(fixup.offset, fixup.offset + 2)) for fixup in fixups]
    symbol = fixups[0].address.symbol if patched == [(FixupForm.WORD, item.number)] else None
    is_direct = symbol in program.routines or (symbol and symbol not in state.grants.symbols)
    pointer = None if is_direct else word(_read(state, _operand(program, state, item, offset)[:2]))
    for pair, half in itertools.product(in_registers, (0, 1)):
        state.set(pair + half, state.pop())
    if pointer is not None:
        calls.call_pointer(state, pointer)
    elif not program.call(state, program.locate(state, fixups[0].address)):
        return
    state.move_stack(frame)
    state.forget(_OWN)


def _slot(state: State, offset: int) -> Form:
    below = (state.bytecode_frame or 0) - state.grants.kernel.link_size - 1
    return state.scope.stack_pointer + (offset - below)


def _cells(state: State, registers: Sequence[int]) -> list[Cell]:
    return [state.cells.get(register) for register in registers]


def _read(state: State, cells: Sequence[Cell]) -> list[Byte]:
    written = [cell for cell in cells if isinstance(cell, Byte)]
    state.require(len(written) == len(cells), "stale", "reads a slot before it is written")
    return written


def _tight_word(value: list[Byte]) -> Form:
    return word([part._replace(form=arithmetic.tight(part)) for part in value])


def _widened(value: Sequence[Cell]) -> list[Cell]:
    return [*value, *[NUMBERS[0]] * (len(A) - len(value))]


def _give(state: State, value: Sequence[Cell], registers: Sequence[int] = A) -> None:
    state.cells.update(zip(registers, _widened(value), strict=True))


def _compute(state: State, value: Sequence[Cell]) -> None:
    for register, cell in zip(A, _widened(value), strict=True):
        state.set_result(register, cell)
