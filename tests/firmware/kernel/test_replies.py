"""Replies and SELECT, as ISO/IEC 7816-4 has them."""

import pytest

from camille import Trap
from tests.camille.commands import EXAMPLES
from tests.firmware.cards import PROBE, TappedLine, card_with

DATA = bytes(range(1, 256))


@pytest.fixture
def probe():
    card = card_with("probe")
    card.select(PROBE)
    return card


def echo(card, length, le):
    return card.transmit(b"\x00\x10" + length.to_bytes(2) + b"\xff" + DATA + bytes(le))


def answer(card, command):
    response = card.transmit(command)
    return response.data, response.sw


@pytest.mark.parametrize("length", [2, 3, 100, 255, 256])
@pytest.mark.parametrize("le", [1, 2, 99, 254, 255])
def test_a_reply_comes_in_pieces_of_le(probe, length, le):
    response, whole = echo(probe, length, [le]), b""
    while response.sw != 0x9000:
        whole += response.data
        assert (len(response.data), response.sw) == (le, 0x6100 + length - len(whole))
        response = probe.transmit(bytes([0, 0xC0, 0, 0, le]))
    assert len(response.data) <= le
    assert whole + response.data == (DATA + b"\0")[:length]


@pytest.mark.parametrize("get_response", ["00C00000", "00C00000 00", "80C00000 09"])
def test_the_last_piece_has_the_applications_status(probe, get_response):
    assert answer(probe, "00 12 6282 01") == (b"\0", 0x6102)
    assert answer(probe, get_response) == (b"\0\1", 0x6282)


def test_a_command_with_no_le_gets_its_data(probe):
    assert echo(probe, 256, []).data == DATA + b"\0"


@pytest.mark.parametrize(
    "between",
    [
        lambda card: card.transmit("00C00000 00"),
        lambda card: card.transmit("00140000"),
        lambda card: card.transmit("00C00100 00"),
        lambda card: card.transmit("00C00000 01 AA"),
        lambda card: card.transmit("00"),
        lambda card: card.transmit("00100101"),  # traps, with a reply_length
        lambda card: card.call("probe.count"),
    ],
)
def test_get_response_goes_to_the_application_unless_a_remainder_waits(probe, between):
    assert echo(probe, 100, [1]).sw == 0x6163
    between(probe)
    assert answer(probe, "00C00000 00") == (b"", 0x6D00)


def test_a_garbled_get_response_does_not_spoil_the_remainder():
    card = card_with("probe")
    line = TappedLine(card)
    card.select(PROBE)
    echo(card, 10, [1])

    def lengthen_once(block):
        line.outward = bytes
        return block[:2] + b"\x20" + block[3:]

    line.outward = lengthen_once
    assert answer(card, "00C00000 00") == (DATA[1:10], 0x9000)


def test_an_application_cannot_raise_le(card, tmp_path):
    (tmp_path / "greedy.c").write_text("""
        #include <camille.h>
        CAMILLE_DEFAULT_APPLICATION;
        uint16_t camille_process(struct camille_apdu *apdu)
        {
            apdu->reply_length = apdu->le = 9;
            return CAMILLE_SW_DONE;
        }
    """)
    card.load(tmp_path / "greedy.c")
    assert answer(card, "00000000 02") == (bytes(2), 0x6107)


def test_the_purse_sends_no_more_than_le(card):
    card.select(card.load(EXAMPLES / "purse.c").aid)
    [show] = {ins for ins in range(0, 256, 2) if card.transmit(bytes([0x80, ins, 0, 0])).data}
    assert answer(card, bytes([0x80, show, 0, 0, 1])) == (b"\x64", 0x6102)


@pytest.mark.parametrize("sw", [0x6100, 0x6282, 0x63C2, 0x9000, 0x91AF, 0x9FFF])
def test_success_and_warnings_carry_data(probe, sw):
    assert answer(probe, b"\x00\x12" + sw.to_bytes(2)) == (bytes(3), sw)


@pytest.mark.parametrize("sw", [0x6400, 0x6581, 0x6982, 0x6C03, 0x6F00, 0x6FFF])
def test_an_error_carries_none(probe, sw):
    assert answer(probe, b"\x00\x12" + sw.to_bytes(2) + b"\x01") == (b"", sw)
    assert probe.last_trap() is None


@pytest.mark.parametrize("sw", [0x0000, 0x1234, 0x5FFF, 0x6000, 0x60FF, 0x7000, 0x8FFF, 0xA000])
def test_an_impossible_status_is_a_trap(probe, sw):
    assert answer(probe, b"\x00\x12" + sw.to_bytes(2)) == (b"", 0x6F00)
    assert probe.last_trap().kind is Trap.STATUS


def test_an_impossible_status_rolls_the_command_back(card, tmp_path):
    (tmp_path / "odd.c").write_text("""
        #include <camille.h>
        CAMILLE_DEFAULT_APPLICATION;
        static CAMILLE_PERSISTENT uint8_t count;
        uint16_t camille_process(struct camille_apdu *apdu) { return ++count; }
        uint8_t value(void) { return count; }
    """)
    card.load(tmp_path / "odd.c")
    assert card.transmit("00000000").sw == 0x6F00
    assert card.call("odd.value").result == 0


@pytest.fixture(scope="module")
def namesakes(tmp_path_factory):
    """Each gives its number as the low byte of every status."""
    card = card_with("probe")
    for number, aid in enumerate(["A00000000101", "A000000002", "A000000001", "A0000000010102"]):
        source = tmp_path_factory.mktemp("source") / f"app{number}.c"
        source.write_text(f"""
            #include <camille.h>
            CAMILLE_AID({", ".join(map(str, bytes.fromhex(aid)))});
            uint16_t camille_process(struct camille_apdu *apdu) {{ return 0x9000 + {number}; }}
        """)
        card.load(source)
    return card


def selected_by(card, name, p2=0):
    """The number of the application that it leads to, or else the status."""
    sw = card.transmit(bytes([0, 0xA4, 4, p2, len(name) // 2]) + bytes.fromhex(name)).sw
    return card.transmit("00000000").sw - 0x9000 if sw == 0x9000 else hex(sw)


@pytest.mark.parametrize(
    ("name", "order"),
    [("A000000001", [2, 0, 3]), ("A00000000101", [0, 3]), ("A0000000010102", [3])],
)
def test_select_steps_through_the_aids_that_start_so_with_the_whole_one_first(
    namesakes, name, order
):
    card = namesakes.copy()
    found = [selected_by(card, name), *(selected_by(card, name, p2=2) for _ in order)]
    assert found == [*order, "0x6a82"]
    assert card.transmit("00000000").sw == 0x9000 + order[-1]
    assert selected_by(card, name, p2=0x0C) == order[0]


def test_the_next_occurrence_after_none_is_the_first(namesakes):
    card = namesakes.copy()
    assert selected_by(card, "A00000000101", p2=2) == 0
    assert selected_by(card, "A000000002", p2=2) == 1


@pytest.mark.parametrize("name", ["A0000000", "A000000003", "A00000000102", "A000000001010203"])
def test_a_prefix_of_no_aid_goes_to_the_current_application(namesakes, name):
    card = namesakes.copy()
    card.select(PROBE)
    assert selected_by(card, name) == "0x6d00"


def test_the_next_occurrence_gets_past_an_application_that_declines(tmp_path):
    card = card_with("probe")
    (tmp_path / "twin.c").write_text("#include <camille.h>\nCAMILLE_AID(0xF0, 1, 1, 1, 1, 2);")
    card.load(tmp_path / "twin.c")
    statuses = [card.transmit(f"00A404{p2} 05" + PROBE.hex()).sw for p2 in ("04", "02", "02")]
    assert statuses == [0x6985, 0x9000, 0x6A82]
