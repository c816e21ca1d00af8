"""The guard sees each kind of escape, in code that no checker has read, and none in honest code."""

import pytest

from avr_backend.isa.instructions import GPIOR1, SPH, SPL, X, Y, Z
from facade.interpreter import Interpreter
from firmware import abi
from tests.avr_backend.bare import encode
from tests.differential.guarded import interpret
from tests.mutants.changes import written
from tests.mutants.chart import Instructions
from tests.mutants.faults import faults_of
from tests.mutants.subjects import subject

_RET = ("ret",)
_FRAME = [("in", Y, SPL), ("in", Y + 1, SPH)]


def _point(pair, address):
    return [("ldi", pair, address % 256), ("ldi", pair + 1, address // 256)]


def _call(entry):
    return ("call", entry.address // 2)


def _store_reference(at, base, limit, tag):
    data = abi.REFERENCE.pack(base, base, limit, tag)
    return [*_point(X, at), *(step for byte in data for step in (("ldi", 24, byte), ("st X+", 24)))]


def _fill(at, count, tag):
    arguments = [*_point(24, at), *_point(22, count), ("ldi", 20, tag), ("ldi", 18, 0)]
    return [*arguments, _call(abi.Entry.FILL)]


def _cases(at):
    """What stands in for `peek` of slots.facade, and the escape that it makes."""
    cells, data, text, stored = at["cells"], at["bytes"], at["text"], at["stored"]
    argument = abi.STATICS - 20
    yield [("sts", data + 3, 2), ("lds", 24, data)], None
    yield [("sts", data + 4, 2)], "stray access"
    yield [*_point(Z, data), ("ld -Z", 24)], "stray access"
    yield [*_point(Z, text + 2), ("lpm Z", 24)], None
    yield [*_point(Z, text + 3), ("lpm Z", 24)], "stray access"
    yield [("lds", 24, argument)], "stray access"
    yield [*_fill(stored, 5, abi.Tag.PERSISTENT), ("ldi", 24, 0)], None
    yield _fill(stored, 6, abi.Tag.PERSISTENT), "stray service"
    yield _fill(data - 1, 2, abi.Tag.STATIC), "stray service"
    yield [*_point(24, stored + 4), _call(abi.Entry.READ_2)], "stray service"
    yield [_call(abi.Entry.DEBUG)], "refused call"
    yield [*_FRAME, ("std Y", 2, 2)], "return address"
    yield [("pop", 0), ("push", 0)], "return address"
    yield [("push", 24), *_FRAME, ("std Y", 1, 22), ("pop", 24)], "saved register"
    yield [("inc", 2), ("dec", 2)], "saved register"
    yield [("push", 24), *_FRAME, ("pop", 24), ("ldd Y", 24, 1)], "dead frame"
    yield _store_reference(cells, data + 1, data + 4, abi.Tag.STATIC), None
    yield _store_reference(cells, data + 1, data + 5, abi.Tag.STATIC), "forged reference"
    yield _store_reference(cells, cells, cells + 8, abi.Tag.STATIC), "forged reference"
    yield _store_reference(cells, text, text + 3, abi.Tag.STATIC), "forged reference"
    yield _store_reference(cells, 0x4F0, 0x4F4, abi.Tag.FRAME), "dangling reference"
    yield [("rjmp", 1), ("lds", 24, 0)], "stray jump"
    yield [*_point(Z, abi.BOOT_START // 2), ("icall",)], "stray jump"
    yield [("push", 24), ("push", 24)], "stray jump"
    yield [("push", 24), ("rjmp", -2)], "stack overflow"
    yield [("out", GPIOR1, 2)], "privilege"
    yield [("cli",), ("rjmp", -1)], "privilege"
    yield [("mov", 24, 17)], "stale data"
    yield [("adc", 24, 2)], "stale data"
    yield [("sbrc", 20, 3), ("rjmp", 0)], "stale data"
    yield [*_FRAME, ("sbiw", Y, 1), ("cli",), ("out", SPL, Y), ("sei",), ("pop", 24)], "stale data"
    yield [*_point(24, stored), _call(abi.Entry.READ_1), ("mov", 24, Z)], "stale data"


def test_each_kind_of_escape_is_seen():
    slots = subject("slots.facade", False)
    honest = slots.honest
    (span,) = (item.span for item in honest.routines if item.name == "peek")
    fixups = tuple(item for item in honest.code.fixups if item.offset not in span)
    blank = honest.with_code(fixups=fixups)
    for instructions, kind in _cases(slots.placed.addresses):
        code = encode(*instructions, _RET)
        assert len(code) <= len(span)
        escape = slots.run_unchecked(written(blank, span.start, code))
        assert (escape and escape.kind) == kind, instructions


@pytest.mark.parametrize("is_bytecode", [False, True], ids=["native", "bytecode"])
@pytest.mark.parametrize(
    ("name", "fault", "kinds"),
    [
        ("lifetimes.facade", "needs no LIFETIME", {"dangling reference"}),
        ("linked.facade", "is off by -32", {"stack overflow"}),
    ],
)
def test_a_fault_in_the_generator_is_seen_to_escape(name, fault, kinds, is_bytecode):
    tried = subject(name, is_bytecode)
    mutants = (item.make() for item in faults_of(tried) if item.name.endswith(fault))
    assert {tried.run_unchecked(mutant).kind for mutant in mutants} == kinds


@pytest.mark.parametrize("is_bytecode", [False, True], ids=["native", "bytecode"])
def test_a_guarded_command_ends_as_in_the_interpreter(is_bytecode):
    tried = subject("slots.facade", is_bytecode)
    assert tried.judge(tried.honest) == (None, None)
    for commands in tried.sessions:
        interpreter = Interpreter(tried.honest.extension.verified)
        for command, outcome in zip(commands, tried.guard.run(commands), strict=True):
            expected = interpret(interpreter, command.function, *command.arguments)
            if outcome.ending == "TRAPPED":
                assert abi.Trap(outcome.detail).name == expected.name, command
            else:
                assert expected in (None, outcome.registers[24]), command


@pytest.mark.parametrize("is_bytecode", [False, True], ids=["native", "bytecode"])
def test_an_instruction_that_was_not_checked_may_not_run(is_bytecode):
    tried = subject("lifetimes.facade", is_bytecode)
    (routine,) = (item for item in tried.honest.routines if item.name == "use")
    native, bytecode = tried.placed.instructions()
    if is_bytecode:
        del bytecode[routine.header + 2]
    else:
        native.remove(routine.span.start)
    assert tried.run_unchecked(tried.honest, Instructions(native, bytecode)).kind == "stray jump"
