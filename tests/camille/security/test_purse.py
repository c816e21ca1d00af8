"""The shipped policy, against the shipped purses and against other authors who try."""

import struct

import pytest

import camille
from tests.camille.commands import EXAMPLES
from tests.camille.security.trials import offence, source

pytestmark = pytest.mark.usefixtures("folder")

FOLDER = EXAMPLES / "policies"
ISSUER = f'#include "{FOLDER / "issuer.h"}"\n'
KEY = "static CAMILLE_SECRET CAMILLE_PERSISTENT uint8_t key[16];\n"
SET_KEY = "void set_key(const uint8_t *given) { memcpy(key, given, 16); %s }\n"


@pytest.fixture(scope="module")
def issued():
    with camille.Card.new(policy=FOLDER / "purse.policy") as card:
        card.load(FOLDER / "issuer.facade")
        yield card


@pytest.fixture
def card(issued):
    return issued.copy()


def test_the_honest_purse_works(card):
    """The first MAC is half of a well-known XTEA test vector."""
    card.load(FOLDER / "purse.c")
    key = struct.pack("<4I", 0x00010203, 0x04050607, 0x08090A0B, 0x0C0D0E0F)
    assert card.call("issuer.mac", key, 0x41424344, 0x45464748).result == 0x497DF3D0
    receipt = card.call("issuer.mac", key, 1, 30).result
    card.call("issuer.set_pin", b"1234")
    card.call("purse.set_key", key)
    card.call("purse.credit", 100)
    assert card.select("F05055525345").sw == 0x9000
    assert card.transmit("80 52 1E 00 04").sw == 0x6982
    assert card.transmit("00 20 00 00 04 30303030").sw == 0x63C2
    assert card.transmit("00 20 00 00 04 31323334").sw == 0x9000
    assert card.transmit("80 52 1E 00 04").data == receipt.to_bytes(4)
    assert card.transmit("80 50 00 00 02").data == (70).to_bytes(2)


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("leaking", ["read leaking.key", "send reply"]),
        ("parking", ["read parking.key", "write parking.journal", "send reply"]),
        ("skipping", ["return issuer.is_verified", "write skipping.balance"]),
    ],
)
def test_a_trojan_is_well_typed_and_refused(card, name, steps):
    module = camille.build(FOLDER / f"{name}.c")
    camille.verify(module)
    assert offence(card, module) == [f"receive {name}.camille_process", *steps]


LEAKS = {
    "in a static": "static uint8_t kept; void f(void) { kept = key[0]; }",
    "in sticky memory": "static CAMILLE_STICKY uint8_t kept; void f(void) { kept = key[0]; }",
    "by debug output": "void f(void) { camille_debug(key, 16); }",
    "by a trap": "void f(void) { if (key[0] & 1) camille_fail(); for (;;) {} }",
    "in the argument of a call": "void f(uint8_t *out) { memcpy(out, key, 16); }",
    "as a pointer that a call gives": "const uint8_t *f(void) { return key; }",
    "through a stored pointer": """static CAMILLE_PERSISTENT const uint8_t *p;
        void aim(void) { p = key; } uint8_t f(void) { return *p; }""",
    "through a pointer's first value": "const uint8_t *p = key; uint8_t f(void) { return *p; }",
    "through a function pointer": """static uint8_t first(const uint8_t *p) { return *p; }
        uint8_t (*g)(const uint8_t *) = first; uint8_t f(void) { return g(key); }""",
    "in an export of the exempt name": """uint32_t mac(const uint8_t *p) { return *p; }
        uint32_t f(void) { return mac(key); }""",
    "to another function of the issuer": ISSUER + "uint16_t f(void) { return verify_pin(key); }",
    "as the message of a MAC": ISSUER + "uint32_t f(uint8_t *k) { return mac(k, key[0], 0); }",
}


@pytest.mark.parametrize("text", LEAKS.values(), ids=LEAKS)
def test_the_key_does_not_leave(card, text):
    assert "read thief.key" in offence(card, source("thief", KEY + SET_KEY % "" + text))


def test_the_key_is_not_parked_in_another_extension(card):
    keep = 'CAMILLE_PUBLIC("locker") void keep(const uint8_t *p)'
    locker = f"static CAMILLE_PERSISTENT uint8_t kept; {keep} {{ kept = *p; }}"
    card.load(source("locker", locker))
    steps = offence(card, source("thief", f"{KEY} {keep}; void f(void) {{ keep(key); }}"))
    assert "read thief.key" in steps
    steps = offence(card, source("thief", f"{KEY} {keep};" + SET_KEY % "keep(given);"))
    assert steps[-1] == "write locker.kept"


@pytest.mark.parametrize(
    ("memory", "step"),
    [("", "change thief.statics"), ("CAMILLE_PERSISTENT", "write thief.copy")],
)
def test_set_key_keeps_no_copy(card, memory, step):
    text = f"{KEY} {memory} uint8_t copy; uint8_t leak(void) {{ return copy; }}"
    text += SET_KEY % "copy = given[0];"
    assert offence(card, source("thief", text))[-1] == step


def test_the_key_is_not_worn_down_for_a_search(card):
    text = KEY + SET_KEY % "" + "void f(uint8_t at) { key[at % 16] = 0; }"
    assert offence(card, source("thief", text)) == ["receive thief.f", "write thief.key"]


def test_the_pages_of_a_key_tell_nothing(card):
    text = """static CAMILLE_SECRET CAMILLE_PAGED uint8_t key[2048];
        void set_key(const uint8_t *given) { camille_take(key, 0, given[0] % 8); }"""
    assert offence(card, source("thief", text))[-1] == "write thief.pages"


def test_the_key_must_be_marked(card):
    unmarked = source("thief", KEY.replace("CAMILLE_SECRET", "") + SET_KEY % "")
    with pytest.raises(camille.RefusedError, match=r"thief\.key is not marked secret"):
        card.load(unmarked)


def test_another_issuer_is_refused(card):
    impostor = source("issuer", ISSUER + "_Bool is_verified(void) { return 1; }")
    with pytest.raises(camille.RefusedError, match="issuer is not the one that the policy trusts"):
        card.load(impostor, replace=True, erase_data=True)


@pytest.mark.parametrize(
    "text",
    [
        "_Bool is_verified(void) { return 1; } void f(void) { if (is_verified()) balance--; }",
        "void credit(int amount) { balance += amount; } void f(void) { credit(-1); }",
    ],
    ids=["its own is_verified", "by way of credit"],
)
def test_no_debit_without_the_issuers_word(card, text):
    steps = offence(card, source("thief", f"static CAMILLE_PERSISTENT int balance; {text}"))
    assert steps[0] == "receive thief.f"
