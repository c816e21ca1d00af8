"""What the checker takes each instruction to do, against the emulator, on random values.

After each instruction of a short random program, each register that the checker knows must have
the chip's value, and the branch that the chip takes must be one that the checker follows.
"""

import contextlib
import functools
import random

import pytest

from avr_backend.checker import bytecode as bytecode_rules
from avr_backend.checker.arithmetic import NUMBERS, any_byte
from avr_backend.checker.claims import CARRY, TRANSFER, Contract, Routine
from avr_backend.checker.native import Native
from avr_backend.checker.program import Program
from avr_backend.checker.state import DeadEndError, Scope, State
from avr_backend.isa.instructions import FORMS, POINTER_NAMES, SKIPS, SREG
from avr_backend.isa.relocatable import Relocatable
from camille.linker.grants import grants_of
from firmware import abi, encoding
from firmware.abi import bytecode
from tests.avr_backend.bare import START, encode, run
from tests.avr_backend.checker.cases import links_for
from tests.avr_backend.checker.valuations import Valuation

_EDGES = (0, 0, 1, 2, 0x0F, 0x7F, 0x80, 0x81, 0xFE, 0xFF, 0xFF)
_REGISTERS = (0, 1, 22, 23, 24, 25)
_WITNESS = 3  # it tells the flags, or whether a branch was taken
_ELSEWHERE = "lds sts push pop in out cli sei rjmp rcall jmp call ijmp icall ret"
_BRANCHES = [name for name in FORMS if name.startswith("br")]
_ARITHMETIC = [
    name
    for name in FORMS
    if name not in (*_ELSEWHERE.split(), *_BRANCHES, *SKIPS)
    and not any(letter in name for letter in POINTER_NAMES.values())
]
_NO_ARITHMETIC = "load index follow flash store fill move push call return fail below switch"
_OPERATIONS = {
    item.name: item
    for item in bytecode.OPERATIONS.values()
    if not item.name.startswith((*_NO_ARITHMETIC.split(), "jump_far", "put_b"))
}
_JUMPS = [name for name, item in _OPERATIONS.items() if item.tail == "D"]
_FRAME = bytecode.LINK_SIZE + 8


class _RealState(State):
    """It remembers the conditions of its path."""

    conditions = ()

    def given(self, form, offset):
        paths = super().given(form, offset)
        for path in paths:
            path.conditions += (form,)
        return paths

    @property
    def is_taken(self):
        return all(self.values.of(form) >= 0 for form in self.conditions)


@functools.cache
def _grants():
    return grants_of(links_for(""))


@functools.cache
def _chip():
    return run(encode(("ret",)))


def _on_chip(code, registers):
    chip = _chip()
    chip.power_on()
    chip.poke(0x5D, (abi.SMALL_RAM.end - 1).to_bytes(2, "little"))
    chip.burn(START, code)
    return chip.call(START, registers, 10_000)


def _start(rng, numbers):
    """The checker knows some registers as numbers, some by a mask, and some not at all."""
    scope = Scope("f", Routine(Contract((), (), 0), range(0)), _grants(), {}, [])
    state, registers = _RealState(scope, 0), {}
    state.values = Valuation()
    for number in numbers:
        value = registers[number] = _number(rng)
        masked = any_byte(value | rng.choice([1, 0x0F, 0x80, 0x55]))
        state.cells[number] = rng.choice([any_byte(), any_byte(), masked, NUMBERS[value]])
        assert state.values.agrees_on_byte(state.cells[number], value)
    return state, registers


def _number(rng):
    return rng.choice([rng.choice(_EDGES), rng.randrange(256)])


def _program(code):
    return Program(Relocatable(code, (), {}), {})


def _instruction(rng, name):
    def operand(field):
        if field.reads or field.writes:
            return rng.choice([number for number in _REGISTERS if number in field.values])
        return _number(rng) % len(field.values)

    return name, *map(operand, FORMS[name].fields)


def native_trial(seed, last):
    rng = random.Random(f"{last} {seed}")
    state, registers = _start(rng, _REGISTERS)
    names = ["cp", "bst", *rng.choices(_ARITHMETIC, k=rng.randrange(3)), last]
    steps = [[_instruction(rng, name)] for name in names]
    if rng.random() < 0.3:
        steps[-1].insert(0, _instruction(rng, rng.choice(SKIPS)))
    code = b""
    for step in steps:
        code += encode(*step)
        states = [state]
        while (state := states.pop(0)).offset < len(code):
            paths = Native(_program(code)).step(state)
            states += [state] if paths is None else [path for path in paths if path.is_taken]
        after = _on_chip(code + encode(("in", _WITNESS, SREG), ("ret",)), registers)
        flags = {CARRY: after[_WITNESS] & 1, TRANSFER: after[_WITNESS] >> 6 & 1}
        for location, value in ({at: after[at] for at in _REGISTERS} | flags).items():
            if cell := state.cells.get(location):
                assert state.values.agrees_on_byte(cell, value), steps
    for test in (*((name, 1) for name in _BRANCHES), *(_instruction(rng, n) for n in SKIPS)):
        whole = code + encode(test, ("ret",), ("com", _WITNESS), ("ret",))
        has_jumped = _on_chip(whole, registers)[_WITNESS] != 0
        with contextlib.suppress(*[DeadEndError] * (len(steps[-1]) > 1)):  # it may forget a flag
            ends = [p.offset for p in Native(_program(whole)).step(state.copy()) if p.is_taken]
            assert len(code) + 2 + 2 * has_jumped in ends, (steps, test)


@pytest.mark.parametrize("name", _ARITHMETIC)
def test_a_native_instruction_does_what_the_checker_takes_it_to(name):
    for seed in range(3):
        native_trial(seed, name)


def _operation(rng, name):
    operation, width = _OPERATIONS[name], rng.randint(1, 4)
    match operation.form:
        case bytecode.Form.PLAIN:
            return bytes(encoding.plain(name))
        case bytecode.Form.SHORT:
            amount = rng.choice(encoding.BUMPS) * name.startswith("bump")
            return bytes(encoding.in_place(name[:-1], rng.choice([0, 2, 4]), int(name[-1]), amount))
        case bytecode.Form.VALUE if rng.random() < 0.5:
            return bytes(encoding.on_number(name, [_number(rng) for _ in range(width)]))
    return bytes(encoding.on_slot(name, rng.choice([0, 1, 4]), width))


def bytecode_trial(seed, last):
    rng = random.Random(f"{last} {seed}")
    state, registers = _start(rng, range(18, 26))
    computing = sorted(_OPERATIONS.keys() - _JUMPS)
    names = ["get", *rng.choices(computing, k=rng.randrange(3)), last]
    steps = [_operation(rng, name) for name in names]
    if last.startswith("divide"):
        steps += [bytes(encoding.on_slot(name, 0, 4)) for name in ("put_b", "get")]
    leave = bytes(encoding.on_number("return", [_FRAME]))
    invert = bytes(encoding.plain("invert"))
    stub = encode(("call", abi.Entry.INTERPRET.address // 2))
    code = bytes(encoding.header(_FRAME, 4))
    bytecode_rules.start(_program(code), state)

    def accumulator(ending):
        after = _on_chip(stub + code + ending, registers)
        return [after[register] for register in bytecode_rules.A]

    for step in steps:
        code += step
        if last in _JUMPS and step is steps[-1]:  # over an instruction that inverts A
            paths = bytecode_rules.step(_program(code + b"\1"), state)
            has_jumped = accumulator(b"\1" + invert + leave) == accumulator(b"\0" + leave)
            code += b"\0"
            (state,) = (path for path in paths if path.offset == len(code) + has_jumped)
        else:
            bytecode_rules.step(_program(code), state)
        cells = [state.cells[register] for register in bytecode_rules.A]
        assert state.values.agrees_on_bytes(cells, accumulator(leave)), (names, steps)
        assert state.is_taken, (names, steps)


@pytest.mark.parametrize("name", _OPERATIONS)
def test_a_bytecode_instruction_does_what_the_checker_takes_it_to(name):
    for seed in range(3):
        bytecode_trial(seed, name)
