"""The checker as users meet it: before every load, and over their own components too."""

import inspect

import pytest

from avr_backend.code_n import CodeN
from avr_backend.isa.relocatable import Address
from avr_backend.registers import Convention
from avr_backend.values import Reg, word
from camille import RefusedError
from camille.components.component import binds
from camille.components.kernel import call_kernel, entry_symbol
from camille.components.system import SystemComponent
from camille.linker.storage import STATICS
from facade.operations.traps import Trap
from firmware import abi
from tests.camille.card.modules import module, names, result

USER = module(
    "user",
    """
    use "chip"
        public @mix(n: u8) -> u8
    end
    ram @kept 2
    export @run(n: u8) -> u8
        n <- @mix call n
        return n
    end
    """,
)
_LINE_OF_THE_CALL = 7


def component(body):
    class Chip(SystemComponent):
        name = "chip"
        signatures = "public @mix(n: u8) -> u8"

        @binds("mix")
        def mix(self, context):
            return self.natively(context, body, context.word(1))

    return Chip()


def swapping(code: CodeN, arguments):
    (byte,) = code.copy(arguments[0])
    code.compute("swap", byte)
    return (byte,)


def reading_a_stale_register(code, arguments):
    (byte,) = code.copy(arguments[0])
    code.compute("eor", byte, Reg(fixed=5))
    return (byte,)


def reading_a_stale_carry(code, arguments):
    (byte,) = code.copy(arguments[0])
    code.compute("ror", byte)
    return (byte,)


def spoiling_the_zero(code, arguments):
    code.call(entry_symbol(abi.Entry.FILL), Convention((2,), (), 0), arguments[0])
    return arguments[0]


def storing_past_the_statics(code, arguments):
    code.store(word(Address(STATICS, 2)), 0, arguments[0])
    return arguments[0]


def storing_to_a_port(code, arguments):
    code.store(word(0x57), 0, arguments[0])
    return arguments[0]


def reading_the_key(code, arguments):
    return code.load(word(abi.IDENTITY_ADDRESS), 0, 1, flash=True)


def sending(code, arguments):
    call_kernel(code, abi.Entry.DEBUG, word(abi.RAM_START), word(16), (int(abi.Tag.STATIC),))
    return arguments[0]


def calling_the_flash_writer(code, arguments):
    code.call(word(0xE200 // 2), Convention((), (), 0))
    return arguments[0]


def calling_without_arguments(code, arguments):
    code.call(entry_symbol(abi.Entry.FILL), Convention((), (), 0))
    return arguments[0]


@pytest.mark.parametrize("bytecode", [False, True], ids=["native", "bytecode"])
def test_an_honest_component_passes(card, bytecode):
    card.load(USER, [component(swapping)], bytecode)
    assert result(card, "user.run", 0x12) == 0x21


@pytest.mark.parametrize("bytecode", [False, True], ids=["native", "bytecode"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (reading_a_stale_register, "reads r5 before it is written"),
        (reading_a_stale_carry, "reads flag C before it is written"),
        (spoiling_the_zero, "writes r2, which must stay zero"),
        (storing_past_the_statics, "writes memory that it is not proved to have been given"),
        (storing_to_a_port, "writes memory that it is not proved to have been given"),
        (reading_the_key, "reads memory that it is not proved to have been given"),
        (sending, "calls the kernel's debug"),
        (calling_the_flash_writer, "it may have forged|reads r25"),
        (calling_without_arguments, r"reads r\d+ before it is written"),
    ],
)
def test_a_faulty_component_is_refused_with_its_line(card, body, cause, bytecode):
    chip = component(body)
    with pytest.raises(RefusedError, match=cause) as refusal:
        card.load(USER, [chip], bytecode)
    _, line = inspect.getsourcelines(chip.mix)
    assert str(refusal.value.source) == f"user.facade:{_LINE_OF_THE_CALL}"
    assert refusal.value.cause.endswith(f"it comes from chip.mix, at {__file__}:{line}")
    assert names(card) == []


SHELF = module(
    "shelf",
    """
    ram @row 4
    constant @table 4 = "01020304"
    bind @put inline
    bind @look inline
    public @put(i: u16)
        var p: ref
        p <- @row + i
        p store #0 #1:u8
        return
    end
    public @look(i: u16) -> u8
        var p: ref
        var n: u8
        p <- @table + i
        n <- p load #0
        return n
    end
    """,
)


@pytest.mark.parametrize("bytecode", [False, True], ids=["native", "bytecode"])
@pytest.mark.parametrize(
    ("statements", "trap"),
    [
        ("@own store #9 #1:u8", Trap.BOUNDS),
        ("n <- @own load #900", Trap.BOUNDS),
        ("@local store #2 #1:u8", Trap.BOUNDS),
        ("@local fill #1:u8 #4", Trap.BOUNDS),
        ("@own move @local #4", Trap.BOUNDS),
        ("p <- @local + #-1\n p store #0 #1:u8", Trap.BOUNDS),
        ("p <- null\n n <- p load #3", Trap.NULL),
        ("@put call #4:u16", Trap.BOUNDS),
        ("n <- @look call #300:u16", Trap.BOUNDS),
    ],
)
def test_an_access_that_is_sure_to_fail_still_loads_and_traps(card, statements, trap, bytecode):
    head = """
        use "shelf"
            public @put(i: u16)
            public @look(i: u16) -> u8
        end
        ram @own 2
        export @run() -> u8
            local @local 2
            var p: ref
            var n: u8
            n <- #0
    """
    card.load(SHELF)
    card.load(module("sure", head, statements, "return n\nend"), bytecode=bytecode)
    assert card.call("sure.run").trap.kind is trap
