"""Branches, skips, jumps, calls and jump tables at each edge of their reach, on the emulator."""

import pytest

from avr_backend.emit.assembler import Assembly
from avr_backend.emit.frames import checked_entry
from avr_backend.isa.instructions import GPIOR1, GPIOR2, Z
from avr_backend.isa.relocatable import MOST_DEPTH, Address, stack_depth_symbol
from avr_backend.machine import (
    CallTo,
    Data,
    Instruction,
    JumpTable,
    JumpTo,
    Label,
    Mark,
    Origin,
    trap_symbol,
)
from avr_backend.values import AddressByte, word
from camille.bench.peers import find_skip_bug
from facade.operations.traps import Trap
from firmware.abi import Entry
from tests.avr_backend import bare
from tests.differential.guarded import Guarded

PASSED, ARRIVED, TESTED = 20, 21, 22  # registers
ZERO_FLAG = 0b10
RETURN = Instruction("ret")

CONDITIONS = {"always": None, "branch": "breq", "skip": Instruction("sbrc", (TESTED, 0))}


def filler(words):
    """It counts the words that are run, so that a landing one word short shows."""
    return [Instruction("inc", (PASSED,))] * words


def arrival(target, mark=1):
    return [Mark(target), Instruction("ldi", (ARRIVED, mark)), RETURN]


def outcome(code, holds=True, entry=0, registers=None):
    given = {TESTED: int(holds)} | (registers or {})
    after = bare.registers_of(bare.run(code, given, ZERO_FLAG * holds, bare.START + entry))
    return after[ARRIVED], after[PASSED]


# The words between the jump and its target, and the fewest words that can jump over them.
FORWARD = {
    "always": {0: 1, 2047: 1, 2048: 2},
    "branch": {0: 1, 63: 1, 64: 2, 2047: 2, 2048: 3},
    "skip": {0: 2, 2047: 2, 2048: 3},
}
BACKWARD = {
    "always": {2047: 1, 2048: 2},
    "branch": {63: 1, 64: 2, 2046: 2, 2047: 3},
    "skip": {2046: 2, 2047: 3},
}


def edges(table):
    return [(kind, *edge) for kind, sizes in table.items() for edge in sizes.items()]


@pytest.mark.parametrize(("kind", "distance", "words"), edges(FORWARD))
def test_jump_forward(kind, distance, words):
    target = Label()
    code = bare.assemble([JumpTo(target, CONDITIONS[kind]), *filler(distance), *arrival(target)])
    assert len(code) // 2 == words + distance + 2
    assert outcome(code) == (1, 0)
    if kind != "always":
        assert outcome(code, holds=False) == (1, distance % 256)


@pytest.mark.parametrize(("kind", "distance", "words"), edges(BACKWARD))
def test_jump_backward(kind, distance, words):
    target = Label()
    before = [*filler(1), *arrival(target), *filler(distance - 2)]
    code = bare.assemble([*before, JumpTo(target, CONDITIONS[kind]), *arrival(Label(), 2)])
    assert len(code) // 2 == 1 + distance + words + 2
    assert outcome(code, entry=2 * (1 + distance)) == (1, 0)
    if kind != "always":
        assert outcome(code, holds=False, entry=2 * (1 + distance)) == (2, 0)


@pytest.mark.parametrize(("distance", "words"), [(2047, 1), (2048, 2)])
def test_call(distance, words):
    forward = bare.assemble([CallTo("f"), RETURN, *filler(distance - 1), *arrival("f")])
    backward = bare.assemble([*arrival("f"), *filler(distance - 2), CallTo("f"), RETURN])
    assert (len(forward) // 2, len(backward) // 2) == (words + distance + 2, words + distance + 1)
    assert outcome(forward) == outcome(backward, entry=2 * distance) == (1, 0)


@pytest.mark.parametrize("distance", [0, 2041, 2042, 2043, 2045, 2046, 2047, 2048])
def test_jump_table(distance):
    targets = (Label(), Label(), Label())
    arms = [item for mark, target in enumerate(targets, 1) for item in arrival(target, mark)]
    code = bare.assemble([JumpTable(targets), *filler(distance), *arms])
    for index in range(len(targets)):
        assert outcome(code, registers={Z: index}) == (index + 1, 0)


@pytest.mark.parametrize("count", [2, 11, 12, 13, 30])
def test_each_branch_that_grows_puts_the_one_before_it_out_of_reach(count):
    """Each jumps 63 words, the next branch among them. The last one jumps 64."""
    targets, items = [Label() for _ in range(count)], []
    for number, target in enumerate(targets):
        items += [JumpTo(target, "brcc"), *filler(20)]
        items += [Mark(targets[number - 1]), JumpTo(target)] if number else filler(1)
        items += filler(21 if number < count - 1 else 43)
    code = bare.assemble([*items, *arrival(targets[-1])])
    assert outcome(code) == (1, 0)
    assert len(code) // 2 >= sum(not isinstance(item, Mark) for item in items) + count


@pytest.mark.parametrize("name", ["adiw", "sbiw"])
def test_the_assembler_refuses_what_simavr_would_skip_wrongly(name):
    items = [Instruction("sbrc", (TESTED, 0)), Instruction(name, (24, 12))]
    with pytest.raises(AssertionError):
        Assembly(items).lines(bare.START, {})


def test_a_word_addition_under_a_bit_test_is_never_skipped():
    amounts = [sign * amount for sign in (1, -1) for amount in (1, 11, 12, 15, 28, 63)]
    loaded = Guarded.from_text(
        "".join(
            f"export @f{number}(x: i16, bits: u8) -> i16\nbits <- bits & #4\njumpif bits past\n"
            f"x <- x + #{amount}\npast:\nreturn x\nend\n"
            for number, amount in enumerate(amounts)
        )
    )
    lines = loaded.extension.assembly.lines(0, {})
    assert {"adiw", "sbiw"} <= {line.name for line in lines}
    assert find_skip_bug(b"".join(line.encode() for line in lines)) is None
    for number, amount in enumerate(amounts):
        assert [loaded.run(f"f{number}", 250, bits) for bits in (0, 4)] == [250 + amount, 250]


def test_patched_fixups_give_what_assembling_with_the_new_values_gives():
    here, there = Address("statics", 0x1F3), Address("other")
    assembly = Assembly(
        [
            Mark("own"),
            Instruction("lds", (5, here)),
            Instruction("sts", (here + 1, 5)),
            Instruction("ldi", (30, AddressByte(here, 0))),
            Instruction("sbci", (31, AddressByte(-here, 1))),
            Instruction("ldi", (24, AddressByte(Address("own"), 0))),
            CallTo("other"),
            JumpTo("other", "breq"),
            Instruction("jmp", (there,)),
            Data((7, *word(there), *reversed(word(here)))),
            Data((AddressByte(here, 0),)),
        ]
    )
    old, new = {"statics": 0x260, "other": 0x0FF}, {"statics": 0x3AD, "other": 0x7040}
    image, expected = (
        bytearray(b"".join(line.encode() for line in assembly.lines(0x200, symbols)))
        for symbols in (old, new)
    )
    for fixup in assembly.fixups():
        fixup.patch(image, new[fixup.address.symbol])
    assert image == expected
    assert image[-10:] == bytes.fromhex("0c94 4070 07 4070 05a0 a0")
    assert len(assembly.fixups()) == 11


@pytest.mark.parametrize(
    ("depth", "passes"),
    [(0, True), (0x1FD, True), (0x1FE, False), (0x4FE, False), (MOST_DEPTH, False)],
)
def test_a_checked_entry_compares_the_stack_with_the_fence(depth, passes):
    """The stack pointer is 0x4FD, and the fence 0x300."""
    fence = [Instruction("out", (GPIOR1, 2)), Instruction("out", (GPIOR2, 3)), JumpTo("checked")]
    items = [*fence, *checked_entry("checked", "f", Origin()), *arrival("f")]
    symbols = {stack_depth_symbol("f"): depth, trap_symbol(Trap.STACK): Entry.TRAP.address // 2}
    code = b"".join(line.encode() for line in Assembly(items).lines(bare.START, symbols))
    assert outcome(code, registers={3: 3}) == (passes, 0)
