"""Code is never checked again, so of another extension it is granted only what an upgrade keeps."""

import pytest

from camille import RefusedError
from camille.linker.grants import grants_of
from tests.camille.card.modules import module, result


def _loaded(card, library, user):
    card.load(library)
    extension = card.bind(user)
    card.load(extension)
    return grants_of(extension.links)


def _bounded(most):
    return module(
        "lib",
        f"""
        bind @g inline
        public @f() -> u8
            ensures {{; result in 0..{most}}}
            return #{most}
        end
        public @g() -> u8
            var n: u8
            n <- @f call
            return n
        end
        """,
    )


def _calling(name):
    return module(
        "user",
        f"""
        use "lib"
            public @{name}() -> u8
        end
        export @run() -> u8
            var n: u8
            n <- @{name} call
            return n
        end
        """,
    )


def test_the_postcondition_of_a_static_callee_is_not_believed(card):
    grants = _loaded(card, _bounded(3), _calling("f"))
    assert grants.callees["lib:f"][0].contract.ensures.bounds == ()
    card.load(_bounded(200), replace=True)
    assert result(card, "user.run") == 200


def test_one_that_an_inline_body_relies_on_is_believed_and_must_stay(card):
    grants = _loaded(card, _bounded(3), _calling("g"))
    assert grants.callees["lib:f"][0].contract.ensures.bounds != ()
    with pytest.raises(RefusedError, match="user"):
        card.load(_bounded(200), replace=True)


def _classes(parent):
    return module(
        "lib",
        f"""
        class A 1 public
        class B{parent} 1 public
        public @give() -> instance[B]
            return null:instance[B]
        end
        """,
    )


def _holding(parent, statement):
    return module(
        "user",
        f"""
        use "lib"
            class A
            class B{parent}
            public @give() -> instance[B]
        end
        export @run()
            var a: instance[A]
            var b: instance[B]
            b <- @give call
            {statement}
            return
        end
        """,
    )


def test_a_class_is_not_taken_for_a_parent_that_the_module_never_widens_it_to(card):
    grants = _loaded(card, _classes(": A"), _holding("", "a <- null"))
    assert grants.classes["lib:B"].ancestors == {"lib:B"}
    card.load(_classes(""), replace=True)


def test_a_parent_that_it_does_widen_to_is_granted_and_must_stay(card):
    grants = _loaded(card, _classes(": A"), _holding(": A", "a <- b"))
    assert grants.classes["lib:B"].ancestors == {"lib:A", "lib:B"}
    with pytest.raises(RefusedError, match="user"):
        card.load(_classes(""), replace=True)


def _with_fields(fields):
    return module(
        "lib",
        f"""
        layout cell 7 {{0: ref}}
        class C {fields} public
        bind @one inline
        public @one() -> u8
            return #1
        end
        """,
    )


def test_fields_that_no_inline_body_opens_are_not_granted(card):
    """An upgrade may put a slot where they had plain bytes."""
    user = module(
        "user",
        """
        use "lib"
            class C
            public @one() -> u8
        end
        ram @all 1 of C
        export @run() -> u8
            var n: u8
            n <- @one call
            return n
        end
        """,
    )
    assert _loaded(card, _with_fields("7"), user).classes["lib:C"].fields == ()
    card.load(_with_fields("7 [cell]"), replace=True)
    assert result(card, "user.run") == 1


def test_an_inherited_method_does_not_let_a_subclass_pass_for_its_parent(card):
    library = """
        class A 1 public
        class B: A 1 public
        bind @A.m static
        bind @B.n refused
        method @A.m(self: instance[A])
            return
        end
        method @A.n(self: instance[A])
            return
        end
    """
    user = """
        use "lib"
            class A
            class B: A
            method @A.n(self: instance[A])
            method @B.m(self: instance[B])
        end
        public @run(a: instance[A], b: instance[B])
            b .m
            a .n
            return
        end
    """
    grants = _loaded(card, module("lib", library), module("user", user))
    assert grants.classes["lib:B"].ancestors == {"lib:B"}
