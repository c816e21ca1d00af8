"""Runs one application optimised and not, as native code and as bytecode."""

import struct
import tempfile
from pathlib import Path

import camille
from facade.core.model import APDU_SIZE
from facade.interpreter import Interpreter
from facade.linking.peers import hash_of
from facade.operations.traps import Trap
from tests.differential.compare import AGREED, Disagreement, Verdict, require_same, stage
from tests.differential.guarded import interpret
from tests.differential.services.programs import AID, FAILING, REPLY_SIZE

_DATA = b"....a,Ab1 a\0b1,a Aa\0"
_DONE, _TRAPPED = 0x9000, 0x6F00
# Each is INS and the seed. A later command sees what the earlier have left.
_COMMANDS = [(0, 0x1234), (0, 3), (0, FAILING), (1, 0), (0, 0xC0A7)]


def compare(source):
    """The reference is the interpreter, on the module that is not optimised."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.c")
        path.write_text(source)
        try:
            _compare(path)
        except Disagreement as error:
            return Verdict(*error.args)
    return Verdict(AGREED)


def _compare(path):
    with stage("the library"):
        library = camille.build(path, define=["IS_LIBRARY"], name="library")
    define = [f"LIBRARY={hash_of(library).hex()}"]
    with stage("the reference"):
        plain = camille.build(path, define=define, optimised=False)
        expected = _interpreted(library, plain)
    for (_, seed), (status, _, _) in zip(_COMMANDS, expected, strict=True):
        if status == _TRAPPED and seed != FAILING:
            raise Disagreement("the reference traps", f"with the seed {seed:#x}")
    ways = {
        "plain code": lambda: plain,
        "optimised code": lambda: camille.build(path, define=define),
        "optimised bytecode": lambda: camille.build(path, define=define, bytecode=True),
    }
    for way, build in ways.items():
        with stage(way):
            require_same(way, _on_card(library, build()), expected)


def _interpreted(library, module):
    interpreter = Interpreter(camille.verify(module), others=[camille.verify(library)])
    outcomes = []
    for ins, seed in _COMMANDS:
        header = struct.pack("<HHBB", 256, 0, 0x80, ins) + seed.to_bytes(2) + bytes([len(_DATA)])
        apdu = bytearray((header + _DATA).ljust(APDU_SIZE, b"\0"))
        interpreter.debug_output.clear()
        status = interpret(interpreter, "camille_process", apdu)
        reply = apdu[len(header) :][:REPLY_SIZE] if status == _DONE else b""
        status = _TRAPPED if isinstance(status, Trap) else status
        outcomes.append((status, reply.hex(), interpreter.debug_output.hex()))
    return outcomes


def _on_card(library, module):
    with camille.Card.new() as card:
        card.load(library)
        card.load(module)
        card.select(AID)
        headers = (bytes([0x80, ins, *seed.to_bytes(2), len(_DATA)]) for ins, seed in _COMMANDS)
        responses = [card.transmit(header + _DATA + b"\0") for header in headers]
    return [(response.sw, response.data.hex(), response.debug.hex()) for response in responses]
