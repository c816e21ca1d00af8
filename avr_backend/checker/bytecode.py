"""What each instruction of the kernel's interpreter demands of a state, and does to it."""

import itertools
import operator
from collections.abc import Callable

from avr_backend.checker import calls, memory
from avr_backend.checker.arithmetic import (
    NUMBERS,
    Byte,
    any_byte,
    bitwise,
    byte,
    product,
    signed,
    split,
    tight,
    word,
)
from avr_backend.checker.forms import Form, named, unknown
from avr_backend.checker.grants import Bytecode
from avr_backend.checker.program import Program
from avr_backend.checker.state import Cell, DeadEndError, State
from avr_backend.isa.relocatable import FixupForm
from facade.core.types import Access, Kind

# The registers of the accumulator, and of the operand.
A, B = (24, 25, 22, 23), (20, 21, 18, 19)
_OWN = 0xFC00_0003  # r0, r1, X, Y and Z
_OPERAND = 0x003C_0000
_HEADER_SIZE, _FRAME_LIMIT = 2, 1024
_MOST_STACKED_PAIRS = 104
_WORDS = 1 << 32

_BITWISE = ("and", "or", "eor")
_MODULAR: dict[str, Callable[[Form, Form], Form]] = {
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
    **dict.fromkeys(("multiply2", "multiply4"), lambda a, b: product(a, b, 0, _WORDS**2)),
}
# Each is 1 just if its form is negative.
_TRUTHS: dict[str, Callable[[Form, Form], Form]] = {
    "is_less": operator.sub,
    "is_greater": lambda a, b: b - a,
    "is_unequal": lambda a, b: -((a - b) % _WORDS),
}
# Each jumps just if its form is not negative.
_TESTS: dict[str, Callable[[Form, Form], Form]] = {
    "lt": lambda a, b: b - a - 1,
    "ge": lambda a, b: a - b,
    "gt": lambda a, b: a - b - 1,
    "le": lambda a, b: b - a,
}


def start(program: Program, state: State) -> None:
    """The header follows the call of the interpreter."""
    header = program.code[state.offset : state.offset + _HEADER_SIZE]
    pairs, size = divmod(int.from_bytes(header, "little"), _FRAME_LIMIT)
    kernel, passed = state.grants.kernel, calls.ARGUMENT_PAIRS[:pairs]
    is_sound = size >= kernel.link_size + 2 * len(passed) and not program.fixups_in(state.offset, 2)
    state.require(is_sound, "stack", "has a frame that is too small for its arguments")
    state.move_stack(state.depth + size)
    state.bytecode_frame, state.offset = state.depth, state.offset + _HEADER_SIZE
    is_free = not any(state.is_local(state.depth - index) for index in range(kernel.link_size))
    state.require(is_free, "stack", "has a local where the interpreter keeps its place")
    registers = [state.cells.get(pair + half) for pair in passed for half in (0, 1)]
    _store(state, _slot(state, 0), registers)
    state.forget(_OWN)


def step(program: Program, state: State) -> list[State] | None:
    offset = state.offset
    try:
        state.require(offset >= 0, "jump", "goes outside its code")
        item = state.grants.kernel.decode(program.code, offset)
    except ValueError as error:
        state.refuse("instruction", f"has bytecode that does not decode: {error}")
    state.offset += item.size
    state.reach(state.grants.kernel.interpreter_stack)
    name, left = item.name, [state.cells.get(register) for register in B]
    if name != "put":
        state.forget(_OPERAND | _OWN)
    if name == "call":
        _call(program, state, item, offset)
        return None
    if name in ("put", "put_b") or name.startswith(("bump", "count")):
        state.require(not program.fixups_in(offset, item.size), "fixup", "has a fixup of a slot")
        return _on_slot(state, item, left)
    operand = _operand(program, state, item, offset)
    if name.startswith("return"):
        size = word(_read(state, operand[:2])) if name == "return" else Form(item.fields[0])
        state.require(not size.terms, "stack", "moves the stack pointer by an unknown distance")
        state.cells.update(zip(B, operand if name == "return_wide" else (), strict=False))
        state.move_stack((state.bytecode_frame or 0) - size.constant)
        program.return_(state)
        return None
    if name in ("get", "push", "push_a"):
        if name == "get":
            _give(state, operand)
            return None
        for cell in reversed(
            [state.cells.get(at) for at in A[:2]] if name == "push_a" else operand[:2]
        ):
            state.push(cell)
        return None
    if name.startswith(("jump", "below", "fail", "switch")):
        return _control(state, item, _read(state, operand))
    if name in _MODULAR or name in _BITWISE:
        return _compute_low_bytes(state, name, operand, offset)
    _compute(state, item, _read(state, operand))
    return None


def _operand(program: Program, state: State, item: Bytecode, offset: int) -> list[Cell]:
    value: list[Cell] = []
    if item.slot is not None:
        value = _load(state, _slot(state, item.slot.start), len(item.slot), Kind.RAM)
    elif item.frame_address is not None:
        value = [*split(_slot(state, item.frame_address), 2)]
    elif isinstance(item.number, int):
        value = [NUMBERS[item.number]]
    places = item.number if isinstance(item.number, range) else range(0)
    value += [NUMBERS[program.code[at]] for at in places]
    patched: set[int] = set()
    for fixup in program.fixups_in(offset, item.size):
        parts = split(state.address(fixup.address), 2)
        new = parts if fixup.form is FixupForm.WORD else parts[fixup.form - 1 : fixup.form]
        span = range(fixup.offset, fixup.offset + len(new))
        is_operand = (
            new and span.start in places and span[-1] in places and patched.isdisjoint(span)
        )
        state.require(
            is_operand and item.name != "switch", "fixup", "has a fixup of more than an operand"
        )
        value[span.start - places.start : span.stop - places.start] = new
        patched.update(span)
    return _widened(value)


def _on_slot(state: State, item: Bytecode, left: list[Cell]) -> list[State] | None:
    assert item.slot is not None
    address, width = _slot(state, item.slot.start), len(item.slot)
    if item.name == "put_b":
        _store(state, address, left[:width])
        return None
    value = [state.cells.get(at) for at in A[:width]]
    if item.name != "put":
        amount = sum(item.fields) if item.name.startswith("bump") else -1
        value = [*split(word(_read(state, _load(state, address, width, Kind.RAM))) + amount, width)]
    _store(state, address, value)
    _give(state, value)
    return _either(state, state.word(A) - 1, item) if item.targets else None


def _control(state: State, item: Bytecode, operand: list[Byte]) -> list[State]:
    name, b = item.name.removeprefix("jump_"), word(operand)
    if name.startswith("fail"):
        raise DeadEndError
    if name in ("jump", "far"):
        return state.given(Form(0), item.targets[0])
    if name in ("none", "any"):
        _give(
            state,
            [bitwise("and", state.get(at), mask) for at, mask in zip(A, operand, strict=True)],
        )
    if name.endswith("_signed"):
        a, b = signed(state.word(A[:2]), 2), signed(word(operand[:2]), 2)
        return _either(state, _TESTS[name[:2]](a, b), item)
    a = state.word(A)
    if name.startswith("below"):
        return state.given(b - a - 1, state.offset)
    if name == "switch":
        if not state.facts.proves(len(item.targets) - 1 - a):
            state.refuse("bounds", "may jump past the end of a table")
        cases = enumerate(item.targets)
        return [path for at, target in cases for path in state.between(a, at, at, target)]
    if name in ("eq", "ne"):
        width = max((i for i in range(4) if state.get(A[i]).mask | operand[i].mask), default=0) + 1
        difference = (a - b) % 256**width
        return _either(state, -difference if name == "eq" else difference - 1, item)
    by_zero = {"zero": -a, "none": -a, "nonzero": a - 1, "any": a - 1}
    return _either(state, by_zero[name] if name in by_zero else _TESTS[name](a, b), item)


def _compute_low_bytes(
    state: State, name: str, operand: list[Cell], offset: int
) -> list[State] | None:
    """No byte of the result depends on a higher one, so those may be stale, and stay so."""
    pairs = [(state.cells.get(at), other) for at, other in zip(A, operand, strict=True)]
    results: list[Cell] = []
    for a, b in pairs if name in _BITWISE else ():
        values = [value for value in (a, b) if isinstance(value, Byte)]
        if paths := state.cases(values, offset):
            return paths
        is_zero = name == "and" and NUMBERS[0] in values
        results.append(
            NUMBERS[0] if is_zero else bitwise(name, *values) if len(values) == 2 else None
        )
    if name in _MODULAR:
        width = 2 if name == "multiply2" else len(A)
        known = itertools.takewhile(
            lambda pair: all(isinstance(v, Byte) for v in pair), pairs[:width]
        )
        sides = [_read(state, list(side)) for side in zip(*known, strict=True)]
        results += (
            split(
                _MODULAR[name](*map(_tight_word if "multiply" in name else word, sides)),
                len(sides[0]),
            )
            if sides
            else []
        )
        results += [None] * (width - len(results))
    _give(state, results)
    return None


def _compute(state: State, item: Bytecode, operand: list[Byte]) -> None:
    name, b = item.name, word(operand)
    kind, width = name.rstrip("124"), int(name[-1]) if name[-1] in "124" else 0
    if name == "zero":
        _give(state, [])
    elif kind == "cut":
        _give(state, [state.cells.get(at) for at in A[:width]])
    elif kind == "extend":
        _give(state, [*split(signed(state.word(A[:width]), width), 4)])
    elif kind in ("follow", "load", "index", "flash", "load_any"):
        is_any, size = kind == "load_any", width or item.fields[0]
        address = Form(0) if kind == "load" else state.word(A[:2])
        address += Form(0) if is_any else word(operand[:2])
        kinds = Kind.CONSTANT if kind == "flash" else Kind.RAM
        _give(state, _load(state, address, size, operand[0].form if is_any else kinds))
    elif kind in ("store", "store_at"):
        _store(
            state, word(operand[:2]) + sum(item.fields), [state.cells.get(at) for at in A[:width]]
        )
    elif kind in ("store_any", "fill", "move", "move_flash"):
        target, count = word(_read(state, [state.pop(), state.pop()])), word(operand[:2])
        state.require(
            state.depth == state.bytecode_frame,
            "stack",
            "has pushed more, or less, than an address",
        )
        if kind == "store_any":
            _store(
                state,
                target,
                [state.get(at) for at in A[: item.fields[0]]],
                operand[0].form,
                item.fields[0],
            )
        elif kind == "fill":
            memory.fill(state, target, count, state.get(A[0]))
        else:
            source = Kind.RAM if kind == "move" else Kind.CONSTANT
            memory.transfer(state, state.word(A[:2]), count, source, Access.READS)
            memory.transfer(state, target, count, Kind.RAM, Access.WRITES)
        state.cells |= dict.fromkeys(A * (kind == "store_any"))
    elif name in ("divide2", "divide4"):
        _divide(state, _tight_word([state.get(at) for at in A[:width]]), b, width)
    elif name in ("right8", "right16"):
        _give(state, [state.cells.get(at) for at in A[int(name[5:]) // 8 :]])
    elif name in ("right", "right1") and not b.terms:
        places = 1 if name == "right1" else b.constant % 32
        _give(state, split(_tight_word([state.get(at) for at in A]) // (1 << places), 4))
    elif name in _TRUTHS:
        _give(state, [byte(named(-(_TRUTHS[name](state.word(A), b) // _WORDS), 1), 1)])
    else:
        state.word(A)
        state.cells |= {at: any_byte() for at in (*A, *B * (name == "divide_signed"))}


def _divide(state: State, a: Form, b: Form, width: int) -> None:
    results = unknown(0, 256**width - 1), unknown(0, 256**width - 1)
    if b.constant and not b.terms:
        results = a // b.constant, named(a % b.constant, b.constant - 1)
    elif state.facts.proves(b - 1):
        state.facts = state.facts.given(a - results[0]).given(b - 1 - results[1])
    for registers, result in zip((A, B), results, strict=True):
        state.cells.update(zip(registers, _widened([*split(result, width)]), strict=True))


def _call(program: Program, state: State, item: Bytecode, offset: int) -> None:
    """The first pair of arguments is in A, and the others have been pushed."""
    (pushed,), fixups = item.fields, program.fixups_in(offset, item.size)
    frame, in_registers = state.bytecode_frame or 0, calls.ARGUMENT_PAIRS[1:][:pushed]
    is_sound = (
        state.depth == frame + 2 * pushed and pushed - len(in_registers) <= _MOST_STACKED_PAIRS
    )
    state.require(is_sound, "stack", "calls with other arguments than it has pushed")
    is_direct = [(f.form, range(f.offset, f.offset + 2)) for f in fixups] == [
        (FixupForm.WORD, item.number)
    ]
    pointer = None if is_direct else word(_read(state, _operand(program, state, item, offset)[:2]))
    for pair in in_registers:
        for half in (0, 1):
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


def _load(state: State, address: Form, size: int, kind: memory.Memory) -> list[Cell]:
    _note_any(state, kind, size)
    return [memory.load(state, address + index, kind) for index in range(size)]


def _store(
    state: State, address: Form, value: list[Cell], kind: memory.Memory = Kind.RAM, size: int = 0
) -> None:
    _note_any(state, kind, size)
    for index, cell in enumerate(value):
        memory.store(state, address + index, kind, cell)


def _note_any(state: State, kind: memory.Memory, size: int) -> None:
    """An access by a tag goes through the kernel."""
    if isinstance(kind, Form):
        state.require(1 <= size <= len(A), "instruction", f"moves {size} bytes through A")
        state.reach(state.grants.kernel.entry_stack)


def _read(state: State, cells: list[Cell]) -> list[Byte]:
    written = [cell for cell in cells if isinstance(cell, Byte)]
    state.require(len(written) == len(cells), "stale", "reads a slot before it is written")
    return written


def _tight_word(value: list[Byte]) -> Form:
    return word([part._replace(form=tight(part)) for part in value])


def _widened(value: list[Cell]) -> list[Cell]:
    return [*value, *[NUMBERS[0]] * (len(A) - len(value))]


def _give(state: State, value: list[Cell] | list[Byte]) -> None:
    state.cells.update(zip(A, _widened([*value]), strict=True))


def _either(state: State, form: Form, item: Bytecode) -> list[State]:
    return state.given(form, item.targets[0]) + state.given(-1 - form, state.offset)
