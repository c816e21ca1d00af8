"""The instruction table against GNU binutils, and against the emulator."""

import itertools
import re
import subprocess
from random import Random

import pytest

from avr_backend import registers
from avr_backend.isa import instructions
from avr_backend.isa.instructions import FORMS, X, Y, Z
from tests.avr_backend import bare

_REACH = 4096  # bytes before and after, so that every relative jump has a target


def tried(values):
    """All of a short range. Of a long one its ends, and each bit set alone and clear alone."""
    if len(values) <= 128:
        return values
    bits = [1 << bit for bit in range(len(values).bit_length() - 1)]
    return [values[index] for index in (0, -1, *bits, *(-1 - bit for bit in bits))]


CASES = [
    (form, operands)
    for form in FORMS.values()
    for operands in itertools.product(*(tried(field.values) for field in form.fields))
]


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def disassembled(code, folder):
    """By address."""
    (folder / "code.bin").write_bytes(code)
    listing = tool("avr-objdump", "-Dz", "-bbinary", "-mavr5", folder / "code.bin")
    rows = re.findall(r"^ *(\w+):\t[^\t]+\t([^;\n]+)", listing, re.MULTILINE)
    return {int(address, 16): normal(text) for address, text in rows}


def normal(text):
    """With decimal numbers, and with no displacement of zero."""
    text = re.sub(r"0x\w+", lambda number: str(int(number[0], 16)), " ".join(text.split()))
    return re.sub(r"^(ld|st)d (.*[YZ])\+0\b", r"\1 \2", text)


def test_the_assembler_makes_our_bytes_of_our_listing(tmp_path):
    listing = [form.format(operands) for form, operands in CASES]
    source, linked = tmp_path / "all.s", tmp_path / "all.elf"
    source.write_text("\n".join([f".skip {_REACH}", *listing, f".skip {_REACH}\n"]))
    tool("avr-as", "-mmcu=atmega644p", source, "-o", tmp_path / "all.o")
    tool("avr-ld", "-mavr5", tmp_path / "all.o", "-o", linked)
    tool("avr-objcopy", "-Obinary", linked, tmp_path / "all.bin")
    theirs, at = (tmp_path / "all.bin").read_bytes(), _REACH
    for (form, operands), text in zip(CASES, listing, strict=True):
        code = theirs[at : at + form.size]
        assert form.encode(operands) == code, text
        assert form.decode(code) == list(operands), text
        at += form.size
    assert len(theirs) == at + _REACH


def test_the_disassembler_makes_our_listing_of_our_bytes(tmp_path):
    theirs = disassembled(b"".join(form.encode(operands) for form, operands in CASES), tmp_path)
    assert list(theirs.values()) == [normal(form.format(operands)) for form, operands in CASES]


def test_whatever_decodes_is_what_the_disassembler_says(tmp_path):
    """The rows from 0x9000 are crowded, and hold the instructions that we never emit."""
    words = [*range(0, 0x10000, 61), *range(0x9000, 0x9020), *range(0x9200, 0x9220)]
    codes = [word.to_bytes(2, "little") + bytes(2) for word in (*words, *range(0x9400, 0x9600))]
    theirs = disassembled(b"".join(codes), tmp_path)
    refused = set()
    for number, code in enumerate(codes):
        if found := instructions.decode(code):
            assert normal(found[0].format(found[1])) == theirs[4 * number]
        else:
            refused.add(theirs[4 * number].split()[0])
    assert {"spm", "sleep", "reti", "elpm", ".word"} <= refused


@pytest.mark.parametrize(
    "form", [form for form in FORMS.values() if form.fields], ids=lambda f: f.name
)
def test_an_operand_out_of_range_is_refused(form):
    for position, field in enumerate(form.fields):
        for wrong in (field.values[0] - 1, field.values[-1] + 1):
            operands = [other.values[0] for other in form.fields]
            operands[position] = wrong
            with pytest.raises(ValueError, match="cannot take"):
                form.encode(operands)


def harmless_operands(form, following):
    """With which the instruction goes on to the word at `following`, and touches only free RAM."""
    if form.name in ("jmp", "call"):
        return [following]
    special = {range(0x10000): 0x200, range(64): 0x2A if form.name in ("in", "out") else 5}
    numbers = iter((18, 20))
    return [
        (24 if 18 not in field.values else next(numbers))
        if field.reads or field.writes
        else special.get(field.values, 0 if field.values.start < 0 else 3)
        for field in form.fields
    ]


@pytest.mark.parametrize("name", [name for name in FORMS if name not in ("ret", "pop")])
def test_cycles_and_written_registers_are_the_emulators(name):
    """A branch or a skip runs both ways. After a call, the code returns twice."""
    form, random = FORMS[name], Random(name)
    following = (bare.START + form.size) // 2
    operands = harmless_operands(form, following)
    ending = [("mov", 2, 2), *[("pop", 2)] * (name == "push"), ("ret",)]
    ending_cycles = sum(FORMS[last].cycles for last, *_ in ending) * (1 + ("call" in name))
    overhead = bare.run(bare.encode(("ret",))).stopwatch - FORMS["ret"].cycles
    extra = set()
    for flags, value in ((0x00, 0x00), (0x7F, 0xFF)):
        before = {number: random.randrange(256) for number in range(32)} | {18: value, 20: 0}
        before |= {2: before[18]} | {pointer + 1: 2 for pointer in (X, Y, Z)}
        if name in ("ijmp", "icall"):
            before[Z + 1], before[Z] = divmod(following, 256)
        chip = bare.run(bare.encode((name, *operands), *ending), before, flags)
        changed = [n for n, after in enumerate(bare.registers_of(chip)) if after != before[n]]
        assert not registers.mask(changed) & ~form.registers(operands)[1]
        extra.add(chip.stopwatch - overhead - ending_cycles - form.cycles)
    # A skip takes as long as the one-cycle instruction that it skips.
    assert extra == ({0, 1} if name.startswith("br") else {0})


def test_cycles_of_a_return_are_the_emulators():
    plain, nested = (
        bare.run(bare.encode(*code)).stopwatch for code in ([("ret",)], [("rcall", 0), ("ret",)])
    )
    assert nested - plain == FORMS["rcall"].cycles + FORMS["ret"].cycles == 7
