"""Runs one C program in each of the ways that must agree."""

import contextlib
import tempfile
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from unittest import mock

from camille.bench import peers
from camille.generator import extension
from camille.generator.caution import Caution
from facade.core.errors import RefusedError, Source
from facade.core.scope import Symbols
from facade.interpreter import Interpreter, TrapError
from facade.operations.traps import Trap
from facade.tools.c import compile_c
from facade.tools.optimiser import optimise
from facade.tools.prover import prove
from facade.verifier.findings import VerifiedFunction, VerifiedModule
from firmware import INCLUDE_FOLDER
from firmware.rom.toolchain import ToolchainError
from tests.differential.guarded import Guarded
from tests.facade.tools.prover.strictness import forbid_fallback

forbid_fallback()  # a long campaign has no conftest to do it

# One call after the other, so that the second sees the statics that the first has left.
CALLS = ((0x1234,), (0xC0A7,))
_MOST_STATEMENTS = 500_000
_PEER_MACROS = "\n".join(
    f"#define CAMILLE_{name}" for name in ("PERSISTENT", "STICKY", "SMALL_CODE")
)
_SHORTAGES = ("the statics need", "bytes of stack", "program needs")

AGREED = "agreed"
TRAPPED = "agreed, with traps"
PEER_ALONE = "avr-gcc alone disagrees"


@dataclass(frozen=True)
class Verdict:
    kind: str
    detail: str = field(default="", compare=False)

    @property
    def is_fault(self):
        return self.kind not in (AGREED, TRAPPED, PEER_ALONE)


class PassedOver(Verdict):
    is_fault = False


TOO_LARGE = PassedOver("passed over: too large for the card")


class Disagreement(Exception):
    pass


def is_shortage(cause):
    return any(words in cause for words in _SHORTAGES)


def compare(
    source,
    level="-Os",
    optimised=True,
    with_peer=True,
    with_bytecode=True,
    calls=CALLS,
    may_trap=False,
    cautious=False,
):
    """The reference is the interpreter on the front end's output, before any other tool.

    A program that may trap must do so with the reference's kind and line. C leaves its meaning
    open, so no peer is asked.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "program.c")
        path.write_text(source)
        try:
            with stage("front end"):
                module = compile_c("program", [path], [INCLUDE_FOLDER])
                expected = _interpret(module, calls)
            traps = any(isinstance(outcome, _Trapped) for outcome in expected.values())
            if traps and not may_trap:
                return Verdict("the reference traps", str(expected))
            with with_every_check() if cautious else contextlib.nullcontext():
                _run_ours(module, source, expected, optimised, with_bytecode)
        except Disagreement as error:
            return Verdict(*error.args)
        if may_trap or not with_peer:
            return Verdict(TRAPPED if traps else AGREED)
        path.write_text(source.replace("#include <camille.h>", _PEER_MACROS) + _entry(calls))
        return _run_peers(path, level, list(expected.values()))


def with_every_check():
    """Modules are bound as they would be if the checker could follow none of their proofs."""
    return mock.patch.object(extension, "Caution", lambda: Caution(is_total=True))


@contextlib.contextmanager
def stage(name):
    """Any exception is a finding, and where it was raised tells one from another."""
    try:
        yield
    except Disagreement:
        raise
    except Exception as error:
        cause = error.cause if isinstance(error, RefusedError) else type(error).__name__
        place = traceback.extract_tb(error.__traceback__)[-1].name
        kind = f"{name}: {cause[:24]} in {place}"
        raise Disagreement(kind, traceback.format_exc(-4)) from None


def unproved(module):
    """The interpreter makes every check itself, and needs only the names and their types."""
    symbols = Symbols(module)
    functions = {f.name: VerifiedFunction(symbols.scope(f), (), ()) for f in module.functions}
    return VerifiedModule(module, symbols, functions)


@dataclass(frozen=True)
class _Trapped:
    kind: Trap
    source: Source

    def __repr__(self):
        return f"{self.kind.value} at {self.source}"


def _interpret(module, calls):
    """The outcome of each call, by its arguments."""
    interpreter, outcomes = Interpreter(unproved(module), _MOST_STATEMENTS), {}
    for arguments in calls:
        copies = [item if isinstance(item, int) else bytearray(item) for item in arguments]
        try:
            outcomes[arguments] = interpreter.call("bench", copies)
        except TrapError as error:
            outcomes[arguments] = _Trapped(error.trap, error.source)
    return outcomes


def require_same(who, results, expected):
    if results != expected:
        raise Disagreement(f"{who} disagrees", f"{results}, not {expected}")


def _run_ours(module, source, expected, optimised, with_bytecode):
    native = _build(module, optimised, expected)
    _run_on_card("the card", native, expected)
    if with_bytecode:
        _run_on_card("bytecode", native, expected, bytecode=True)
        mixed = _build(with_some_bytecode(module, source), optimised, expected)
        _run_on_card("a mix", mixed, expected)


def with_some_bytecode(module, seed):
    random = Random(seed)
    functions = (replace(f, is_bytecode=random.random() < 0.5) for f in module.functions)
    return replace(module, functions=tuple(functions))


def _build(module, optimised, expected):
    with stage("optimiser"):
        module = optimise(module, fully=optimised)
    with stage("prover"):
        module = prove(module)
    with stage("optimised module"):
        require_same("the optimised module", _interpret(module, expected), expected)
    return module


def _run_on_card(who, module, expected, bytecode=False):
    with stage(f"loader, for {who}"):
        loaded = Guarded(module, bytecode)
    with stage(who):
        outcomes = {each: _outcome(loaded.call("bench", *each)) for each in expected}
    require_same(who, outcomes, expected)


def _outcome(call):
    return _Trapped(call.trap.kind, call.trap.source) if call.trap else call.result


def _entry(calls):
    """A peer starts afresh each time, so it is told how many of the calls to make."""
    lines = ["uint32_t run_calls(uint16_t count) {", "uint32_t result = 0;"]
    for position, arguments in enumerate(calls):
        listed = ", ".join(map(_literal, arguments))
        lines.append(f"if (count > {position}) result = bench({listed});")
    return "\n".join([*lines, "return result;", "}", ""])


def _literal(argument):
    if isinstance(argument, int):
        return f"{argument}u"
    return f"(uint8_t[]){{{', '.join(map(str, argument))}}}"


def _peer_results(peer, path, call_count):
    try:
        program = peer.build([path], "run_calls")
        return [program.call(count).result for count in range(1, call_count + 1)]
    except (peers.PeerError, ToolchainError) as error:
        return str(error)


def _run_peers(path, level, expected):
    """Another level of avr-gcc, or clang, settles a disagreement."""
    results = _peer_results(peers.gcc(level), path, len(expected))
    if results == expected:
        return Verdict(AGREED)
    detail = f"avr-gcc {level} gives {results}, not {expected}"
    for judge in (peers.gcc("-O0"), *peers.installed_peers()):
        if _peer_results(judge, path, len(expected)) == expected:
            return Verdict(PEER_ALONE, f"{detail}; {judge.name} agrees with us")
    return Verdict("every peer disagrees", detail)
