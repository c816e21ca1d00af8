"""The key holder's protocol, spoken without the host's own checks, so that the card must refuse."""

import random

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from camille import Card, CardRefusedError
from camille.binding.linker import Linker, Placement
from camille.card import loader
from camille.card.channel import Channel
from camille.card.directory import Directory
from emulator import Chip, ChipImage
from firmware import abi, rom
from firmware.abi import Outcome, Request
from tests.emulator.programs import assemble
from tests.firmware.cards import KEY, TappedLine, app, card_with, filler, stored

DENIED = 0x6982


class Speaker:
    """The protocol as docs/card.md gives it."""

    def __init__(self, card, key=KEY):
        self.card, self.number = card, 1
        challenge = b"the host"
        answer = card.transmit(b"\xec\xca\x00\x00\x08" + challenge)
        cipher = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
        self.cipher = AESCCM(cipher.update(challenge + answer.data), 8)

    def seal(self, message):
        sealed = self.cipher.encrypt(self.number.to_bytes(13, "little"), message, None)
        self.number += 2
        return bytes([0xEC, 0xCA, 1, 0, len(sealed)]) + sealed

    def ask(self, request, body=b""):
        answer = self.card.transmit(self.seal(bytes([request]) + body))
        return self.cipher.decrypt((self.number - 1).to_bytes(13, "little"), answer.data, None)

    def outcome(self, request, body=b""):
        return self.ask(request, body)[0]


def test_the_cards_aes_gives_the_example_of_fips_197():
    key = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
    block = bytes.fromhex("3243f6a8885a308d313198a2e0370734")
    driver = f"""
        stack 0x4FF | clr r1 | point 26, 0x200 | point 30, 2f
        1: lpm r0, Z+ | st X+, r0 | cpi r26, 32 | brne 1b
        point 24, 0x200 | point 22, 0x210 | call {rom.kernel().symbols["aes_encrypt"]} | break
        2: .byte {", ".join(map(str, block + key))}
    """
    flash = rom.kernel().flash[: abi.BOOT_START] + assemble(driver)[abi.BOOT_START :]
    chip = Chip(ChipImage(flash, fuses=rom.FUSES))
    chip.power_on()
    assert chip.run(100_000)
    assert chip.peek(0x200, 16).hex() == "3925841d02dc09fbdc118597196a0b32"


def test_messages_of_every_length_are_ccm_in_both_directions():
    card = card_with("probe")
    speaker, flash = Speaker(card), card.chip.image().flash
    for size in [*range(50), 127, 128, 239, 240, 245, 246]:
        assert speaker.ask(0x7F, flash[256 : 256 + size]) == bytes([Outcome.MALFORMED])
        answer = speaker.ask(Request.READ, abi.READ.pack(abi.Tag.CONSTANT, 256, size))
        assert answer == b"\0" + flash[256 : 256 + size]


def test_a_wrong_key_is_refused():
    card = Card(card_with("probe").chip.image(), bytes(16))
    before = stored(card)
    for action in (lambda: card.load(app("store")), lambda: card.delete("probe"), card.directory):
        with pytest.raises(CardRefusedError, match="refuses the key"):
            action()
    assert stored(card) == before


def test_a_message_without_a_session_is_refused():
    card = card_with()
    speaker = Speaker(card)
    card.reset()
    speaker.cipher = AESCCM(bytes(16), 8)  # the session key that a reset leaves
    for speaker.number in (0, 1):
        assert card.transmit(speaker.seal(bytes([Request.STATUS]))).sw == DENIED


def test_a_change_to_any_byte_ends_the_session():
    card = card_with()
    for at in range(5, 5 + 20 + 8):
        speaker = Speaker(card)
        message = speaker.seal(bytes(20))
        changed = message[:at] + bytes([message[at] ^ 0x80]) + message[at + 1 :]
        assert card.transmit(changed).sw == DENIED
        assert card.transmit(message).sw == DENIED


def test_the_cards_own_answer_is_no_request():
    card = card_with()
    answer = card.transmit(Speaker(card).seal(bytes([Request.STATUS]))).data
    assert card.transmit(bytes([0xEC, 0xCA, 1, 0, len(answer)]) + answer).sw == DENIED


def load_messages(card, extension, first_page=20, first_logical=40, slot=5):
    linker, directory = Linker(extension), card.directory()
    pages = linker.link(Placement(first_page, first_logical, 1000, directory.statics)).pages
    begin = abi.BEGIN.pack(directory.generation, first_page, len(pages) // 256)
    return [
        bytes([Request.BEGIN_LOAD]) + begin,
        *(bytes([Request.WRITE]) + pages[at : at + 200] for at in range(0, len(pages), 200)),
        bytes([Request.COMMIT_LOAD]) + abi.COMMIT.pack(slot, linker.code_pages),
    ]


def names(card):
    return [installed.name for installed in card.directory().extensions]


@pytest.mark.parametrize(
    ("order", "refused_from"),
    [([0, 1, 2, 3, 4], 5), ([0, 2, 1, 3, 4], 1), ([0, 1, 3, 4], 2), ([0, 1, 1, 2, 3, 4], 2)],
)
def test_a_load_is_taken_only_whole_and_in_order(order, refused_from):
    card = card_with()
    messages = load_messages(card, filler("new"))
    speaker = Speaker(card)
    sealed = [speaker.seal(message) for message in messages]
    words = [card.transmit(sealed[index]).sw for index in order]
    assert words == [0x9000] * refused_from + [DENIED] * (len(order) - refused_from)
    assert names(card) == (["new"] if refused_from == 5 else [])


@pytest.mark.parametrize("reset", [False, True])
def test_a_recorded_load_is_refused(reset):
    card, recorded = card_with(), []

    def record(command):
        recorded.append(command)
        response = card.transmit(command)
        return response.data + response.sw.to_bytes(2)

    channel = Channel(record, KEY)
    loader.load(channel, Directory.read(channel), filler("new"))
    card.delete("new")
    if reset:
        card.reset()
    before = stored(card)
    assert {card.transmit(command).sw for command in recorded[1:] + recorded[:1]} == {
        DENIED,
        0x9000,
    }
    assert {card.transmit(command).sw for command in recorded[1:]} == {DENIED}
    assert stored(card) == before


def test_a_stale_directory_is_refused():
    card = card_with("probe")
    messages, generation = load_messages(card, filler("new")), card.directory().generation
    card.load(filler("other"))
    speaker, before = Speaker(card), stored(card)
    assert speaker.outcome(messages[0][0], messages[0][1:]) == Outcome.STALE
    assert speaker.outcome(Request.DELETE, abi.DELETE.pack(generation, 0)) == Outcome.STALE
    assert stored(card) == before


@pytest.mark.parametrize(
    ("request_", "body", "outcome"),
    [
        (Request.BEGIN_LOAD, abi.BEGIN.pack(1, 1, 1), Outcome.NO_ROOM),  # over code
        (Request.BEGIN_LOAD, abi.BEGIN.pack(1, 0, 1), Outcome.NO_ROOM),
        (Request.BEGIN_LOAD, abi.BEGIN.pack(1, 127, 2), Outcome.NO_ROOM),  # into the ROM
        (Request.BEGIN_LOAD, abi.BEGIN.pack(1, 255, 2), Outcome.NO_ROOM),
        (Request.BEGIN_LOAD, abi.BEGIN.pack(1, 16, 110), Outcome.NO_ROOM),  # the spare pages
        (Request.BEGIN_LOAD, b"", Outcome.MALFORMED),
        (Request.WRITE, b"no load has begun", Outcome.MALFORMED),
        (Request.WRITE_STICKY, b"\x00\x04no load has begun", Outcome.MALFORMED),
        (Request.COMMIT_LOAD, abi.COMMIT.pack(1, 1), Outcome.MALFORMED),
        (Request.DELETE, abi.DELETE.pack(1, 1), Outcome.MALFORMED),
        (Request.DELETE, abi.DELETE.pack(1, 24), Outcome.MALFORMED),
        (Request.READ, abi.READ.pack(0, abi.IDENTITY_ADDRESS, 16), Outcome.MALFORMED),
        (Request.READ, abi.READ.pack(0, 0x7FFF, 2), Outcome.MALFORMED),
        (Request.READ, abi.READ.pack(0, 0x100, 247), Outcome.MALFORMED),
        (Request.READ, abi.READ.pack(2, 0x100, 32), Outcome.MALFORMED),  # the kernel's RAM
        (Request.READ, abi.READ.pack(2, 0x4FF, 2), Outcome.MALFORMED),
        (Request.CALL, abi.CALL.pack(0, 0x7000, 0, b""), Outcome.MALFORMED),
        (Request.CALL, abi.CALL.pack(1, 0x80, 0, b""), Outcome.MALFORMED),
        (Request.CALL, abi.CALL.pack(0, 0x80, 1, b""), Outcome.MALFORMED),
    ],
)
def test_a_senseless_request_changes_nothing(request_, body, outcome):
    card = card_with("store")
    before = stored(card)
    assert Speaker(card).outcome(request_, body) == outcome
    assert stored(card) == before


@pytest.mark.parametrize("address", [0, abi.STICKY_START - 1, abi.STICKY_START, 2047])
def test_a_load_writes_no_eeprom_but_the_unowned(address):
    card = card_with("store")
    speaker = Speaker(card)
    assert speaker.outcome(Request.BEGIN_LOAD, abi.BEGIN.pack(1, 100, 1)) == Outcome.DONE
    body = address.to_bytes(2, "little") + b"xx"
    assert speaker.outcome(Request.WRITE_STICKY, body) == Outcome.MALFORMED


@pytest.mark.parametrize("place", [{"slot": 0}, {"first_logical": 1}, {"first_logical": 0}])
def test_a_load_takes_no_slot_or_data_of_another(place):
    card = card_with("store")
    *messages, commit = load_messages(card, filler("new"), first_page=100, **place)
    speaker = Speaker(card)
    assert {speaker.outcome(message[0], message[1:]) for message in messages} == {Outcome.DONE}
    assert speaker.outcome(commit[0], commit[1:]) == Outcome.MALFORMED
    assert names(card) == ["store"]


def test_a_command_in_the_middle_of_a_load_ends_it():
    """The application's statics take the place of the page that was gathering."""
    card = card_with("probe", "fallback")
    begin, write, *_ = load_messages(card, filler("new"), first_page=100)
    speaker = Speaker(card)
    assert speaker.outcome(begin[0], begin[1:]) == Outcome.DONE
    assert card.transmit("00 00 00 00").sw == 0x6301
    assert speaker.outcome(write[0], write[1:]) == Outcome.MALFORMED


def test_no_secret_crosses_the_line_in_clear():
    card, secret = card_with("passing"), bytes(range(100, 164))
    line = TappedLine(card)
    card.load(filler("zzz", constants=64, persistent=64))
    assert card.call("passing.hold", secret).result.endswith(secret)
    assert card.call("passing.middle", secret).result == secret[1:-1]
    traffic = b"".join(line.sent + line.received)
    for clear in (secret[8:14], b"zzzzzz", KEY[:6]):
        assert clear not in traffic


def test_a_deletion_wipes_every_old_copy():
    card = card_with("probe")
    card.load(app("store"))
    for at in (0, 100, 300):
        card.call("store.copy_in", at, b"a secret")
    card.call("store.next_serial")
    card.delete("store")
    flash, eeprom = stored(card)
    assert b"a secret" not in flash
    assert set(eeprom) == {0xFF}
    in_use = [at for at in range(0, abi.ROM_START, 256) if set(flash[at : at + 256]) != {0xFF}]
    assert 256 * len(in_use) == 256 + card.directory().find("probe").stored_bytes


def test_rounds_of_loading_and_deleting_lose_no_space():
    card, choose, held = card_with(), random.Random(1), {}
    free = card.directory().free_bytes
    for _ in range(40):
        name = choose.choice("abcde")
        if held.pop(name, None):
            card.delete(name)
        else:
            held[name] = choose.choice([1, 700])
            card.load(filler(name, choose.choice([1, 500]), held[name]))
    for name, size in held.items():
        assert card.call(f"{name}.contents").result == name.encode() * size
        card.delete(name)
    card.reset()
    card.load(filler("all", persistent=free - 256, stickies=252))
    assert card.directory().free_bytes == 0


def test_a_load_moves_more_data_than_one_commit_can():
    card = card_with()
    card.load(filler("data", persistent=25 * 256))
    card.load(filler("code", constants=25 * 256))
    assert card.call("data.contents").result == b"d" * 25 * 256
