"""Cycles, interrupts and the stopwatch. Running in stretches must change none of them."""

import random

import pytest

from emulator import CLOCK_HZ, Chip, ChipImage
from firmware import rom
from firmware.rom.memories import Identity, manufacture
from tests.emulator.programs import finished, powered, register

START, STOP = "sbi IO(GPIOR0), 0 | ", " | cbi IO(GPIOR0), 0"


def ticking(period):
    """Timer 1 interrupts at that period, and the handler counts in r2."""
    return (
        "rjmp 1f | .org 4 * TIMER1_COMPA_vect_num | in r3, IO(SREG) | inc r2 | out IO(SREG), r3 | "
        "reti | 1: stack 0x4FF | clr r2 | ldi r17, _BV(IVCE) | ldi r18, _BV(IVSEL) | "
        "out IO(MCUCR), r17 | out IO(MCUCR), r18 | put TCCR1B, _BV(WGM12)|_BV(CS10) | "
        f"put OCR1AH, hi8({period - 1}) | put OCR1AL, lo8({period - 1}) | "
        "put TCNT1H, 0 | put TCNT1L, 0 | put TIFR1, _BV(OCF1A) | put TIMSK1, _BV(OCIE1A) | sei | "
    )


# From the AVR Instruction Set Manual, for a 16-bit program counter.
@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("nop | add r0, r1 | ldi r16, 1", 3),
        ("mul r0, r1 | adiw r24, 1", 4),
        ("lds r0, 0x100 | st Z, r0 | push r0 | pop r0 | lpm", 11),
        ("call 1f | rjmp 2f | 1: ret | 2: jmp 3f | 3:", 13),
        ("sez | breq 1f | 1: brne 2f | 2:", 4),
        ("cpse r0, r0 | lds r0, 0 | cpse r0, r0 | nop", 5),
    ],
)
def test_the_stopwatch_counts_what_lies_between_its_writes(code, cycles):
    assert finished(f"stack 0x4FF | point 30, 0x100 | {START}{code}{STOP}").stopwatch == cycles


def test_the_stopwatch_may_be_written_through_a_pointer():
    source = "point 30, GPIOR0 | ldi r16, 1 | clr r17 | st Z, r16 | nop | nop | st Z, r17 | nop"
    assert finished(source).stopwatch == 2


def test_the_stopwatch_leaves_interrupts_out_and_the_clock_does_not():
    quiet, busy = (finished(f"{ticking(n)}{START}delay 40000{STOP}") for n in (65_000, 1000))
    assert quiet.stopwatch == busy.stopwatch == 40_001
    entry, handler = 5, 7
    assert busy.cycles - quiet.cycles == register(busy, 2) * (entry + handler) == 40 * 12


def test_the_profile_gives_each_instruction_its_cycles():
    chip = powered(f"{START}delay 40{STOP}")
    chip.start_profile()
    assert chip.run(1000)
    assert chip.profile() == {0xE002: 1, 0xE004: 1, 0xE006: 20, 0xE008: 19}


def test_the_service_profile_gives_the_roms_cycles_to_its_caller():
    chip = powered(
        f"stack 0x4FF | {START}call 1f{STOP} | break | 2: nop | ret | "
        '.section .low, "ax" | 1: nop | call 2b | ret'
    )
    chip.start_profile()
    assert chip.run(1000)
    assert chip.service_profile() == {0: 4, 0x1002: 5}


def test_sleep_lasts_until_an_interrupt():
    chip = finished(ticking(50_000) + "put SMCR, _BV(SE) | sleep")
    assert 50_000 < chip.cycles < 50_100


def test_the_fuses_choose_where_reset_starts():
    flash = bytearray(b"\x98\x95" * 0x8000)  # break
    for fuse, start in [(0xD8, 0xE000), (0xDE, 0xFC00), (0xD9, 0)]:
        program = flash[:start] + bytes([0x47, 0xE0]) + flash[start + 2 :]  # ldi r20, 7
        chip = Chip(ChipImage(bytes(program), fuses=bytes([0xE2, fuse, 0xFF])))
        chip.power_on()
        assert chip.run(10)
        assert register(chip, 20) == 7


def state(chip):
    return chip.cycles, chip.stopwatch, chip.peak_stack, chip.peek(0, 32), chip.peek(0x100, 0x400)


def random_program(choose):
    def line(number):
        a, b = (f"r{choose.randrange(16, 26)}" for _ in "ab")
        label = f"l{choose.randrange(max(0, number - 8), min(200, number + 12))}"
        return choose.choice(
            [
                *(f"{name} {a}, {b}" for name in ("add", "sbc", "eor", "mul")),
                *(f"{name} {a}" for name in ("inc", "ror", "swap")),
                f"cpse {a}, {b} | adiw r24, {choose.randrange(64)}",
                f"sbrc {a}, 1 | lds {b}, 0x123",
                f"add {a}, r2 | brmi {label}",
                f"subi {a}, 77 | brvs {label}",
                f"std Y + {choose.randrange(64)}, {a}",
                f"ld {a}, Y | lpm {b}, Z",
                f"push {a} | rcall leaf | pop {b}",
                f"sts GPIOR0, {a}",
                f"cli | in {a}, IO(SREG) | sei",
            ]
        )

    lines = " | ".join(f"l{number}: {line(number)}" for number in range(200))
    return f"{ticking(333)}point 28, 0x200 | {lines} | rjmp l0 | leaf: inc r16 | ret"


@pytest.mark.parametrize("seed", range(8))
def test_stretches_do_what_single_steps_do(seed):
    choose = random.Random(seed)
    source = random_program(choose)
    fast, stepped = powered(source), powered(source)
    stepped.start_profile()  # which makes it go one instruction at a time
    for _ in range(200):
        cycles = choose.randrange(1, 2000)
        assert not fast.run(cycles)
        assert not stepped.run(cycles)
        assert state(fast) == state(stepped)


def test_the_kernel_runs_alike_in_stretches_and_in_single_steps():
    image = ChipImage(*manufacture(Identity.new(bytes(16), 8, 0)), rom.FUSES, rom.LOCK)
    fast, stepped = Chip(image), Chip(image)
    stepped.start_profile()
    open_session = bytes.fromhex("00 00 0D ECCA0000 08 0102030405060708 7973")
    answers = []
    for chip in (fast, stepped):
        chip.power_on()
        chip.receive(17, CLOCK_HZ)
        chip.send(open_session)
        answers.append(chip.receive(15, CLOCK_HZ))
    assert answers[0] == answers[1]
    assert answers[0][11:13] == b"\x90\x00"
    assert state(fast) == state(stepped)
    assert fast.image() == stepped.image() != image
