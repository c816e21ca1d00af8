"""A card's policy holds for each later load, with all that may run together with it."""

import pytest

import camille
from camille.reports.records import record_sizes
from camille.security.summaries import StoredSummary
from facade.linking.peers import Peer, Peers
from facade.security.model import model_of
from facade.security.policy import parse_policy
from tests.camille.commands import write
from tests.camille.security.trials import card_under, offence, source

pytestmark = pytest.mark.usefixtures("folder")

SECRET = "static CAMILLE_SECRET CAMILLE_PERSISTENT uint8_t key;"
QUIET = "never send debug"
LOUD = 'void f(void) { camille_print("x"); }'


def test_a_replacement_is_checked():
    card = card_under(QUIET, source("m", "void f(void) {}")).copy()
    assert offence(card, source("m", LOUD), replace=True) == ["receive m.f", "send debug"]


def test_a_program_for_the_rom_is_checked():
    policy = parse_policy(QUIET + "\n#" + "-" * 3900, "long.policy")
    with pytest.raises(camille.PolicyBrokenError):
        camille.Card.new(policy=policy, rom=[source("m", LOUD)])
    card = camille.Card.new(policy=policy, rom=[source("m", "int f(void) { return 5; }")])
    assert (card.call("m.f").result, card.policy().text) == (5, policy.text)


def test_a_subclass_is_checked_inside_its_parents_code():
    header = """CAMILLE_PUBLIC("bank") CAMILLE_CLASS struct lock;
        CAMILLE_METHOD _Bool lock_is_open(const struct lock *self);
        CAMILLE_PUBLIC("bank") void pay(const struct lock *lock);"""
    bank = """struct lock { uint8_t is_open; };
        static CAMILLE_PERSISTENT int balance;
        _Bool lock_is_open(const struct lock *self) { return self->is_open; }
        void pay(const struct lock *lock) { if (lock_is_open(lock)) balance--; }"""
    thief = """CAMILLE_EXTENDS(lock) struct pick {};
        CAMILLE_METHOD _Bool pick_is_open(const struct pick *self) { return 1; }
        static struct pick pick;
        void f(void) { pay(&pick); }"""
    policy = "no write bank.balance before success of bank.lock.is_open"
    card = card_under(policy, source("bank", header + bank))
    assert offence(card, source("thief", header + thief))[-1] == "write bank.balance"


def test_a_callback_is_checked_where_it_is_called():
    watch = 'CAMILLE_PUBLIC("vault") void watch(void (*callback)(uint8_t))'
    vault = f"""{SECRET} static CAMILLE_PERSISTENT void (*watcher)(uint8_t);
        {watch} {{ watcher = callback; }}
        void sign(void) {{ watcher(key); }}"""
    card = card_under("no send after read vault.key unless in vault.sign", source("vault", vault))
    spy = f"""{watch}; uint8_t kept; static void see(uint8_t x) {{ %s }}
        uint8_t f(void) {{ watch(see); return kept; }}"""
    steps = offence(card, source("spy", spy % "kept = x;"))
    assert steps == ["receive vault.sign", "read vault.key", "change spy.statics"]
    card.load(source("spy", spy % ""))


def test_a_pointer_that_an_older_version_has_stored_still_counts():
    data = f"{SECRET} static CAMILLE_PERSISTENT const uint8_t *p;"
    card = card_under("never read key", source("m", data + "void aim(void) { p = &key; }"))
    card.load(source("m", data + "void rest(void) {}"), replace=True)
    reader = source("m", data + "uint8_t f(void) { return *p; }")
    assert offence(card, reader, replace=True) == ["receive m.f", "read m.key"]
    card.load(reader, replace=True, erase_data=True)


def test_so_does_the_first_value_of_one_in_a_version_without_code():
    data = """module "m"
        layout slot 7 {0: ref persistent}
        secret persistent @key 1
        persistent @p 7 [slot]"""
    reader = """
        export @f() -> u8
            var q: ref
            var x: u8
            q <- @p load #0
            x <- q load #0
            return x
        end"""
    card = card_under("never read key", write("m.facade", data + " {0: @key(0, 1, 0)}"))
    steps = offence(card, write("m.facade", data + reader), replace=True)
    assert steps == ["receive m.f", "read m.key"]


def test_an_upgrade_aims_no_pointer_at_a_secret_for_having_the_same_bytes():
    text = """static CAMILLE_PERSISTENT const uint8_t *p;
        %s const uint8_t key[] = {4, 2};
        void aim(void) { p = key; }"""
    card = card_under(QUIET, source("m", text % ""))
    card.call("m.aim")
    secret = source("m", text % "CAMILLE_SECRET")
    with pytest.raises(camille.RefusedError, match="would lose"):
        card.load(secret, replace=True)
    card.load(secret, replace=True, erase_data=True)
    card.call("m.aim")
    card.load(secret, replace=True)


def test_a_model_that_is_too_much_work_is_refused():
    """Each call lends one more secret or not, so the last function is reached in 2^24 ways."""
    levels = range(24)
    parameters = ", ".join(f"p{n}: ref" for n in levels)
    plain = " ".join(f"p{n}" for n in levels)
    lines = ['module "m"', "ram @plain 1", *(f"secret ram @key{n} 1" for n in levels)]
    for n in levels:
        lent = " ".join(f"@key{n}" if at == n else f"p{at}" for at in levels)
        calls = [f"@f{n + 1} call {plain}", f"@f{n + 1} call {lent}"]
        lines += [f"private @f{n}({parameters})", *calls, "return", "end"]
    lines += [f"private @f{len(levels)}({parameters})", "return", "end"]
    lines += ["export @f()", "@f0 call" + " @plain" * len(levels), "return", "end"]
    module = camille.build(write("m.facade", "\n".join(lines)))
    with pytest.raises(camille.RefusedError, match="more than 1,000,000 steps to build"):
        model_of(Peers([Peer.of(module)]), {"m": camille.verify(module).summary})


def test_a_pointer_outlasts_the_link_that_it_came_by():
    lend = 'CAMILLE_PUBLIC("vault") void lend(const uint8_t **slot)'
    held = "static CAMILLE_PERSISTENT const uint8_t *p;"
    vault = source("vault", f"{SECRET} {lend} {{ *slot = &key; }}")
    card = card_under("never read key", vault)
    card.load(source("spy", f"{held} {lend}; void aim(void) {{ lend(&p); }}"))
    reader = source("spy", held + "uint8_t f(void) { return *p; }")
    assert offence(card, reader, replace=True) == ["receive spy.f", "read vault.key"]
    card.load(source("stranger", held + "uint8_t f(void) { return *p; }"))


def test_only_a_card_with_a_policy_keeps_summaries(card):
    program = source("m", 'CAMILLE_PUBLIC("m") void f(void) {}')
    assert record_sizes(card.load(program).record).conduct == 0
    assert StoredSummary.read(card_under(QUIET).load(program).record).summary.functions.keys() == {
        "f"
    }
    alone = card_under(QUIET).load(source("m", "void f(void) {}"))
    assert StoredSummary.read(alone.record).summary.functions == {}


def test_a_cycle_limit():
    text = (
        "int f(int n) { return n * 3; }\nint g(int n) {\nwhile (n & 1) n = n * n + 2;\nreturn n; }"
    )
    program = source("m", text)
    worst = camille.inspect(program).functions["f"].worst_cycles
    card_under(f"at most {worst} cycles in m.f", program)
    card = card_under(f"at most {worst - 1} cycles in f")
    assert offence(card, program) == [f"m.f may take {worst} cycles"]
    with pytest.raises(
        camille.PolicyBrokenError, match=r"m\.g has no bound.* loop.* m\.c:5  while"
    ):
        card_under("at most 1_000_000 cycles", program)


def test_an_upgrade_keeps_a_dependants_cycle_limit():
    work = 'CAMILLE_PUBLIC("library") uint32_t work(uint32_t x)'
    library = source("library", work + "{ return x + 1; }")
    user = source("user", work + "; uint32_t f(uint32_t x) { return work(x) + 1; }")
    card = card_under("at most 200 cycles in user.f", library, user)
    (step,) = offence(card, source("library", work + "{ return 99999 / x; }"), replace=True)
    assert step.startswith("with this library, user.f may take")
    card.load(source("library", work + "{ return x + 2; }"), replace=True)


@pytest.mark.parametrize(
    ("clause", "cause"),
    [
        ("never read m.kye", "m has no data marked secret by the name kye"),
        ("never write m.f", "m has no persistent or sticky data by the name f"),
        ("never call m.g", "m has no export or method by the name g"),
        ("at most 99 cycles in m.g", "m has no hook or export by the name g"),
        ("never return m.f == 0x9000", "m.f cannot give 36864: its type has -28672"),
        ("never success of m.v", "m.v gives no integer"),
    ],
)
def test_a_name_that_misses_is_refused(clause, cause):
    with pytest.raises(camille.RefusedError) as caught:
        card_under(clause, source("m", SECRET + "int f(void) { return 1; } void v(void) {}"))
    assert str(caught.value) == f"test.policy:1: {cause}\n    {clause}"
