"""With nothing to observe, `tear` itself finds kernels and chips that are not atomic."""

import dataclasses

import pytest

import camille
from camille.card.t1 import Block
from camille.loader.change import Change
from emulator import Write
from firmware import abi
from firmware.rom.toolchain import Firmware, avr_gcc
from tests.camille.tearing.purses import SELECT, SPEND, safe, unsafe
from tests.firmware.cards import card_with, changed, filler

PATCH = slice(abi.ROM_START, abi.ROM_START + abi.PAGE_SIZE)  # spare, on these cards
PUT = """
put:    out     0x22, r25       ; EEARH
        out     0x21, r24
        out     0x20, r18
        sbi     0x1F, 2
        sbi     0x1F, 1
1:      sbic    0x1F, 1
        rjmp    1b
        ret
"""


def patched(card, jump, source, folder):
    """The `jmp` at an address leads to the source instead, which may go on at `original`."""
    image = card.chip.image()
    assert image.flash[jump : jump + 2] == b"\x0c\x94"
    original = 2 * int.from_bytes(image.flash[jump + 2 : jump + 4], "little")
    (folder / "patch.S").write_text(f".set original, {original}\n{source}\n{PUT}")
    section = f"-Wl,--section-start=.text={PATCH.start:#x}"
    avr_gcc(["-nostdlib", section, folder / "patch.S", "-o", folder / "patch.elf"])
    flash = bytearray(image.flash)
    assert set(flash[PATCH]) == {0xFF}
    flash[PATCH] = Firmware.read(folder / "patch.elf").flash[PATCH]
    flash[jump + 2 : jump + 4] = (PATCH.start // 2).to_bytes(2, "little")
    card.chip.restore(dataclasses.replace(image, flash=bytes(flash)))
    return card


def test_kernel_that_writes_a_sticky_variable_in_place(tmp_path):
    card = patched(unsafe(), abi.Entry.STICKY_SET.address, "adiw r24, 3", tmp_path)
    with pytest.raises(camille.TearError, match=r"2:1:during.*neither state.*sticky variable"):
        camille.tear(card, [SELECT, SPEND])


def test_kernel_that_forgets_a_sticky_write(tmp_path):
    card = patched(unsafe(), abi.Entry.STICKY_SET.address, "ret", tmp_path)
    with pytest.raises(camille.TearError, match=r"2:1:before.*the sticky variable"):
        camille.tear(card, [SELECT, SPEND])


def test_recovery_is_cut_too(tmp_path):
    """If SPEND has begun to fill the next slot of `spent`, this kernel writes the present tag
    again, with an erase. That does no harm unless the power goes once more."""
    cell = unsafe().directory().extensions[0].sticky_cells.start
    source = f"""
        ldi     r24, hi8({abi.SMALL_RAM.end - 1})
        out     0x3E, r24
        ldi     r25, hi8({cell})
        out     0x22, r25
        .irp    offset, 5, 2
        mov     r19, r18
        ldi     r24, lo8({cell} + \\offset)
        out     0x21, r24
        sbi     0x1F, 0
        in      r18, 0x20
        .endr
        tst     r19
        breq    2f
        rcall   put
2:      jmp     original
    """
    card = patched(unsafe(), abi.BOOT_START, source, tmp_path)
    for only in (None, "2:1:during/1:during"):
        with pytest.raises(camille.TearError, match="in the recovery during the write") as caught:
            camille.tear(card, [SELECT, SPEND], only=only)
        assert caught.value.cut == "2:1:during/1:during"


def test_answer_that_comes_before_the_commit():
    def spend_without_waiting(card):
        card.line.write(Block(0x40, bytes.fromhex(SPEND)).to_bytes())

    with pytest.raises(camille.TearError, match="answered, and is undone in data page 0 of purse"):
        camille.tear(safe(), [SELECT, spend_without_waiting])


@pytest.mark.parametrize(
    ("harmed", "message"),
    [
        (lambda code: code[:1], "from the old in the code of purse"),
        (lambda code: code[-abi.HEADER.size :], "is damaged past reading"),
        (lambda code: range(abi.ENTRY_TABLE), "does not come back"),
    ],
    ids=["code", "header", "everything"],
)
def test_chip_whose_torn_writes_harm_other_pages(monkeypatch, harmed, message):
    damage = harmed(safe().directory().extensions[0].addresses)

    def torn(write, image, noise):
        flash = image.flash[: damage.start] + b"\xff" * len(damage) + image.flash[damage.stop :]
        return dataclasses.replace(image, flash=flash)

    monkeypatch.setattr(Write, "torn", torn)
    with pytest.raises(camille.TearError, match=message):
        camille.tear(safe(), [SELECT, SPEND])


def test_real_recovery_survives_its_own_cuts():
    card = card_with()
    page = card.load(filler("a", constants=256)).pages[0]
    report = camille.tear(card, lambda card: changed(card, Change(patches={page: b"p" * 256})))
    assert report.recovery_cuts > 0
