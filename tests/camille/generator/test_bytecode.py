"""Bytecode as a user chooses it and sees it."""

import zlib

import pytest

import camille
from tests.camille.commands import EXAMPLES, cli, write

CHECKED = "31323334353637383929B1"


def test_run_gives_the_same_in_fewer_bytes_and_more_cycles():
    words = "run", EXAMPLES / "crc32.c", "crc32", b"123456789".hex(), "--json"
    native, bytecode = cli(*words).json, cli(*words, "--bytecode").json
    assert native["result"] == bytecode["result"] == zlib.crc32(b"123456789")
    assert bytecode["code_bytes"] < native["code_bytes"]
    assert bytecode["cycles"] > native["cycles"]


def test_a_trap_names_its_line(folder):
    write("a.c", "char t[4];\nchar f(int i) {\n    return t[i]++;\n}\n")
    run = cli("run", "a.c", "f", 4, "--bytecode", "--json", status=3)
    assert run.json["trap"] == "out of bounds at a.c:3"


@pytest.fixture(scope="module")
def example():
    return camille.build(EXAMPLES / "bytecode.c")


def test_the_example(card, example):
    card.load(example)
    assert {f.name: f.is_bytecode for f in example.functions} == {"crc16": False, "check": True}
    messages = (CHECKED, "31", CHECKED[:-1] + "0")
    assert [card.call("bytecode.check", bytes.fromhex(m)).result for m in messages] == [0, 1, 2]


def test_a_profile_charges_the_interpreter_to_the_bytecode(card, example):
    card.load(example)
    message = bytes.fromhex(CHECKED)
    call, report = camille.profile_call(card, "bytecode.check", message, programs=[example])
    cycles = {cost.function: cost.cycles for cost in report.functions}
    assert sum(cycles.values()) == call.cycles
    assert cycles["<kernel>"] < 10 < 300 < cycles["check"]
    (calling,) = (item for item in report.code["bytecode"] if item.text.startswith("call crc16"))
    assert calling.function == "check" and calling.source.line == 29 and calling.cycles > 0


def test_profile_lists_bytecode():
    listing = cli("profile", EXAMPLES / "crc32.c", "crc32", "31", "--bytecode", "--avr").out
    assert "call kernel interpret" in listing and f"eor #{0xEDB88320}" in listing


def test_every_command_means_the_same_by_bytecode(folder):
    source, call = EXAMPLES / "crc32.c", ("crc32.crc32", "31", "--json")
    cli("build", source, "-o", "crc32.fac", "--bytecode")
    cli("new", "card")
    cli("load", "card", source, "--bytecode")
    sizes = {
        cli("run", source, *call, "--bytecode").json["code_bytes"],
        cli("run", "crc32.fac", *call).json["code_bytes"],
        cli("profile", "card", *call, "--program", source, "--bytecode").json["code_bytes"],
        cli("inspect", source, "--bytecode", "--json").json["code_bytes"],
    }
    assert len(sizes) == 1


def test_a_module_that_is_already_built_is_bound_as_bytecode(folder):
    cli("build", EXAMPLES / "crc32.c", "-o", "crc32.fac")
    functions = cli("inspect", "crc32.fac", "--bytecode", "--json").json["functions"]
    assert [function["is_bytecode"] for function in functions.values()] == [True, True]
