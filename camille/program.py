"""From what a user names as a program to a module with its proof. Nothing here is trusted."""

import os
from collections.abc import Sequence
from pathlib import Path

from facade import binary, limits, text
from facade.errors import RefusedError, require
from facade.model import Label, Module
from facade.proof import Claim
from facade.tools.c import compile_c
from facade.tools.optimiser import optimise
from facade.tools.prover import prove
from firmware import INCLUDE_FOLDER, SERVICES_FOLDER

Program = str | os.PathLike[str] | Module


def services() -> dict[str, Path]:
    return {source.stem: source for source in sorted(SERVICES_FOLDER.glob("*.c"))}


def path_of(program: str | os.PathLike[str]) -> Path:
    """A file, or the source of the shipped service of that name."""
    return services().get(os.fspath(program), Path(program))


def build(
    *programs: str | os.PathLike[str],
    include: Sequence[str | os.PathLike[str]] = (),
    define: Sequence[str] = (),
    name: str | None = None,
    optimised: bool = True,
) -> Module:
    """C sources, or one FAÇADE text or module. C is named after its first file by default."""
    paths = [path_of(program) for program in programs]
    require(paths, None, "there is nothing to build")
    for path in paths:
        cause = f"{path}: a program is a .c, .facade or .fac file,"
        cause += f" or a service: {', '.join(services())}"
        require(path.suffix in (".c", ".facade", ".fac"), None, cause)
        require(
            path.suffix == ".c" or len(paths) == 1, None, f"{path}: only C comes in several files"
        )
    if paths[0].suffix != ".c":
        return _read_module(paths[0])
    folders = [*map(Path, include), INCLUDE_FOLDER]
    return prove(
        optimise(compile_c(name or paths[0].stem, paths, folders, define), fully=optimised)
    )


def as_module(program: Program) -> Module:
    return program if isinstance(program, Module) else build(program)


def _read_module(path: Path) -> Module:
    """A text that claims nothing is given a proof. One that has its own is held to it."""
    with path.open("rb") as file:
        data = file.read(limits.MAX_MODULE_BYTES + 1)
    if path.suffix == ".facade":
        module = text.parse(data.decode("utf-8-sig", "replace"), path.name)
        return module if _has_proof(module) else prove(module)
    try:
        return binary.decode(data)
    except RefusedError as error:
        raise RefusedError(f"{path}: {error}") from None


def _has_proof(module: Module) -> bool:
    return any(
        Claim() != function.requires
        or Claim() != function.ensures
        or any(isinstance(statement, Label) and statement.claim for statement in function.code)
        for function in module.functions
    )
