"""An index into a table within 256 bytes needs no carry, as long as the table stays there."""

import pytest

import camille
from camille.generator.extension import bind_module
from facade.core.errors import RefusedError
from firmware import abi
from tests.differential.guarded import Guarded

ROOM = -abi.STATICS % abi.PAGE_SIZE  # in the page where the statics start


def table_after(before, size=32, role="export"):
    data = bytes(range(1, size + 1)).hex()
    return Guarded.from_text(f"""
        ram @before {before} = "{"01" * before}"
        ram @table {size} = "{data}"
        {role} @f(i: u8) -> u8
            var p: ref
            var x: u8
            i below #{size}
            p <- @table + i
            x <- p load #0
            i <- @before load #0
            x <- x + i
            return x
        end""")


def has_carry(loaded):
    return "sbci" in loaded.mnemonics()


@pytest.mark.parametrize(("size", "carries"), [(32, False), (ROOM - 1, False), (ROOM, True)])
def test_only_a_table_that_straddles_two_pages_has_a_carry(size, carries):
    loaded = table_after(1, size)
    assert has_carry(loaded) == carries
    assert [loaded.check("f", i) for i in (0, size - 1)] == [2, size + 1]


def test_a_table_takes_the_room_that_a_longer_one_would_straddle():
    loaded = table_after(ROOM + 1)
    assert loaded.extension.storage.addresses["table"].offset == 0
    assert not has_carry(loaded) and loaded.check("f", 31) == 33


def test_statics_that_may_move_keep_the_carry():
    assert has_carry(table_after(1, role="public"))


def test_code_for_statics_that_lie_elsewhere_is_refused():
    extension = bind_module(table_after(1).extension.module, statics_at=abi.STATICS + 8)
    with pytest.raises(RefusedError, match="whose statics lie elsewhere"):
        camille.Card.new().load(extension)
