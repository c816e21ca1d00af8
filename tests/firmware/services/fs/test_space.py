"""Large files, full cards, and the pages that a command writes."""

import random

import pytest

from tests.firmware.services.fs import apdus
from tests.firmware.services.fs.apdus import (
    contents,
    create_binary,
    create_df,
    delete,
    fill,
    fill_card,
    new_card,
    run,
    select,
    status,
)

PAGE = 256


def largest_file(card):
    sizes = range(128 * PAGE, 0, -PAGE)
    size = next(size for size in sizes if status(card, create_binary(0x7777, size)) == 0x9000)
    run(card, delete())
    return size


def pages_written(card, command):
    before = sum(card.chip.image().page_erases)
    run(card, command)
    return sum(card.chip.image().page_erases) - before


def held(card):
    """All that the card's root names of fs's data."""
    pages, flash = card.directory().layout.data_pages, card.chip.image().flash
    return b"".join(flash[PAGE * page :][:PAGE] for page in pages)


def test_a_large_file_starts_as_zeros_and_is_erased_by_one_command():
    card, data = new_card(), random.Random(1).randbytes(8192)
    run(card, create_binary(1, len(data)))
    assert contents(card, len(data)) == bytes(len(data))
    fill(card, data)
    run(card, apdus.erase(100, 8000))
    assert contents(card, len(data)) == data[:100] + bytes(7900) + data[8000:]
    assert pages_written(card, apdus.erase()) <= 3
    assert contents(card, len(data)) == bytes(len(data))


@pytest.mark.parametrize("size", [8, 232, 233, 3000])
def test_a_new_file_shows_nothing_of_a_deleted_one(size):
    card = new_card()
    run(card, create_binary(1, 8), create_binary(2, size))
    fill(card, b"\xaa" * size)
    run(card, delete(), create_binary(3, size))
    assert contents(card, size) == bytes(size)


@pytest.mark.parametrize("size", [8, 100, 168, 3000])
def test_a_deleted_file_is_wiped_and_its_neighbours_are_not(size):
    card = new_card()
    run(card, create_binary(1, 8), apdus.update(0, b"previous"), create_binary(0xDEAD, size))
    fill(card, b"\0" * (size - 8) + b"a secret")
    run(card, create_binary(3, 8), apdus.update(0, b"the next"))
    assert b"a secret" in held(card)
    assert pages_written(card, delete(0xDEAD)) <= 3
    assert b"a secret" not in held(card)
    assert b"\xad\xde" not in held(card)
    assert run(card, select(1), apdus.read()) == b"previous"
    assert run(card, select(3), apdus.read()) == b"the next"


def test_the_next_deletion_wipes_what_a_wide_tree_leaves():
    card = new_card()
    run(card, create_df(0x5000), create_binary(1, 0))
    for id in range(2, 13):
        run(card, select(0x5000), create_binary(id, 40), apdus.update(32, b"a secret"))
        run(card, select(), create_binary(id, 136), apdus.update(0, b"to stay"))
    run(card, create_binary(0x77, 0), delete(0x5000))
    assert 0 < held(card).count(b"a secret") <= 11 - 7
    run(card, delete(0x77))
    assert (held(card).count(b"a secret"), held(card).count(b"to stay")) == (0, 11)


def test_an_upgrade_by_way_of_bytecode_keeps_files_and_pins():
    card = new_card(apdus.set_secret(1, b"1234"), create_binary(1, 512, rules="030011"))
    run(card, select(1), apdus.update(500, b"kept"))
    card.load("fs", replace=True, bytecode=True)
    card.load("fs", replace=True)
    run(card, select(1))
    assert status(card, apdus.read(500, 4)) == 0x6982
    assert run(card, apdus.verify(1, b"1234"), apdus.read(500, 4)) == b"kept"


def test_one_command_deletes_a_tree_that_fills_the_card():
    card = new_card()
    free, largest = card.directory().free_bytes, largest_file(card)
    run(card, create_df(0x5000), create_df(0x5001))
    assert len(fill_card(card, 100)) > 100
    run(card, select(), delete(0x5000))
    assert largest_file(card) == largest
    assert card.directory().free_bytes == free - PAGE  # the MF's


def test_a_file_fills_scattered_pages():
    card = new_card()
    ids = fill_card(card, 2 * PAGE)
    for id in ids[1::2]:
        run(card, select(id), apdus.update(400, id.to_bytes(2)))
    run(card, *map(delete, ids[::2]))
    size = largest_file(card)
    assert size >= (len(ids) - 1) * PAGE
    data = random.Random(2).randbytes(size)
    run(card, create_binary(1, size))
    fill(card, data)
    run(card, apdus.erase(300, size - 300))
    assert contents(card, size) == data[:300] + bytes(size - 600) + data[-300:]
    for id in ids[1::2]:
        assert run(card, select(id), apdus.read(400, 2)) == id.to_bytes(2)


def test_a_full_card_still_updates_erases_and_reuses():
    card = new_card()
    large, small = fill_card(card, 4000), fill_card(card, 200, first_id=0x200)
    run(card, select(large[0]), apdus.update(200, b"x" * 255), apdus.erase())
    run(card, delete(small[0]), create_binary(1, 200), delete(large[1]), create_binary(2, 4000))


def test_files_share_the_flash_with_other_extensions():
    card = new_card()
    alone = largest_file(card)
    card.load("lfsr")
    run(card, create_binary(1, size := largest_file(card)))
    assert size <= alone
    fill(card, b"\x55" * size)


def test_small_files_share_a_page():
    card = new_card()
    free = card.directory().free_bytes
    run(card, *(create_binary(id, 8) for id in range(1, 8)))
    assert card.directory().free_bytes == free - PAGE


@pytest.mark.parametrize(
    ("creation", "command"),
    [
        (create_binary(1, 8), apdus.update(0, b"12345678")),
        (create_binary(1, 232), apdus.update(0, b"x" * 232)),
        (apdus.create_records(1, apdus.CYCLIC, 12, 4), apdus.append(b"x" * 12)),
        (apdus.create_records(1, apdus.VARIABLE, 50, 4), apdus.append(b"x" * 50)),
    ],
)
def test_changing_a_small_file_writes_its_page_and_the_root(creation, command):
    card = new_card(creation)
    run(card, select(1))
    assert pages_written(card, command) == 2


def test_a_tree_may_be_deeper_than_any_path():
    card = new_card(*(create_df(0x5000 + depth % 2) for depth in range(130)))
    run(card, select(*[0x5000, 0x5001] * 63), apdus.apdu(0xA4, 1, 12, b"\x50\x00"))
    run(card, select(), delete(0x5000))
    assert run(card, apdus.list_files()) == b""


def test_the_most_records_keep_their_order_as_a_cyclic_file_wraps():
    card = new_card(apdus.create_records(1, apdus.CYCLIC, 2, 254))
    run(card, select(1), *(apdus.append(n.to_bytes(2)) for n in range(260)))
    for number in (1, 6, 7, 8, 254):
        assert run(card, apdus.read_record(number)) == (260 - number).to_bytes(2)
    assert run(card, apdus.read_record(0, mode=1)) == (6).to_bytes(2)
    assert status(card, apdus.read_record(0, mode=2)) == 0x6A83
