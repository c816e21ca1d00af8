"""Pages that an extension takes and releases, and the entries that read persistent memory."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camille.loader.directory import read_memory
from firmware import abi
from firmware.abi import Entry, Trap
from tests.firmware.cards import channel_to, erases
from tests.firmware.cuts import assert_atomic, cut_copies
from tests.firmware.driver import (
    CODE_PAGES,
    FAIL,
    FREE_PAGES,
    MOST_STEPS,
    driver_card,
    fill,
    read,
    release,
    results,
    run,
    step,
    store,
    take,
    taken,
)

FREE = abi.USABLE_PAGES - CODE_PAGES
RESULTS = {1: [24], 2: [24, 25], 4: [22, 23, 24, 25]}


def contents(card, first, count):
    return read_memory(channel_to(card), abi.Tag.PERSISTENT, 256 * first, 256 * count)


def test_taking_is_all_or_nothing_and_writes_no_data_page():
    card = driver_card()
    before = erases(card)
    assert results(card, take(1, FREE + 1), FREE_PAGES, taken(1, 126)) == [0, FREE, 0]
    assert erases(card) == before
    assert results(card, take(10, 100), FREE_PAGES, taken(1, 20)) == [1, FREE - 100, 11]
    assert erases(card) == before + 2
    assert card.directory().free_bytes == 256 * (FREE - 100)
    assert results(card, take(1, FREE), FREE_PAGES, take(126, 1), take(5, 9)) == [1, 0, 0, 1]


def test_every_taken_page_of_a_full_card_can_be_written():
    card = driver_card()
    run(card, take(1, FREE))
    for first in range(1, FREE + 1, 10):
        run(card, fill(256 * first, 256 * min(10, FREE + 1 - first), 7))
    assert contents(card, 1, FREE) == b"\7" * 256 * FREE
    most = [release(1, 10), take(117, 10), fill(256 * 117, 2560, 8), fill(256 * 117, 2560, 9)]
    assert results(card, *most, release(11, 1), take(116, 1))[-1] == 1
    assert contents(card, 116, 11) == bytes(256) + b"\x09" * 2560


@pytest.mark.parametrize(
    "write", [store(0x2FF, 1), store(0x200, 0), fill(0x1FF, 2, 0), fill(0x100, 257, 0)]
)
def test_a_write_to_a_page_that_is_not_taken_traps(write):
    card = driver_card()
    assert run(card, take(1, 1), write) is Trap.UNTAKEN
    assert run(card, take(1, 2), store(0x200, 5), release(2, 1), write) is Trap.UNTAKEN
    assert results(card, taken(1, 2)) == [0]


def test_a_released_page_never_shows_its_old_bytes():
    card = driver_card()
    run(card, take(1, 3), fill(0x100, 768, 7))
    written = [store(0x100, 8), fill(0x200, 256, 9)]
    reads = [read(0x100, 1), read(0x200, 1), read(0x300, 1)]
    after = run(card, *written, release(1, 3), *reads, take(1, 3), *reads, store(0x1FF, 1))
    assert [registers[24] for registers in after[3:6] + after[7:10]] == [0] * 6
    assert contents(card, 1, 3) == bytes(255) + b"\1" + bytes(512)


def test_no_cut_splits_takes_and_releases_from_the_writes_beside_them():
    card = driver_card()
    run(card, take(1, 70), fill(0x100, 512, 7))
    steps = [store(0x100, 8), release(2, 69), take(50, 70), fill(256 * 50, 100, 9)]
    assert_atomic(
        card,
        lambda copy: run(copy, *steps),
        lambda copy: (
            [page == abi.NO_PAGE for page in copy.directory().layout.page_map],
            contents(copy, 1, 2) + contents(copy, 50, 1),
        ),
    )


def test_no_cut_lets_a_trapped_command_through():
    card = driver_card()
    run(card, take(1, 1), fill(0x100, 256, 7))
    for copy in cut_copies(card, lambda copy: run(copy, take(2, 1), fill(0x100, 512, 8), FAIL)):
        assert results(copy, taken(1, 2)) == [1]
        assert contents(copy, 1, 2) == b"\7" * 256 + bytes(256)


@pytest.mark.parametrize("size", RESULTS)
@pytest.mark.parametrize("written", [(), (1,), (3,), (3, 2)])
def test_a_read_changes_only_its_result_and_z(size, written):
    card, data = driver_card(), bytes(range(1, 13))
    run(card, take(1, 3), *(store(0x1FA + i, byte) for i, byte in enumerate(data)))
    reads = [read(0x1FA + i, size) for i in range(9)]
    after = run(card, *(store(256 * page + 99, 1) for page in written), *reads)[len(written) :]
    for i, ((_, before), registers) in enumerate(zip(reads, after, strict=True)):
        expected = before | dict(zip(RESULTS[size], data[i:], strict=False))
        assert registers | {30: 0, 31: 0} == expected | {30: 0, 31: 0}


def test_reads_take_the_cycles_that_the_manual_gives():
    card = driver_card()

    def cycles(*steps):
        copy = card.copy()
        before = copy.chip.stopwatch
        run(copy, *steps)
        return copy.chip.stopwatch - before

    def after_writing(pages, size):
        writes = [store(256 * page, 1) for page in range(2, 2 + pages)]
        known = step(Entry.LOAD, r30=0x100, r25=abi.Tag.CONSTANT)
        return cycles(*writes, read(0x100, size)) - cycles(*writes, known) + (4 + 3 + 3 + 3 + 4)

    run(card, take(1, 11))
    assert [after_writing(0, size) for size in RESULTS] == [20, 25, 31]
    assert [after_writing(1, size) for size in RESULTS] == [41, 48, 54]
    assert after_writing(10, 1) == 41 + 9 * 7


def test_a_load_of_any_kind_sees_lines_shadows_and_the_draft_of_the_map():
    card = driver_card()
    run(card, take(1, 4), fill(0x100, 1024, 7))
    loads = [step(Entry.LOAD, r30=256 * page, r25=abi.Tag.PERSISTENT) for page in range(1, 5)]
    after = run(card, store(0x100, 1), fill(0x200, 256, 2), release(3, 1), *loads)[3:]
    assert after == [
        before | {24: byte, 30: 1} for (_, before), byte in zip(loads, [1, 2, 0, 7], strict=True)
    ]


class Model:
    """Pages by number, which a command changes as the kernel should."""

    def __init__(self, pages):
        self.pages = {number: bytearray(page) for number, page in pages.items()}

    def take(self, first, count):
        wanted = set(range(first, first + count)) - self.pages.keys()
        if len(wanted) > self.free_pages():
            return {22: 0}
        self.pages |= {number: bytearray(256) for number in wanted}
        return {22: 1}

    def release(self, first, count):
        for number in range(first, first + count):
            self.pages.pop(number, None)
        return {}

    def taken(self, first, count):
        return {22: len(self.pages.keys() & range(first, first + count))}

    def free_pages(self):
        return FREE - len(self.pages)

    def store(self, address, byte):
        self.pages[address // 256][address % 256] = byte
        return {}

    def fill(self, address, count, byte):
        for at in range(address, address + count):
            self.store(at, byte)
        return {}

    def read(self, address, size):
        places = range(address, address + size)
        values = (self.pages.get(at // 256, bytes(256))[at % 256] for at in places)
        return dict(zip(RESULTS[size], values, strict=True))


runs = st.tuples(st.integers(1, 5), st.integers(0, 3) | st.sampled_from([64, 112, 120]))
places = st.builds(lambda page, at: 256 * page + at, st.integers(2, 4), st.integers(-9, 9))
values = st.integers(0, 2)
actions = st.one_of(
    st.tuples(st.sampled_from([take, take, release, taken]), runs),
    st.tuples(st.just(store), st.tuples(places, values)),
    st.tuples(st.just(fill), st.tuples(places, st.sampled_from([3, 17, 300]), values)),
    st.tuples(st.just(read), st.tuples(places, st.sampled_from([1, 2, 4]))),
)


@settings(max_examples=60)
@given(st.lists(st.lists(actions, max_size=MOST_STEPS - 1), min_size=1, max_size=4))
def test_paged_memory_agrees_with_a_model(commands):
    card, model = driver_card(), Model({})
    for command in [[(take, (1, 4))], *commands]:
        outcome = run(card, *(action(*arguments) for action, arguments in command), FREE_PAGES)
        changed = Model(model.pages)
        try:
            wanted = [
                getattr(changed, action.__name__)(*arguments) for action, arguments in command
            ]
        except KeyError:
            assert outcome is Trap.UNTAKEN
            continue
        model = changed
        for expected, registers in zip([*wanted, {22: model.free_pages()}], outcome, strict=True):
            assert expected.items() <= registers.items()
    card.reset()
    assert contents(card, 1, 6) == b"".join(model.pages.get(n, bytes(256)) for n in range(1, 7))
