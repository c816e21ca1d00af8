import pytest

import camille
from camille.program.quoting import SourceTexts
from facade.core.errors import Source
from tests.camille.commands import cli, write

SOURCE = """#include <camille.h>
static CAMILLE_PERSISTENT uint8_t kept[300];
static uint8_t table[10];
uint8_t proved(uint8_t i) { table[i & 7] = i; return table[0]; }
uint8_t checked(uint8_t i) { return table[i]; } /* [bold] \x1b[2J */
uint16_t divide(uint16_t a, uint16_t b) { return a / b; }
uint16_t fib(uint8_t n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
void draw(uint8_t *bytes) { camille_random(kept, sizeof kept); bytes[0] = kept[7]; }
uint8_t deep(uint8_t i) { uint8_t room[200]; camille_random(room, 200); return room[i & 127]; }
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write(tmp_path_factory.mktemp("inspection") / "sample.c", SOURCE)


@pytest.fixture(scope="module")
def report(source):
    return cli("inspect", source, "--json").json


def test_bounds(report):
    functions = report["functions"]
    assert functions["proved"]["signature"] == "(i: u8) -> u8"
    assert functions["proved"]["worst_cycles"] > 0
    assert functions["fib"]["stack_bytes"] is None
    assert 2 <= functions["proved"]["stack_bytes"] < 10
    assert 202 <= functions["deep"]["stack_bytes"] < 240


def test_checks_that_are_left(report):
    checks = {
        name: [(check["kinds"], check["source"]["line"]) for check in function["checks"]]
        for name, function in report["functions"].items()
    }
    assert checks["proved"] == []
    assert checks["checked"] == [(["bounds"], 5)]
    assert checks["divide"] == [(["divisor"], 6)]
    assert checks["fib"] == [(["stack"], 7)]


def test_bindings(report):
    functions = report["functions"]
    assert functions["proved"]["bindings"] == []
    assert functions["fib"]["bindings"] == [{"kind": "static", "callee": "fib"}]
    assert {"kind": "kernel", "callee": "random"} in functions["draw"]["bindings"]
    assert [binding["kind"] for binding in functions["divide"]["bindings"]] == ["helper"]


def test_sizes_and_addresses_are_those_on_a_card(source, report, card):
    installed = card.load(source)
    assert report["stored_bytes"] == installed.stored_bytes
    assert report["code_bytes"] == card.call("sample.proved", 1).code_bytes
    assert (report["static_bytes"], report["persistent_bytes"]) == (10, 300)
    starts = {item.function: item.address for item in reversed(camille.inspect(source).code)}
    for export in installed.record.exports:
        assert starts[export.name] == installed.addresses.start + export.offset


def test_listings_show_the_source_as_plain_text(source):
    output = cli("inspect", source, "--facade", "--avr").out
    assert "export @checked(i: u8) -> u8" in output
    assert (
        "sample.c:5  uint8_t checked(uint8_t i) { return table[i]; } /* [bold] \\x1b[2J" in output
    )
    assert "call kernel random" in output
    assert "\x1b" not in output


def test_listings_are_in_json_on_request_alone(source, report):
    assert "code" not in report
    assert "facade" not in report["functions"]["proved"]
    full = cli("inspect", source, "--facade", "--avr", "--json").json
    sizes = [item["size"] for item in full["code"] if item["function"] == "proved"]
    assert sum(sizes) == report["functions"]["proved"]["code_bytes"]
    assert full["functions"]["proved"]["facade"][-1]["text"].startswith("return")


def test_program_without_functions(folder):
    assert cli("inspect", write("empty.c", "int x;\n"), "--json").json["functions"] == {}


def test_source_is_quoted_only_where_it_is_certain(folder):
    write("a/main.c", b"\xef\xbb\xbffirst\r\n\tsecond\r\n")
    for name in ("a/twin.h", "b/twin.h", "b/single.h", "outside.h"):
        write(name, name)
    texts = SourceTexts(["a/main.c"], include=["b"])
    assert [texts.text(Source("main.c", line)) for line in range(4)] == ["", "first", "second", ""]
    assert texts.text(Source("single.h", 1)) == "b/single.h"
    assert texts.text(Source("twin.h", 1)) == ""
    assert texts.text(Source("../outside.h", 1)) == ""
