"""A card with all 4 KB of the chip's RAM."""

import functools

import pytest

import camille
from camille import Card, RefusedError, Trap
from camille.hardware.chips import provision
from tests.camille.commands import cli, refusal, write

LARGE = """
#include <stdint.h>
#include <string.h>
static uint8_t table[2000];
uint16_t sum(uint8_t value, uint16_t count)
{
    uint8_t copy[1000];
    uint16_t total = 0;
    memset(table, value, sizeof table);
    memcpy(copy, table + count, sizeof copy);
    for (uint16_t i = 0; i < count; i++) total += copy[i];
    return total;
}
"""
# The frames of `descend` are as small as one that holds a pointer can be.
DEEP = """
#include <camille.h>
struct link { struct link *next; };
/* Its slots keep their form, since it is public, so each store is checked. */
CAMILLE_PUBLIC("nested")
uint16_t descend(CAMILLE_KEEPS struct link *outer, uint16_t depth, uint8_t escapes)
{
    struct link own = {outer};
    if (depth > 0)
        return descend(&own, depth - 1, escapes) + (own.next == outer);
    if (escapes)
        outer->next = &own;
    return 0;
}
uint16_t go(uint16_t depth, uint8_t escapes)
{
    struct link first = {0};
    return descend(&first, depth, escapes);
}
"""


@functools.cache
def _empty():
    return Card.new(ram=4096)


@pytest.fixture
def large(folder):
    return _empty().copy()


def test_statics_and_frames_that_a_small_card_refuses(large, card):
    source = write("large.c", LARGE)
    large.load(source)
    assert large.call("large.sum", 3, 1000).result == 3000
    trap = large.call("large.sum", 3, 1001).trap
    assert (trap.kind, trap.source.line) == (Trap.BOUNDS, 10)
    assert camille.memory_map(large).ram.bytes == 4096
    message = r"need 2000 bytes .* has 512 for them; table takes 2000.* --ram 4096 has room"
    with pytest.raises(RefusedError, match=message):
        card.load(source)


def test_a_torn_or_exported_card_keeps_its_ram(large):
    large.load(write("large.c", LARGE))
    chip = provision(large)
    assert Card(chip.image, chip.key).call("large.sum", 1, 10).result == 10
    assert camille.tear(large, lambda card: card.call("large.sum", 1, 10)).cuts > 0


def test_an_extension_that_was_bound_for_another_size_is_refused(large, card):
    with pytest.raises(RefusedError, match="bound for 1024 bytes of RAM, and this card has 4096"):
        large.load(card.bind("lfsr"))


def test_no_other_size_is_made():
    with pytest.raises(RefusedError, match="1024 or 4096 bytes of RAM, not 2048"):
        Card.new(ram=2048)


@pytest.mark.parametrize("bytecode", [False, True])
def test_lifetimes_are_told_apart_at_every_depth_until_the_stack_ends(large, bytecode):
    large.load(write("nested.c", DEEP), bytecode=bytecode)
    depth = 0
    while (call := large.call("nested.go", depth, 0)).trap is None:
        assert call.result == depth
        assert large.call("nested.go", depth, 1).trap.kind in (Trap.LIFETIME, Trap.STACK)
        depth += 1 if depth < 8 else 7
    assert call.trap.kind is Trap.STACK
    assert large.chip.peak_stack > 3400


def test_the_commands_take_the_size_and_run_a_time_limit(folder):
    source = write("large.c", LARGE + "void spin(void) { for (;;); }")
    assert "large.c:9: the statics need 2000 bytes" in refusal("run", source, "sum", 1, 1)
    assert cli("run", source, "sum", 2, 3, "--ram", 4096, "--json").json["result"] == 6
    spin = cli("run", source, "spin", "--ram", 4096, "--time-limit", 0.25, "--json", status=3)
    assert spin.json["cycles"] == pytest.approx(2_000_000, rel=0.01)
    assert cli("inspect", source, "--ram", 4096, "--json").json["static_bytes"] == 2000
    cli("new", "card", "--ram", 4096)
    cli("load", "card", source)
    assert cli("list", "card", "--json").json["ram_bytes"] == 4096
    assert " of 4096 bytes" in cli("profile", "card", "large.sum", 1, 1).out
