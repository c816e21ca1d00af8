"""The packing of statics, against a search of every offset."""

import itertools

from hypothesis import given
from hypothesis import strategies as st

from camille.planner.packing import Group, Packing

NAMES = "abcd"
LIMIT = 6

sizes = st.fixed_dictionaries(dict.fromkeys(NAMES, st.integers(0, 3)))
members = st.lists(st.sampled_from(NAMES), min_size=2, max_size=3, unique=True)
groups = st.lists(st.builds(Group, members, st.integers(LIMIT - 2, LIMIT)), min_size=1, max_size=5)


def is_sound(offsets, sizes, groups):
    for group in groups:
        taken = [offsets[name] + at for name in group.members for at in range(sizes[name])]
        if len(taken) != len(set(taken)) or max(taken, default=-1) >= group.limit:
            return False
    return True


def is_low(offsets, sizes, groups):
    lowered = (offsets | {name: lower} for name in NAMES for lower in range(offsets[name]))
    return not any(is_sound(other, sizes, groups) for other in lowered)


@given(sizes, groups)
def test_it_finds_a_low_packing_whenever_there_is_one_and_moves_fewest(sizes, groups):
    present = Packing(sizes, groups[:-1]).best({})
    found = Packing(sizes, groups).best(present)
    every = (dict(zip(NAMES, at, strict=True)) for at in itertools.product(range(LIMIT), repeat=4))
    good = [o for o in every if is_sound(o, sizes, groups) and is_low(o, sizes, groups)]

    def moves(offsets):
        return sum(offsets[name] != present[name] for name in NAMES)

    assert (found in good) == bool(good)
    assert not good or moves(found) == min(map(moves, good))


def test_a_full_directory_that_cannot_be_packed_is_given_up():
    sizes = {f"e{number}": 200 for number in range(23)}
    ring = [Group(pair, 512) for pair in itertools.pairwise([*sizes, "e0"])]
    packing = Packing(sizes, ring)
    offsets = packing.best(Packing(sizes, ring[:-1]).best({}))
    assert sorted(packing.end_of(group, offsets) for group in ring)[-3:] == [400, 600, 600]


def test_a_new_version_of_one_size_takes_the_old_place():
    users = {f"user{number}": 10 for number in range(20)}
    groups = [Group(["library", user], 512) for user in users]
    present = dict.fromkeys(users, 50)
    assert Packing(users | {"library": 50}, groups).best(present) == present | {"library": 0}
