"""Our side of the tables of the paper on Camille's flexible bindings."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from camille.bench.bytecode import measure_bytecode
from camille.bench.filesystem import FileSystemResult, measure_file_system
from camille.bench.measure import measure
from camille.bench.peers import Peer
from camille.bench.suites import load_suite
from camille.generator.extension import bind_module
from camille.linker.linker import Linker, Placement
from camille.program import build
from emulator import CLOCK_HZ
from facade import binary
from facade.core.errors import Source
from facade.core.model import Label, Module
from facade.core.proof import Claim
from firmware import abi


@dataclass(frozen=True)
class Spread:
    mean: float
    deviation: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        sample = list(values)
        return cls(statistics.mean(sample), statistics.stdev(sample))


@dataclass(frozen=True)
class CodeGeneration:
    """Table 1."""

    avr_per_facade_instruction: Spread
    proof_against_code: Spread


@dataclass(frozen=True)
class LfsrTimes:
    """Table 3: milliseconds for 1,536 bits."""

    unoptimised: float
    optimised: float
    c: float


@dataclass(frozen=True)
class PaperResult:
    code_generation: CodeGeneration
    lfsr: LfsrTimes
    c_compiler: str
    bytecode_lfsr: float  # ours, which is not the Java Card that the paper has in its place
    file_system: FileSystemResult


PAPER_CODE_GENERATION = CodeGeneration(Spread(3.05, 1.04), Spread(0.30, 0.03))
PAPER_LFSR = LfsrTimes(359, 310, 331)
PAPER_JAVA_CARD_LFSR = 26_250


def measure_paper(peers: Sequence[Peer]) -> PaperResult:
    kernels = load_suite("kernels")
    modules = [build(*kernel.sources) for kernel in kernels.values()]
    code_generation = CodeGeneration(
        Spread.of(map(avr_per_facade_instruction, modules)),
        Spread.of(map(proof_against_code, modules)),
    )
    unoptimised = measure(kernels["lfsr"], optimised=False)
    optimised = measure(kernels["lfsr"], peers)
    figures = (unoptimised.ours, optimised.ours, optimised.peers[optimised.best_peer])
    times = LfsrTimes(*(1000 * figure.cycles / CLOCK_HZ for figure in figures))
    bytecode = 1000 * measure_bytecode(kernels["lfsr"]).cycles / CLOCK_HZ
    file_system = measure_file_system(peers)
    return PaperResult(code_generation, times, optimised.best_peer, bytecode, file_system)


def avr_per_facade_instruction(module: Module) -> float:
    """Checks and arithmetic helpers count as AVR instructions. A label is no instruction."""
    image = Linker(bind_module(module)).link(Placement(0, 0, 0, abi.STATICS))
    statements = (statement for function in module.functions for statement in function.code)
    return len(image.lines) / sum(not isinstance(statement, Label) for statement in statements)


def proof_against_code(module: Module) -> float:
    """The bytes that the proof adds to the binary form, over the bytes without it."""
    code = _code_alone(module)
    size = len(binary.encode(_without_proof(code)))
    return (len(binary.encode(code)) - size) / size


def _code_alone(module: Module) -> Module:
    """Tables, line numbers and certificates are no code, and would make the proof look smaller."""
    nowhere = Source("", 0)
    functions = tuple(
        replace(
            function,
            code=tuple(replace(item, source=nowhere) for item in function.code),
            behaviour=None,
        )
        for function in module.functions
    )
    objects = tuple(replace(item, data=b"") for item in module.objects)
    return replace(module, functions=functions, objects=objects)


def _without_proof(module: Module) -> Module:
    functions = []
    for function in module.functions:
        code = tuple(
            replace(item, claim=None) if isinstance(item, Label) else item for item in function.code
        )
        functions.append(replace(function, code=code, requires=Claim(), ensures=Claim()))
    return replace(module, functions=tuple(functions))
