"""Small modules that ask the loader for far more work than a card could hold the result of."""

import pytest

from avr_backend import budget
from avr_backend.allocate import liveness
from avr_backend.code_n import pipeline
from benchmarks import hostile_shapes as shapes
from camille import RefusedError
from camille.generator import extension
from camille.generator.extension import bind_module
from camille.linker import links
from facade.core import limits
from tests.camille.card.modules import module
from tests.differential.campaign import try_seed
from tests.differential.systems import trial


def refused(cause, *parts):
    with pytest.raises(RefusedError, match=cause):
        bind_module(module("greedy", *parts))


def chain(levels, calls, last="return"):
    """Each body has the next inline."""
    bodies = [f"self .f{level + 1}\n" * calls + "return" for level in range(levels)] + [last]
    methods = (f"method @C.f{n}(self: instance[C])\n{body}\nend" for n, body in enumerate(bodies))
    return "class C 0\nbind @C inline", *methods


def test_instances_are_measured_before_they_are_made():
    classes = "class A 30000\nclass B: A 30000"
    refused("15300000 bytes in @many", classes, 'persistent @many 255 of B {A: "01"}')


def test_the_counting_of_holders_is_bounded(monkeypatch):
    monkeypatch.setattr(extension, "_MOST_HELPER_CALLS", 100)
    refused(
        "101 calls of helpers",
        "class T 0 counted\nprivate @nothing()\nreturn\nend",
        "private @f(x: instance[T]) -> instance[T]",
        *["@nothing call"] * 51,
        "return x\nend",
    )


def test_bodies_that_double_at_each_level_are_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INSTRUCTIONS", 500)
    refused("instructions inline", *chain(30, 2))


def test_bodies_nest_no_deeper_than_the_limit():
    refused("33 bodies inline in each other", *chain(40, 1))


def test_the_claims_of_a_body_count_each_time(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OBLIGATIONS", 100)
    refused("things to prove inline", *chain(1, 60, "here: {self}\nreturn"))


def test_a_conversion_is_judged_once(monkeypatch):
    asked = []
    monkeypatch.setattr(links, "require_widening", lambda *arguments: asked.append(arguments))
    start = "class A 0\nclass B: A 0\nprivate @f(x: instance[B])\nvar y: instance[A]"
    bind_module(module("greedy", start, "y <- x", "y <- x", "return\nend"))
    assert len(asked) == 1


def test_code_that_cannot_fit_is_refused_before_it_is_given_registers(monkeypatch):
    monkeypatch.delattr(pipeline, "allocate")
    rotations = shapes.function([], ["a <- a rotate #2"] * 2600)
    refused(r"needs at least \d+ bytes of code", "ram @data 64", rotations)


def test_no_function_is_bound_once_the_card_is_overfull(monkeypatch):
    monkeypatch.setattr(extension, "Budget", lambda room: budget.Budget(2000))
    with pytest.raises(RefusedError, match=r"needs at least 3\d{3} bytes of code"):
        bind_module(shapes.make_module(shapes.many_products, 400))


@pytest.mark.parametrize("bytecode", [False, True])
@pytest.mark.parametrize(
    ("shape", "limit", "cause"),
    [
        (shapes.dead_products, "MOST_OPERATIONS", "operations on bytes"),
        (shapes.wide_calls, "MOST_OPERATIONS", "operations on bytes"),
        (shapes.slow_liveness, "MOST_STEPS", "steps to find places"),
    ],
)
def test_work_that_leaves_no_code_is_bounded(monkeypatch, shape, limit, cause, bytecode):
    monkeypatch.setattr(budget, limit, 200)
    with pytest.raises(RefusedError, match=f"more than 200 {cause}"):
        bind_module(shapes.make_module(shape, 200), bytecode=bytecode)


def test_with_few_steps_left_the_allocator_does_less_and_refuses_nothing(monkeypatch):
    monkeypatch.setattr(budget.Budget, "has_steps_to_spare", False)
    verdict = try_seed(3)
    assert not verdict.is_fault, verdict.detail


def test_large_claims_are_not_copied_at_each_label(monkeypatch):
    monkeypatch.setattr(budget, "MOST_OPERATIONS", 5000)
    small, large = (shapes.make_module(shapes.claims_in_a_row, size) for size in (2, 300))
    assert bind_module(large).assembly.size <= bind_module(small).assembly.size


@pytest.fixture
def as_if_huge(monkeypatch):
    """Every function is bound in the ways that are kept for the largest."""
    monkeypatch.setattr(extension, "_MOST_CLAIMED_BYTES", 0)
    monkeypatch.setattr(liveness, "_CROWD", 1)
    monkeypatch.setattr(liveness, "_MOST_GAPS", 0)


def test_a_program_is_right_if_bound_as_a_huge_one(as_if_huge):
    verdict = try_seed(3)
    assert not verdict.is_fault, verdict.detail


def test_a_system_is_right_if_bound_as_a_huge_one(as_if_huge):
    text, commands = trial.generate(1)
    assert any(outcome.isdigit() for outcome in trial.compare(trial.built(text), commands))
