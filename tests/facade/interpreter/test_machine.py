import json

import pytest

from facade import text
from facade.core.errors import RefusedError, Source
from facade.interpreter import Interpreter, TrapError
from facade.operations.traps import Trap
from facade.verifier import verify
from tests.facade.modules import KERNELS, KERNELS_FOLDER, kernel


def interpreter_of(*lines, **options):
    module = text.parse("\n".join(['module "m"', *lines]), "m")
    return Interpreter(verify(module), **options)


def trap_of(interpreter, *call):
    with pytest.raises(TrapError) as caught:
        interpreter.call(*call)
    return caught.value


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_gives_the_result_of_avr_gcc(name):
    expected = json.loads((KERNELS_FOLDER / "expected.json").read_text())[name]["results"]["4660"]
    assert Interpreter(verify(kernel(name))).call("bench", [4660]) == expected


@pytest.mark.parametrize(
    ("type", "a", "method", "b", "result"),
    [
        ("u8", 200, "+", 100, 44),
        ("i16", 32767, "+", 1, -32768),
        ("u32", 0, "-", 1, 0xFFFFFFFF),
        ("i8", 16, "*", 9, -112),
        ("i16", -7, "/", 2, -3),
        ("i16", -7, "%", 2, -1),
        ("i16", 7, "%", -2, 1),
        ("i32", -(2**31), "/", -1, -(2**31)),
        ("i32", -(2**31), "%", -1, 0),
        ("i8", -2, "&", 0x7F, 126),
        ("i8", -128, "|", 1, -127),
        ("u16", 0xFF00, "^", 0x0FF0, 0xF0F0),
        ("i16", 1, "<<", 15, -32768),
        ("i16", 1, "<<", 16, 0),
        ("i16", 1, "<<", -1, 0),
        ("i16", -5, ">>", 1, -3),
        ("i16", -5, ">>", 200, -1),
        ("u16", 0x8000, ">>", 16, 0),
        ("u32", 0x80000001, "rotate", 33, 3),
        ("i8", 1, "rotate", -1, -128),
    ],
)
def test_each_operation_has_one_result(type, a, method, b, result):
    head = f"export @f(a: {type}, b: {type}) -> {type}"
    assert interpreter_of(head, f"a <- a {method} b", "return a", "end").call("f", [a, b]) == result


@pytest.mark.parametrize(
    ("lines", "trap"),
    [
        (["x <- x / x"], Trap.DIVISION),
        (["x below x"], Trap.BOUNDS),
        (["x <- @data load #4"], Trap.BOUNDS),
        (["p <- @data + #-1", "x <- p load #0"], Trap.BOUNDS),
        (["p <- @data slice #1 #2", "p store #2 x"], Trap.BOUNDS),
        (["p <- @data step #32767", "p <- p step #1"], Trap.BOUNDS),
        (["@data move @table #3"], Trap.BOUNDS),
        (["x <- @tries get #1"], Trap.BOUNDS),
        (["p <- null", "x <- p load #0"], Trap.NULL),
        (["null:code(-> void) call"], Trap.NULL),
        (["@table store #0 x"], Trap.CONSTANT),
        (["@slot store #0 @own"], Trap.LIFETIME),
        (["@f call x"], Trap.STACK),
        (["@Card fail"], Trap.ASSERTION),
        (['at "m" 11', "spin: {}", "jump spin"], Trap.TIME),
    ],
    ids=str,
)
def test_a_trap_names_its_kind_and_line(lines, trap):
    head = ["ram @data 4", "constant @table 2", "sticky @tries: u8 = 3", "layout cell 7 {0: ref}"]
    head += ["ram @slot 7 [cell]", "export @f(x: u8)", "var p: ref", "local @own 1"]
    error = trap_of(interpreter_of(*head, *lines, "return", "end", max_statements=1000), "f", [0])
    line = 11 if trap is Trap.TIME else 1 + len(head) + len(lines)
    assert (error.trap, error.source) == (trap, Source("m", line))


def test_a_trap_undoes_all_but_sticky_writes():
    interpreter = interpreter_of(
        """
        ram @static 1 = "07"
        persistent @kept 1
        sticky @tries: u8 = 0
        export @set(value: u8, divisor: u8)
            @static store #0 value
            @kept store #0 value
            @tries set #0 value
            value <- value / divisor
            return
        end
        export @get(out: ref writes)
            var value: u8
            out move @static #1
            value <- @kept load #0
            out store #1 value
            value <- @tries get #0
            out store #2 value
            return
        end"""
    )
    out = bytearray(3)
    interpreter.call("set", [1, 1])
    interpreter.call("get", [out])
    assert list(out) == [1, 1, 1]
    assert trap_of(interpreter, "set", [2, 0]).trap is Trap.DIVISION
    interpreter.call("get", [out])
    assert list(out) == [7, 1, 2]


def test_moves_may_overlap_and_a_reference_returns_its_bytes():
    lines = ["var q: ref", "q <- p + #1", "q move p #3", "@Card debug p #2", "return q", "end"]
    interpreter = interpreter_of("export @f(p: ref keeps) -> ref", *lines)
    assert interpreter.call("f", [bytearray(b"abcde")]) == b"abce"
    assert interpreter.debug_output == b"aa"


@pytest.mark.parametrize(
    ("p", "method", "q", "result"),
    [
        ("@a + #-1", "<", "@a", 1),
        ("@a + #32767", ">", "@a", 1),
        ("@a slice #2 #1", "==", "@a + #2", 1),
        ("@a + #3", "==", "@b", 0),
        ("@a", "!=", "null", 1),
        ("@a + #4", "==", "@b", None),
        ("@a", "<", "@b", None),
        ("@a + #-257", "<", "@a", None),
        ("@table + #32767", ">", "@table", 1),
        ("@table + #15000", ">", "@table slice #2 #1", 1),
        ("@table + #16000", ">", "@table slice #2 #1", None),
    ],
)
def test_comparing_references(p, method, q, result):
    """None stands for a result that depends on where the objects lie."""
    head = ["ram @a 4", "ram @b 4", "constant @table 4"]
    head += ["export @f() -> u8", "var p, q: ref", "var c: u8"]
    lines = [f"p <- {p}", f"q <- {q}", f"c <- p {method} q", "return c", "end"]
    interpreter = interpreter_of(*head, *lines)
    found = interpreter.call("f")
    assert (found if interpreter.is_determined else None) == result


@pytest.mark.parametrize("arguments", [[], [256], [bytearray(1)], [1, 2]])
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(RefusedError, match=r"^f takes \(u8\)$"):
        interpreter_of("export @f(x: u8)", "return", "end").call("f", arguments)


def test_an_unknown_function_is_refused():
    with pytest.raises(RefusedError, match=r"^m has no function 'g'$"):
        interpreter_of().call("g")
