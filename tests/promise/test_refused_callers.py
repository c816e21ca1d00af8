"""No way round a refusal: each attempt, beside a caller that is let in."""

import dataclasses

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import camille
from camille import RefusedError, Trap
from tests.camille.card.modules import module
from tests.promise.extensions import card_of, ending, extension

OWNER, ALICE, MALLORY = (
    camille.Author(Ed25519PrivateKey.from_private_bytes(bytes([n]) * 32)) for n in (1, 2, 3)
)
WITH_RIGHT = f'CAMILLE_WITH_RIGHT("open", "{OWNER.identity.hex()}")'

HEADER = """
    CAMILLE_PUBLIC("vault") uint8_t secret(void);
    CAMILLE_PUBLIC("vault") CAMILLE_CLASS struct box;
    CAMILLE_PUBLIC("vault") CAMILLE_EXTENDS(box) struct safe;
    CAMILLE_PUBLIC("vault") struct safe *the_safe(void);
    CAMILLE_METHOD uint8_t box_open(const struct box *self);
    CAMILLE_METHOD uint8_t safe_code(const struct safe *self);
    CAMILLE_METHOD uint8_t safe_hint(const struct safe *self);
"""
VAULT = """
    struct box {};
    struct safe { uint8_t code; };
    static struct safe safe = {.code = 42};
    static uint8_t is_unlocked;

    uint8_t secret(void) { return 42; }
    struct safe *the_safe(void) { return &safe; }
    uint8_t box_open(const struct box *self) { return 42; }
    uint8_t safe_code(const struct safe *self) { return self->code; }
    uint8_t safe_hint(const struct safe *self) { return 42; }
    void unlock(void) { is_unlocked = 1; }
    static uint8_t may_hint(void) { return is_unlocked; }
"""
CLASS_RULES = f"""
    CAMILLE_BIND(safe.open, CAMILLE_VIRTUAL, {WITH_RIGHT});
    CAMILLE_BIND(safe.code, CAMILLE_VIRTUAL, {WITH_RIGHT});
    CAMILLE_BIND(safe.hint, CAMILLE_VIRTUAL, {WITH_RIGHT});
    CAMILLE_BIND(safe.hint, CAMILLE_VIRTUAL, CAMILLE_GUARD(may_hint));
"""
CALL = "uint8_t f(void) { return secret(); }"
HEIR = "CAMILLE_EXTENDS(safe) struct heir {}; static struct heir mine;"


def vault(rule=f"CAMILLE_STATIC, {WITH_RIGHT}"):
    return extension("vault", HEADER, VAULT, CLASS_RULES, f"CAMILLE_BIND(secret, {rule});")


def caller(*source, name="caller"):
    return extension(name, HEADER, *source)


def granted(program):
    return camille.with_credentials(program, OWNER.grant("open", camille.identify(program).hash))


def assert_refused(card, program, cause):
    """And nothing of it is left on the card."""
    before = card.directory()
    with pytest.raises(RefusedError, match=cause):
        card.load(program)
    after = card.directory()
    assert (len(after.extensions), after.free_bytes) == (len(before.extensions), before.free_bytes)


ATTEMPTS = {
    "call": ([CALL], "bind vault.secret"),
    "address": (
        [
            "uint8_t (*volatile pointer)(void);",
            "uint8_t f(void) { pointer = secret; return pointer(); }",
        ],
        "bind vault.secret",
    ),
    "address of a method": (
        [
            "uint8_t (*volatile pointer)(const struct safe *) = safe_code;",
            "uint8_t f(void) { return pointer(the_safe()); }",
        ],
        "bind vault.safe.code",
    ),
    "subclass that allows itself": (
        [
            HEIR,
            "CAMILLE_BIND(heir, CAMILLE_VIRTUAL);",
            "uint8_t f(void) { return safe_code(&mine) + 42; }",
        ],
        "bind caller.heir.code",
    ),
    "override": (
        [
            HEIR,
            "CAMILLE_METHOD uint8_t heir_code(const struct heir *self) { return 42; }",
            "uint8_t f(void) { return safe_hint(&mine); }",
        ],
        "override",
    ),
    "override of what is guarded": (
        [
            HEIR,
            "CAMILLE_METHOD uint8_t heir_hint(const struct heir *self) { return 42; }",
            "uint8_t f(void) { return safe_hint(&mine); }",
        ],
        "override",
    ),
    "laxer parent": (
        [
            "static struct box *volatile wide;",
            "uint8_t f(void) { wide = the_safe(); return box_open(wide); }",
        ],
        "box",
    ),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_what_is_refused_works_once_it_is_granted(attempt):
    source, cause = ATTEMPTS[attempt]
    card, program = card_of(vault()), caller(*source)
    assert_refused(card, program, cause)
    card.load(granted(program))
    assert ending(card, "caller.f") == 42


def test_the_policy_is_asked_before_a_body_is_inlined():
    card = card_of(vault(f"CAMILLE_INLINE, {WITH_RIGHT}"))
    assert_refused(card, caller(CALL), "bind vault.secret")
    (site,) = camille.inspect(granted(caller(CALL)), card).functions["f"].sites
    assert site.kind == "inline"


def test_a_subclass_does_not_shed_its_parents_guard():
    rule = "CAMILLE_BIND(heir, CAMILLE_VIRTUAL);"
    card = card_of(vault(), caller(HEIR, rule, "uint8_t f(void) { return safe_hint(&mine); }"))
    assert ending(card, "caller.f") == Trap.DENIED


def test_what_anyone_may_call_directly_cannot_be_overridden():
    rule = "CAMILLE_BIND(box.open, CAMILLE_STATIC);"
    override = """
        CAMILLE_EXTENDS(box) struct crate {};
        CAMILLE_METHOD uint8_t crate_open(const struct crate *self) { return 0; }
    """
    card = card_of(extension("vault", HEADER, VAULT, rule))
    assert_refused(card, caller(override), "overrid")


USES = """
    use "vault"
        class box
        class safe: box
        method @box.open(self: instance[box]) -> u8
        public @the_safe() -> instance[safe]
        public @secret() -> u8
    end
    export @f()
        var it: instance[safe]
        var p: ref
        var pointer: code(-> u8)
        var n: u8
        it <- @the_safe call
"""


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("n <- it super.open", "super"),
        ("p <- it fields", "fields"),
        ("pointer <- @secret", "only be called by name"),
    ],
)
def test_even_a_granted_module_cannot_say_what_c_cannot(statement, cause):
    card = card_of(vault())
    card.load(granted(module("honest", USES, "n <- @secret call", "return", "end")))
    with pytest.raises(RefusedError, match=cause):
        card.load(granted(module("thief", USES, statement, "return", "end")))


def test_a_listed_name_lets_nobody_in():
    till = caller(CALL, name="till")
    card = card_of(vault(f'CAMILLE_STATIC, CAMILLE_FOR("{camille.identify(till).hash.hex()}")'))
    impostor = caller("uint8_t f(void) { return secret() + 1; }", name="till")
    assert_refused(card, impostor, "does not let till bind")
    card.load(till)
    with pytest.raises(RefusedError, match="does not let till bind"):
        card.load(impostor, replace=True)
    assert ending(card, "till.f") == 42


def test_a_caller_that_expects_an_identity_takes_no_other_of_that_name():
    expecting = caller(f'CAMILLE_EXPECT("vault", "{OWNER.identity.hex()}");', CALL)
    assert_refused(card_of(MALLORY.sign(vault("CAMILLE_STATIC"))), expecting, "vault")
    assert ending(card_of(OWNER.sign(vault("CAMILLE_STATIC")), expecting), "caller.f") == 42


def false_credentials():
    honest, thief = caller(CALL), caller("uint8_t f(void) { return secret() + 1; }")
    own, capability = camille.identify(thief).hash, granted(honest).credentials[0]
    certificate = OWNER.grant("open", ALICE.identity)
    (alices,), (mallorys,) = ALICE.sign(honest).credentials, MALLORY.sign(thief).credentials
    self_made = MALLORY.grant("open", own)
    return thief, {
        "stolen capability": [capability],
        "stolen capability, made out anew": [dataclasses.replace(capability, holder=own)],
        "stolen certificate": [mallorys, certificate],
        "stolen certificate and signature": [alices, certificate],
        "forged signature": [dataclasses.replace(mallorys, issuer=ALICE.identity), certificate],
        "forged issuer": [dataclasses.replace(self_made, issuer=OWNER.identity)],
        "forged right": [dataclasses.replace(OWNER.grant("look", own), right="open")],
        "another issuer": [self_made],
        "another right": [OWNER.grant("look", own)],
        "the issuer's mere signature": list(OWNER.sign(thief).credentials),
        "a right passed on": [certificate, ALICE.grant("open", own)],
    }


def test_no_stolen_or_forged_credential_lets_a_module_in():
    card, (thief, attempts) = card_of(vault()), false_credentials()
    for credentials in attempts.values():
        program = dataclasses.replace(thief, credentials=tuple(credentials))
        assert_refused(card, program, "forged|for another module|does not let")
    card.load(camille.with_credentials(ALICE.sign(thief), OWNER.grant("open", ALICE.identity)))
    assert ending(card, "caller.f") == 43


def test_lists_and_rights_cost_nothing_at_run_time():
    program = granted(caller(CALL))
    listed = f'CAMILLE_FOR("{camille.identify(program).hash.hex()}")'
    others = f'CAMILLE_REFUSED, CAMILLE_FOR("{MALLORY.identity.hex()}")'
    next_rule = "); CAMILLE_BIND(secret, CAMILLE_STATIC"
    rules = [
        "CAMILLE_STATIC",
        f"CAMILLE_STATIC, {listed}",
        f"CAMILLE_STATIC, {WITH_RIGHT}",
        others + next_rule,
        f"CAMILLE_STATIC, {WITH_RIGHT}{next_rule}, CAMILLE_GUARD(may_hint)",
    ]
    calls = [card_of(vault(rule), program).call("caller.f") for rule in rules]
    assert len({(call.result, call.cycles, call.code_bytes) for call in calls}) == 1
    assert calls[0].result == 42
