"""Depths of the stack, from what the checker says of each routine."""

import pytest

from camille import RefusedError
from camille.linker.stack import Depth, Stack, StackUse


def test_a_depth_is_that_of_the_deepest_chain_of_calls():
    stack = Stack(
        {
            "main": StackUse(10, {"wide": 4, "narrow": 10}),
            "wide": StackUse(30),
            "narrow": StackUse(3, {"wide": 3, "fs:read": 1}),
        }
    )
    assert stack.depths["narrow"] == Depth(3 + 2 + 30, {"fs:read": 1})
    assert stack.depths["main"] == Depth(10 + 2 + 35, {"fs:read": 10 + 2 + 1})


def test_a_chain_ends_at_the_next_check():
    walk = StackUse(20, {"step": 20}, checks_stack=True)
    stack = Stack(
        {"main": StackUse(5, {"walk": 5}), "walk": walk, "step": StackUse(6, {"walk": 6})}
    )
    assert [stack.depths[name].own for name in ("main", "walk")] == [5 + 4, 20 + 2 + 6 + 4]


def test_an_open_call_leaves_room_to_reach_the_check_of_its_callee():
    assert Stack({"main": StackUse(5, is_open=True)}).depths["main"].own == 5 + 4


def test_recursion_without_a_check_is_refused():
    with pytest.raises(RefusedError, match="recurses with no check of the stack"):
        Stack({"even": StackUse(1, {"odd": 1}), "odd": StackUse(1, {"even": 1})})
