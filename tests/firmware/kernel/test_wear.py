"""Wear is spread over all the flash that code does not hold. benchmarks/wear.py runs to the end."""

import dataclasses

import pytest

from camille.planner.linking import linker_for
from camille.planner.spaces import find_room
from firmware import abi
from tests.firmware.cards import PROBE, app, card_with, filler


@pytest.mark.slow
def test_data_that_never_changes_joins_the_rotation():
    card = card_with("probe")
    pages = card.directory().free_bytes // abi.PAGE_SIZE - 1
    card.load(filler("ballast", persistent=pages * abi.PAGE_SIZE))
    before = card.directory()
    card.select(PROBE)
    for _ in range(400):
        card.transmit("00160000")
    after = card.directory()
    ballast = before.find("ballast").logical_pages
    moved = [
        page for page in ballast if before.layout.page_map[page] != after.layout.page_map[page]
    ]
    assert before.free_bytes == 0
    assert len(moved) in (10, 11, 12)
    assert not any(item.is_damaged for item in after.extensions)
    assert card.call("ballast.contents").trap is None


def test_code_and_cells_go_to_a_new_place_as_changes_add_up():
    card = card_with()
    young, linker = card.directory(), linker_for(app("store"))
    card.load(app("store"))
    card.delete("store")
    assert card.directory().changes - young.changes in (2, 3)
    places = [
        find_room(dataclasses.replace(young, changes=n), linker) for n in range(0, 2**16, 512)
    ]
    assert places[0] == places[1] == find_room(young, linker)
    covered = {place.first_page + n for place in places for n in range(linker.code_pages)}
    assert len(covered) > 120
    assert len({place.sticky for place in places}) > 60
