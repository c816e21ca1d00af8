"""64-bit integers where they cross a boundary: the command line, extensions and stored forms."""

import pytest

import camille
from facade import binary, text
from facade.core.types import Int
from facade.tools.prover import prove
from tests.camille.commands import cli, refusal, write
from tests.differential.guarded import Guarded

pytestmark = pytest.mark.usefixtures("folder")
each_kind = pytest.mark.parametrize("kind", [[], ["--bytecode"]], ids=["native", "bytecode"])
MOST = Int.U64.range.high


@each_kind
def test_arguments_in_registers_and_on_the_stack(kind):
    write("a.c", "long long f(long long a, long long b, long long c) { return a * b - c; }")
    run = cli("run", "--json", *kind, "a.c", "f", "--", -(2**32), 2**30, 2**62)
    assert run.json["result"] == -(2**63)


def test_an_argument_that_does_not_fit():
    write("a.c", "unsigned long long f(unsigned long long a) { return a; }")
    assert f"result: {MOST} (0x{MOST:X})" in cli("run", "a.c", "f", hex(MOST)).out
    assert f"an integer from 0 to {MOST}" in refusal("run", "a.c", "f", MOST + 1)


@each_kind
def test_between_extensions(kind):
    header = """#include <camille.h>
        CAMILLE_PUBLIC("bank") int64_t credit(uint8_t times, int64_t amount, int64_t fee);
        """
    bank = """static CAMILLE_PERSISTENT int64_t balance = 1ll << 40;
        int64_t credit(uint8_t times, int64_t amount, int64_t fee)
        { return balance += times * amount - fee; }"""
    write("bank.c", header + bank)
    write("a.c", header + "int64_t f(int64_t a) { credit(3, a, 1); return credit(1, -a, a); }")
    run = cli("run", "--json", *kind, "--with", "bank.c", "a.c", "f", 2**50)
    assert run.json["result"] == 2**40 + 2**50 - 1


def test_the_most_parameters():
    names = [f"x{number}" for number in range(32)]
    total = "".join(f"x0 <- x0 + {name}\n" for name in names[1:])
    source = f"""private @sum({", ".join(f"{name}: u64" for name in names)}) -> u64
        {total}return x0\nend
        export @f(x: u64) -> u64\nx <- @sum call {"x " * 32}\nreturn x\nend"""
    assert Guarded.from_text(source).check("f", 2**40) == 2**45
    with pytest.raises(camille.RefusedError, match="bytecode passes at most 226 bytes"):
        Guarded.from_text(source, bytecode=True)


def test_a_proof_at_the_ends_of_the_type_survives_both_forms():
    source = f"""module "test"
        ram @data 8
        export @f(a: u64, b: u64) -> u8
            var c, x: u8
            var p: ref
            c <- a < #{MOST - 5}
            jumpif c loop
            return #0
        loop:
            p <- @data + b
            x <- p load #0
            a <- a + #1
            b <- b + #3
            c <- a < #{MOST - 1}
            jumpif c loop
            return x
        end"""
    module = prove(text.parse(source, "test.facade"))
    assert f"a in 0..{MOST - 2}" in text.format_module(module)
    assert binary.decode(binary.encode(module)) == module
    assert text.parse(text.format_module(module), "test.facade") == module


def test_a_product_whose_upper_half_is_unused_costs_no_more_than_a_short_one():
    def cost(suffix):
        write("a.c", f"unsigned long f(unsigned long a) {{ return (a + 1) * 2654435761{suffix}; }}")
        return cli("run", "--json", "a.c", "f", 7).json

    assert cost("") == cost("u")
