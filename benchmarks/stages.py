"""The way from a source to a checked image, a stage at a time, for whoever measures each."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from camille import Module, RefusedError
from camille.generator.extension import bind_module
from camille.planner.linking import link_alone
from facade.security import verify
from facade.tools.c import compile_c
from facade.tools.optimiser import optimise
from facade.tools.prover import certify, prove
from firmware import INCLUDE_FOLDER, abi

STAGES = ("front end", "optimiser", "prover", "native", "bytecode")


def stages_of(source: Path) -> Iterator[str]:
    """Gives the name of each stage when it is done. Binding includes verifying and checking."""
    module = compile_c(
        "shape", [source], [INCLUDE_FOLDER], (), max_statics=abi.SMALL_RAM.max_statics
    )
    yield "front end"
    module = optimise(module)
    yield "optimiser"
    module = certify(verify(prove(module)))
    yield "prover"
    link_alone(bind_module(module))
    yield "native"
    link_alone(bind_module(module, bytecode=True))
    yield "bytecode"


def fits(module: Module, bytecode: bool) -> bool:
    with contextlib.suppress(RefusedError):
        link_alone(bind_module(module, bytecode=bytecode))
        return True
    return False
