"""What the checker takes an instruction to read and write, against what the emulator does."""

import random

import pytest

from avr_backend.check import decoding
from avr_backend.isa.instructions import FORMS, POINTER_NAMES
from tests.avr_backend.bare import START, encode, flags_of, registers_of, run

_STATUS_BITS = {
    decoding.CARRY: 0x01,
    decoding.ZERO_FLAG: 0x02,
    decoding.SIGNS: 0x1C,
    decoding.TRANSFER: 0x40,
}
_ELSEWHERE = ("lds", "sts", "push", "pop", "in", "out", "cli", "sei", "ijmp", "icall", "ret")
_ON_REGISTERS = [
    name
    for name in FORMS
    if name not in (*_ELSEWHERE, *decoding.CALLS, *decoding.JUMPS)
    and not any(letter in name for letter in POINTER_NAMES.values())
]
_WITNESS = 3  # it tells whether a branch or a skip was taken


def _places(registers, flags):
    values = {1 << number: value for number, value in enumerate(registers)}
    return values | {place: flags & bits for place, bits in _STATUS_BITS.items()}


def _after(code, values):
    registers = {number: values[1 << number] for number in range(32)}
    chip = run(code, registers, sum(values[place] for place in _STATUS_BITS))
    return _places(registers_of(chip), flags_of(chip))


@pytest.mark.parametrize("name", _ON_REGISTERS)
def test_an_instruction_touches_no_more_than_is_said(name):
    rng = random.Random(name)
    for is_on_itself in (False, True):
        choices = ([v for v in field.values if v >= 4] for field in FORMS[name].fields)
        operands = [1] if name.startswith("br") else [rng.choice(values) for values in choices]
        if is_on_itself and name in ("eor", "sub", "sbc", "cpc"):
            operands[1] = operands[0]
        code = encode((name, *operands), ("mov", _WITNESS, 2), ("ret",))
        item = decoding.decode(code, START, pytest.fail)[0]
        first = _places(rng.randbytes(32), rng.randrange(0x80)) | {1 << 2: 0, 1 << _WITNESS: 1}
        kept = item.reads | 1 << 2 | 1 << _WITNESS
        second = {
            place: value if place & kept else value ^ _STATUS_BITS.get(place, 0xFF)
            for place, value in first.items()
        }
        ends = _after(code, first), _after(code, second)
        for place in first:
            if place & (item.writes | 1 << _WITNESS):
                assert ends[0][place] == ends[1][place], decoding.name_of(place)
            else:
                assert ends[0][place] == first[place], decoding.name_of(place)


_FORBIDDEN = {
    "spm": 0x95E8,
    "sleep": 0x9588,
    "wdr": 0x95A8,
    "break": 0x9598,
    "reti": 0x9518,
    "sbi": 0x9A00,
    "cbi": 0x9800,
    "erased": 0xFFFF,
    "ld r26, X+": 0x91AD,
    "st Z+, r30": 0x93E1,
}


@pytest.mark.parametrize("word", _FORBIDDEN.values(), ids=_FORBIDDEN)
def test_what_is_not_in_the_table_or_is_undefined_is_reported(word):
    faults = []
    (item,) = decoding.decode(word.to_bytes(2, "little"), 0, lambda *fault: faults.append(fault))
    assert item.name == decoding.UNKNOWN and len(faults) == 1
