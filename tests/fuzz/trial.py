"""What any bytes must come to: a refusal, or runs that stay in bounds and mean what they should."""

import enum
import random
import struct
from dataclasses import dataclass

from camille.generator.extension import bind_module
from camille.planner.linking import link_alone
from facade import binary
from facade.core.errors import RefusedError, Source
from facade.core.model import APDU_SIZE, Role
from facade.core.types import DATA, Access, Int
from facade.interpreter import TrapError
from facade.operations.traps import Trap
from facade.security import verify
from tests.differential.compare import with_some_bytecode
from tests.facade.audit import AuditedInterpreter
from tests.promise.guarded_card import GuardedCard

_CALLS = 3  # of each export
_MAX_STATEMENTS = 500
_LOADS_PER_CARD = 200  # far from wearing out its flash
_APDU = bytes([0x80, 0x10, 2, 5, 6, 1, 2, 3, 250, 5, 6, 4])
_LIMITS_OF_A_MACHINE = (Trap.STACK, Trap.TIME, Trap.PAGES)


class Verdict(enum.Enum):
    UNDECODED = "refused by the decoder"
    UNVERIFIED = "refused by the verifier"
    UNLOADED = "refused by the loader"
    IDLE = "accepted, with nothing to call"
    RAN = "ran"
    TRAPPED = "trapped"


@dataclass(frozen=True)
class _Outcome:
    result: object = None
    arrays: tuple = ()
    debug: bytes = b""
    trap: Trap | None = None
    source: Source | None = None


class Trials:
    """Each module runs as it says, and again as bytecode: all of it, or a random half."""

    def __init__(self):
        self.loads = self.compared = self.states = 0
        self._card = GuardedCard()
        self._outcomes = {}  # by image: a change to a proof often leaves the code as it was

    def judge(self, data, with_bytecode=True):
        """Any exception is a fault."""
        verdict = Verdict.UNDECODED
        try:
            module = binary.decode(data)
            verdict = Verdict.UNVERIFIED
            verify(module)
            verdict = Verdict.UNLOADED
            extension = bind_module(module)
            commands = _commands(module)
            outcomes = self._on_card(extension, commands)
        except RefusedError as error:
            assert error.cause and str(error).isprintable(), repr(str(error))
            return verdict
        self._compare(extension.verified, commands, outcomes)
        if with_bytecode:
            self._try_bytecode(module, commands, data)
        if not outcomes:
            return Verdict.IDLE
        return Verdict.TRAPPED if any(outcome.trap for outcome in outcomes) else Verdict.RAN

    def _try_bytecode(self, module, commands, seed):
        is_whole = len(module.functions) == 1 or len(seed) % 2 == 0
        try:
            extension = bind_module(with_some_bytecode(module, seed), bytecode=is_whole)
            outcomes = self._on_card(extension, commands)
        except RefusedError as error:  # its frames are larger, and its code may be
            assert " needs " in error.cause, error.cause
            return
        self._compare(extension.verified, commands, outcomes)

    def renew_card(self):
        self._card = GuardedCard()

    def check_neighbour(self):
        self._card.check_neighbour()

    def _on_card(self, extension, commands):
        image = link_alone(extension)
        key = hash((image.pages, image.sticky_cells))
        if key not in self._outcomes:
            self.loads += 1
            if self.loads % _LOADS_PER_CARD == 0:
                self.check_neighbour()
                self.renew_card()
            self._card.load(extension)
            self._outcomes[key] = [self._send(*command) for command in commands]
        return self._outcomes[key]

    def _send(self, function, arguments):
        if function.role is Role.PROCESS:
            response = self._card.transmit(_APDU)
            trap = self._card.card.last_trap() if response.sw == 0x6F00 else None
            done = _Outcome((response.sw, response.data), (), response.debug)
        else:
            call = self._card.call(function.name, *arguments)
            trap, done = call.trap, _Outcome(call.result, tuple(call.arrays.values()), call.debug)
        return _Outcome(trap=trap.kind, source=trap.source) if trap else done

    def _compare(self, verified, commands, outcomes):
        """The interpreter runs on after the two have rightly parted, for its states to be held."""
        audited, in_step = AuditedInterpreter(verified, _MAX_STATEMENTS), True
        for (function, arguments), found in zip(commands, outcomes, strict=True):
            expected = _interpret(audited, function, arguments)
            in_step &= audited.interpreter.is_determined
            in_step &= not {expected.trap, found.trap} & set(_LIMITS_OF_A_MACHINE)
            if in_step:
                self.compared += 1
                if expected.trap in (Trap.REPLY, Trap.STATUS):
                    assert found.trap is expected.trap
                    in_step = False  # the kernel's trap, which the interpreter has not undone
                else:
                    assert found == expected, f"{function.name}{arguments}: {found} != {expected}"
        self.states += audited.states


def _commands(module):
    """The same for the same signatures, so that an image need only run once."""
    commands = []
    for function in module.functions:
        type, rng = function.type, random.Random(function.name)
        is_plain = all(
            isinstance(t, Int) or t in (DATA, None) for t in (*type.parameters, type.result)
        )
        if function.role in (Role.EXPORT, Role.PUBLIC) and is_plain:
            for turn in range(_CALLS):
                commands.append((function, [_argument(t, turn, rng) for t in type.parameters]))
        elif function.role is Role.PROCESS and module.is_default:
            commands += [(function, [])] * 2
    return sorted(commands, key=lambda command: command[0].role is Role.PROCESS)


def _argument(type, turn, rng):
    """Tame at first, and then from the edges."""
    if not isinstance(type, Int):
        return rng.randbytes([16, 9, 0][turn])
    edges = [type.range.low, type.range.high, -1, 16, 255, 256, 0]
    return type.wrap([rng.randrange(1, 4), rng.randrange(4, 17), rng.choice(edges)][turn])


def _interpret(audited, function, arguments):
    if function.role is Role.PROCESS:
        arguments = [(struct.pack("<HH", _APDU[-1], 0) + _APDU[:-1]).ljust(APDU_SIZE, b"\0")]
    values = [value if isinstance(value, int) else bytearray(value) for value in arguments]
    audited.interpreter.debug_output.clear()
    try:
        result = audited.call(function.name, values)
    except TrapError as error:
        return _Outcome(trap=error.trap, source=error.source)
    debug = bytes(audited.interpreter.debug_output)
    if function.role is Role.PROCESS:
        length = int.from_bytes(values[0][2:4], "little")
        sw1, data = result >> 8, bytes(values[0][-256:][:length])
        if length > 256 or sw1 == 0x60 or sw1 >> 4 not in (6, 9):
            return _Outcome(trap=Trap.REPLY if length > 256 else Trap.STATUS)
        if 0x64 <= sw1 <= 0x6F:
            data = b""
        elif length > _APDU[-1]:
            result, data = 0x6100 + length - _APDU[-1], data[: _APDU[-1]]
        return _Outcome((result, data), (), debug)
    arrays = [
        bytes(value)
        for value, parameter in zip(values, function.parameters, strict=True)
        if parameter.type == DATA and parameter.access is not Access.READS
    ]
    return _Outcome(result, tuple(arrays), debug)
