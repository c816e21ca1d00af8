"""Upgrades of C, where the compiler says what a variable's type is."""

import pytest

import camille
from camille import RefusedError, Trap
from tests.camille.card.modules import result
from tests.camille.commands import write

pytestmark = pytest.mark.usefixtures("folder")


def build(name, *parts):
    return camille.build(write(f"{name}.c", "\n".join(["#include <camille.h>", *parts])))


def account(members):
    return build(
        "account",
        f"static CAMILLE_PERSISTENT struct {{ {members} }} account = {{.limit = 9}};",
        "uint16_t pay(void) { return 100 * ++account.balance + account.limit++; }",
    )


@pytest.mark.parametrize("members", ["uint16_t limit, balance;", "int16_t balance, limit;"])
def test_a_struct_of_the_same_size_is_not_thereby_of_the_same_type(card, members):
    card.load(account("uint16_t balance, limit;"))
    assert result(card, "account.pay") == 109
    with pytest.raises(RefusedError, match="account, which has another type"):
        card.load(account(members), replace=True)
    card.load(account("uint16_t balance; uint16_t limit;"), replace=True)
    assert result(card, "account.pay") == 210


LIST = """
    struct node { struct node *next; const char *label; };
    static CAMILLE_PERSISTENT struct node nodes[4], *first;
    void push(uint8_t at) {
        nodes[at].label = at % 2 ? "odd" : "even";
        nodes[at].next = first;
        first = &nodes[at];
    }
    uint16_t initials(void) {
        uint16_t sum = 0;
        for (struct node *node = first; node; node = node->next) sum += node->label[0];
        return sum;
    }
"""


def test_a_linked_list_moves_with_its_labels(card):
    card.load(build("list", LIST))
    for at in (2, 1, 3):
        result(card, "list.push", at)
    earlier = """
        static CAMILLE_PERSISTENT uint8_t added[256];
        const char *greet(uint8_t at) { return added[at]++ ? "again" : "hello"; }
    """
    card.load(build("list", earlier, LIST), replace=True)
    assert result(card, "list.initials") == sum(b"eoo")


SHAPE = """
    CAMILLE_PUBLIC("shapes") CAMILLE_CLASS struct shape;
    CAMILLE_METHOD uint16_t shape_area(struct shape *self);
    CAMILLE_PUBLIC("shapes") void choose(struct shape *shape);
"""


def shapes(scale):
    return build(
        "shapes",
        SHAPE,
        f"""
        struct shape {{ uint8_t uses; }};
        static CAMILLE_PERSISTENT struct shape *chosen;
        uint16_t shape_area(struct shape *self) {{ return {scale} * ++self->uses; }}
        void choose(struct shape *shape) {{ chosen = shape; }}
        uint16_t area(void) {{ return shape_area(chosen); }}
        """,
    )


def squares(members="uint8_t side, spare;"):
    return build(
        "squares",
        SHAPE,
        f"""
        CAMILLE_EXTENDS(shape) struct square;
        struct square {{ {members} }};
        static CAMILLE_PERSISTENT struct square one;
        CAMILLE_METHOD uint16_t square_area(struct square *self) {{
            return shape_area(CAMILLE_SUPER(self)) + 100 / self->side;
        }}
        void offer(uint8_t side) {{ one.side = side; choose(&one); }}
        """,
    )


def test_a_parent_and_its_subclass_are_replaced_in_turn(card):
    card.load(shapes(1000))
    card.load(squares())
    result(card, "squares.offer", 4)
    assert result(card, "shapes.area") == 1025
    card.load(shapes(2000), replace=True)
    card.load(squares(), bytecode=True, replace=True)
    assert result(card, "shapes.area") == 4025
    with pytest.raises(RefusedError, match="one, which has another type"):
        card.load(squares("uint8_t spare, side;"), replace=True)
    result(card, "squares.offer", 0)
    trap = card.call("shapes.area").trap
    assert (trap.kind, str(trap.source)) == (Trap.DIVISION, "squares.c:12")
    card.delete("squares")
    assert card.call("shapes.area").trap.kind is Trap.NULL
