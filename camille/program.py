"""From what a user names as a program to a module with its proof. Nothing here is trusted."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from camille import cache, saving
from camille.generator.extension import bind_module
from camille.linker.linker import link_alone
from facade import binary, text
from facade.core import limits
from facade.core.errors import RefusedError, require
from facade.core.model import Label, Module, Role
from facade.core.proof import Claim
from facade.security.check import PolicyBrokenError
from facade.security.names import check_declarations
from facade.security.policy import Policy
from facade.tools.c import compile_c, quoted
from facade.tools.memory import arena_of as arena_of
from facade.tools.optimiser import optimise
from facade.tools.prover import certify, prove
from facade.verifier import verify
from firmware import INCLUDE_FOLDER, SERVICES_FOLDER, abi

FileName = str | os.PathLike[str]
Program = FileName | Module

_C, _TEXT, _BINARY = ".c", ".facade", ".fac"
_MAX_STATICS = abi.LARGE_RAM.max_statics  # a smaller card says so when it binds


def services() -> dict[str, Path]:
    """A service is NAME.c, alone or in a folder NAME with the files that it includes."""
    in_folders = [folder / f"{folder.name}.c" for folder in SERVICES_FOLDER.iterdir()]
    sources = [*SERVICES_FOLDER.glob("*.c"), *filter(Path.is_file, in_folders)]
    return {source.stem: source for source in sorted(sources, key=lambda path: path.stem)}


def path_of(program: FileName) -> Path:
    """A file, or the source of the shipped service of that name."""
    return services().get(os.fspath(program), Path(program))


def is_program(name: FileName) -> bool:
    return _suffix(name) in (_C, _TEXT, _BINARY)


def is_c(program: FileName) -> bool:
    return _suffix(program) == _C


def is_binary(program: FileName) -> bool:
    return _suffix(program) == _BINARY


def _suffix(program: FileName) -> str:
    """Its case does not count."""
    return path_of(program).suffix.lower()


def build(
    *programs: FileName,
    include: Sequence[FileName] = (),
    define: Sequence[str] = (),
    export: Sequence[str] | None = None,
    name: str | None = None,
    optimised: bool = True,
    bytecode: bool = False,
    policy: Policy | None = None,
) -> Module:
    """C sources, or one FAÇADE text or module. It is named after its first file by default.

    `export` names the C functions to export, beside the hooks and what is public; by default it is
    all that are not static. `bytecode` asks for every function to be bound as bytecode. The
    optimiser keeps each call that the security `policy` speaks of.
    """
    paths = [path_of(program) for program in programs]
    require(paths, None, "there is nothing to build")
    for path in paths:
        kinds = f"a .c, .facade or .fac file, or a service: {', '.join(services())}"
        require(is_program(path), None, f"{path}: a program is {kinds}")
        may_join = is_c(path) or len(paths) == 1
        require(may_join, None, f"{path}: only C comes in several files")
    name = name or paths[0].stem
    if not is_c(paths[0]):
        require(export is None, None, f"{paths[0]}: only the exports of C can be chosen")
        module = dataclasses.replace(_read_module(paths[0]), name=name)
        return _as_bytecode(module) if bytecode else module
    if len(paths) == 1 and paths[0] in services().values() and not include and export is None:
        return _build_service(name, paths[0], define, optimised, bytecode, policy)
    return _compile(name, paths, include, define, export, optimised, bytecode, policy)


def _compile(
    name: str,
    paths: Sequence[Path],
    include: Sequence[FileName],
    define: Sequence[str],
    export: Sequence[str] | None,
    optimised: bool,
    bytecode: bool,
    policy: Policy | None,
) -> Module:
    module = compile_c(name, paths, _header_folders(include), define, _MAX_STATICS, export)
    module = _as_bytecode(module) if bytecode else module
    if policy:
        check_declarations(policy, module)
    with quoting(paths, include):
        followed = _followed(module, policy)
        proved = prove(optimise(module, optimised, followed))
        # Sizes are only estimated, so code that is made for speed may turn out shorter. That of the
        # services does not, and the trial would triple their time to build.
        is_service = paths[0] in services().values()
        if proved.is_small and optimised and not proved.uses and not is_service:
            fast = prove(optimise(module, whole=followed, for_speed=True))
            proved = min(proved, fast, dataclasses.replace(fast, is_small=False), key=_code_bytes)
        # Some faults of the source, such as a returned local, show only to the verifier.
        return certify(verify(proved))


def _code_bytes(module: Module) -> float:
    try:
        return link_alone(bind_module(module, ram=abi.LARGE_RAM)).record.code_bytes
    except RefusedError:
        return math.inf


def hides_calls(module: Module, policy: Policy | None) -> bool:
    """Whether it must be built again, for that policy."""
    followed = _followed(module, policy)
    return any(item.is_copied and item.name in followed for item in module.functions)


def _followed(module: Module, policy: Policy | None) -> set[str]:
    """The exports whose calls the policy speaks of."""
    exports = (item.name for item in module.functions if item.role is not Role.PRIVATE)
    return {name for name in exports if policy and policy.follows_calls_of(module.name, name)}


def _as_bytecode(module: Module) -> Module:
    functions = tuple(dataclasses.replace(item, is_bytecode=True) for item in module.functions)
    cause = f"{module.name} is signed as native code: build it as bytecode, and sign that"
    require(functions == module.functions or not module.credentials, None, cause)
    return dataclasses.replace(module, functions=functions)


def _build_service(
    name: str,
    source: Path,
    define: Sequence[str],
    optimised: bool,
    bytecode: bool,
    policy: Policy | None,
) -> Module:
    """It is compiled once, and kept in the user's cache. The loader verifies it as any other."""
    cached = cache.module_path(source, (name, tuple(define), optimised, bytecode, _MAX_STATICS))
    try:
        module = _read_module(cached)
    except (OSError, RefusedError):  # missing or damaged
        module = _compile(name, [source], (), define, None, optimised, bytecode, None)
        cached.parent.mkdir(parents=True, exist_ok=True)
        saving.replace(cached, binary.encode(module), saving.PLAIN)
    if hides_calls(module, policy):
        return _compile(name, [source], (), define, None, optimised, bytecode, policy)
    return module


@contextlib.contextmanager
def quoting(programs: Sequence[FileName], include: Sequence[FileName] = ()) -> Iterator[None]:
    """A refusal that names a line of these C sources gets its file's path and the line's text."""
    try:
        yield
    except PolicyBrokenError:
        raise  # its line is the policy's
    except RefusedError as error:
        sources = [path for path in map(path_of, programs) if is_c(path)]
        raise quoted(error, sources, _header_folders(include)) from None


def _header_folders(include: Sequence[FileName]) -> list[Path]:
    return [*map(Path, include), INCLUDE_FOLDER]


def as_module(program: Program, policy: Policy | None = None) -> Module:
    return program if isinstance(program, Module) else build(program, policy=policy)


def save(module: Module, file: FileName) -> None:
    """Writes a .fac module or a .facade text, once what it is to hold has verified."""
    path = Path(file)
    require(_suffix(path) in (_TEXT, _BINARY), None, f"{path}: a module goes in .fac or .facade")
    verify(module)
    data = text.format_module(module).encode() if _suffix(path) == _TEXT else binary.encode(module)
    verify(_parse_module(data, path))
    if _suffix(path) == _TEXT and path.is_file():
        saving.require_replaceable(path)
        cause = f"{path} is not as `build` writes a text, so it may be a source, and is kept"
        require(_is_generated(path), None, cause)
    saving.replace(path, data, saving.PLAIN)


def _is_generated(path: Path) -> bool:
    """Comments, or a layout of its own, show that someone has written it."""
    written = _read_head(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        return not written or text.format_module(text.parse(written, path.name)) == written
    except RefusedError:
        return False


def _read_module(path: Path) -> Module:
    return _parse_module(_read_head(path), path)


def _read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(limits.MAX_MODULE_BYTES + 1)


def _parse_module(data: bytes, path: Path) -> Module:
    """A text that claims nothing is given a proof and a certificate. Else it is held to its own."""
    too_large = f"{path} is larger than the limit of {limits.MAX_MODULE_BYTES} bytes"
    require(len(data) <= limits.MAX_MODULE_BYTES, None, too_large)
    if _suffix(path) == _TEXT:
        module = text.parse(data.decode("utf-8-sig", "replace"), path.name)
        return module if _has_proof(module) else certify(verify(prove(module)))
    try:
        return binary.decode(data)
    except RefusedError as error:
        raise RefusedError(f"{path}: {error}") from None


def _has_proof(module: Module) -> bool:
    return any(
        Claim() != function.requires
        or Claim() != function.ensures
        or function.behaviour
        or any(isinstance(statement, Label) and statement.claim for statement in function.code)
        for function in module.functions
    )
