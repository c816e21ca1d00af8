"""Extensions whose code is put into the spare ROM when the card is made."""

import pytest

import camille
from camille import RefusedError, Trap
from firmware import abi
from tests.camille.card.modules import adder, counter, names, residents_of, result, statics_of
from tests.camille.commands import EXAMPLES, cli, refusal, write
from tests.firmware.cards import filler

BELL, GUEST, NEW_BELL = (EXAMPLES / "lifecycle" / f for f in ("bell.c", "guest.c", "v2/bell.c"))
SPARE_BYTES = abi.SPARE_ROM_LIMIT - abi.ROM_START


def rom_of(card):
    return card.chip.image().flash[abi.ROM_START :]


def test_code_in_rom_takes_no_persistent_memory_and_runs_alike(card):
    made = camille.Card.new(rom=["lfsr"])
    assert made.directory().free_bytes == card.directory().free_bytes - 256 * (
        made.directory().find("lfsr").taken_pages
    )
    assert made.directory().find("lfsr").addresses.start == abi.ROM_START
    card.load("lfsr")
    assert made.call("lfsr.step", 0x8000, 0x2D, 16) == card.call("lfsr.step", 0x8000, 0x2D, 16)


def test_a_trap_in_a_service_names_the_line_in_rom(folder):
    lines = ["#include <camille.h>", "CAMILLE_PERSISTENT uint8_t big[3072];", "void spill(void) {"]
    lines += ["for (unsigned i = 0; i < 3072; i += 256)", "big[i] = 1;", "}"]
    spill = camille.build(write("spill.c", "\n".join(lines)))
    card = camille.Card.new(rom=[filler("pad", constants=SPARE_BYTES - 2048), spill])
    trap = card.call("spill.spill").trap
    assert (trap.kind, trap.source.line) == (Trap.PAGES, 5)


def test_others_move_around_pinned_statics():
    card = camille.Card.new(rom=[counter("a")])
    before = rom_of(card)
    card.load(counter("b", first=20))
    card.load(adder("both", "b", "a"))
    assert statics_of(card)["a"] == 0 < statics_of(card)["b"]
    assert result(card, "both.both_next") == 1 + 21 + 11
    card.delete("both")
    assert rom_of(card) == before


def test_small_statics_in_rom_start_apart():
    card = camille.Card.new(rom=[counter("a"), counter("b", first=20)])
    card.load(adder("both", "a", "b"))
    assert result(card, "both.both_next") == 1 + 11 + 21


def test_large_statics_in_rom_part_only_for_another_in_rom():
    large = [counter("a", size=150), counter("b", size=150, first=20)]
    with pytest.raises(RefusedError, match="both a and b, whose statics overlap and are pinned"):
        camille.Card.new(rom=large).load(adder("both", "a", "b"))
    card = camille.Card.new(rom=[*large, adder("both", "a", "b")])
    assert result(card, "both.both_next") == 1 + 11 + 21


def test_a_header_in_rom_gets_no_new_resident():
    card = camille.Card.new(rom=[BELL])
    with pytest.raises(RefusedError, match="bell is in ROM, and so cannot get guest as a resident"):
        card.load(GUEST)
    card.call("bell.ring")
    card.load(BELL, replace=True)
    card.load(GUEST)
    card.call("guest.join")
    assert result(card, "bell.ring") == 1002


def test_a_resident_in_rom_is_replaced_within_the_fence_and_deleted(folder):
    card = camille.Card.new(rom=[BELL, GUEST])
    card.call("guest.join")
    assert result(card, "bell.ring") == 1001
    card.load(GUEST, replace=True)
    assert result(card, "bell.ring") == 1002
    larger = GUEST.read_text().replace("uint16_t answers", "uint32_t answers")
    larger = camille.build(write("guest.c", larger), include=[GUEST.parent])
    with pytest.raises(RefusedError, match="its header in ROM allows 2"):
        card.load(larger, replace=True)
    card.delete("guest")
    assert card.call("bell.ring").trap.kind is Trap.REVOKED
    card.load(counter("stranger"))
    assert residents_of(card, "bell") == {"bell"}


def test_what_code_in_rom_links_is_not_replaced_under_it():
    card = camille.Card.new(rom=[counter("a"), adder("user", "a")])
    with pytest.raises(RefusedError, match="user is in ROM, and cannot be patched for the new a"):
        card.load(counter("a"), replace=True)
    card.load(adder("user", "a"), replace=True)
    card.load(counter("a", first=30), replace=True)
    assert result(card, "user.user_next") == 1 + 31


def test_deleting_wipes_the_data():
    card = camille.Card.new(rom=[filler("qq", persistent=300, stickies=4)])
    card.delete("qq")
    image = card.chip.image()
    assert names(card) == []
    assert b"qqqq" not in image.flash[: abi.ROM_START]
    assert b"q" not in image.eeprom[abi.STICKY_START :]


def test_the_command_line(folder):
    cli("new", "card", "--rom", BELL, GUEST)
    cli("call", "card", "guest.join")
    assert cli("call", "card", "bell.ring", "--json").json["result"] == 1001
    assert "bytes in ROM" in cli("list", "card").out
    cli("load", "card", GUEST, "--replace")
    cli("load", "card", NEW_BELL, "--replace")
    assert [item["rom_bytes"] for item in cli("list", "card", "--json").json["extensions"]] == [
        0,
        0,
    ]


def test_a_refusal_makes_no_file(folder):
    camille.save(filler("large", constants=SPARE_BYTES).module, "large.fac")
    assert f"and {SPARE_BYTES} are free in a row" in refusal("new", "card", "--rom", "large.fac")
    cli("new", "card", "lfsr", status=2)
    assert [path.name for path in folder.iterdir()] == ["large.fac"]


def test_the_file_system_and_the_lfsr_fit_in_the_rom_together():
    extensions = camille.Card.new(rom=["fs", "lfsr"]).directory().extensions
    assert [item.is_in_rom for item in extensions] == [True, True]
