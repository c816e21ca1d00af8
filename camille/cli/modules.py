"""The commands that make and check modules, and give them authors and rights."""

import re
from pathlib import Path
from typing import Annotated

import typer

import camille
from camille.cli.options import (
    Bytecode,
    Compiler,
    Components,
    Json,
    PolicyFile,
    Programs,
    With,
    files_of,
    system_components,
)
from camille.cli.output import note, say, say_json
from camille.program import check_alone
from camille.program.files import is_binary, is_program

Output = Annotated[
    str, typer.Option("-o", "--output", metavar="FILE", help="A .fac module or a .facade text.")
]
NewKey = Annotated[str, typer.Argument(metavar="FILE", help="The new key's file.")]
Subject = Annotated[str, typer.Argument(metavar="FILE", help="A program, or an author's key.")]
ModuleFile = Annotated[str, typer.Argument(metavar="MODULE", help="A .fac file, which is changed.")]
Right = Annotated[str, typer.Argument(metavar="RIGHT", help="Its name, as a policy gives it.")]
Holder = Annotated[
    str,
    typer.Argument(metavar="HOLDER", help="A .fac file, which is changed, or an identity in hex."),
]
AuthorKey = Annotated[str, typer.Option("--key", metavar="FILE", help="A key from `keygen`.")]
Certificates = Annotated[
    list[str] | None,
    typer.Option("--certificate", metavar="FILE", help="Add this right, from `grant -o`, too."),
]
CertificateFile = Annotated[
    str | None,
    typer.Option("-o", "--output", metavar="FILE", help="Write a certificate for `sign` to add."),
]


def build(
    programs: Programs,
    output: Output,
    compiler: Compiler,
    bytecode: Bytecode = False,
    policy_file: PolicyFile = None,
) -> None:
    path = Path(output)
    if any(path.resolve() == Path(program).resolve() for program in files_of(programs)):
        raise camille.RefusedError(f"{path}: the output would overwrite its own source")
    policy = None if policy_file is None else camille.read_policy(policy_file)
    compiler.check_exports(output)
    module = compiler.build(programs, policy, bytecode, path.stem)
    check_alone(module)
    camille.save(module, path)
    say(f"wrote {path}: {path.stat().st_size:,} bytes")


def verify(
    programs: Programs,
    compiler: Compiler,
    policy_file: PolicyFile = None,
    others: With = None,
    component: Components = None,
) -> None:
    others = others or []
    compiler.check_exports(programs[0], *others)
    if policy_file is not None:
        policy, components = camille.read_policy(policy_file), system_components(component)
        modules = [compiler.build([item], policy, is_dependency=True) for item in others]
        modules.append(compiler.build(programs, policy))
        with compiler.quoting([*others, *programs]):
            for remark in camille.verify_policy(policy, *modules, components=components):
                note(remark)
        rest = f", and it keeps to {policy_file}"
    elif others or component:
        raise typer.BadParameter("--with and --component go with --policy")
    else:
        module = compiler.build(programs)
        check_alone(module)
        used = ", ".join(use.extension for use in module.uses)
        rest = f"; its links to {used} are checked when it is loaded" if used else ""
    say(f"{', '.join(programs)}: verified{rest}")


def keygen(file: NewKey) -> None:
    say(camille.Author.new(file).identity.hex())


def identity(file: Subject, as_json: Json = False) -> None:
    if is_program(file):
        standing = camille.identify(file)
        own = standing.hash.hex()
        authors = sorted(author.hex() for author in standing.authors)
        rights = [{"right": right, "issuer": key.hex()} for key, right in sorted(standing.rights)]
    else:
        own, authors, rights = camille.Author.open(file).identity.hex(), [], []
    if as_json:
        say_json({"identity": own, "authors": authors, "rights": rights})
        return
    say(own)
    for author in authors:
        say(f"signed by {author}")
    for item in rights:
        say(f"granted {item['right']!r} by {item['issuer']}")


def sign(module: ModuleFile, key: AuthorKey, certificates: Certificates = None) -> None:
    _require_built(module)
    author = camille.Author.open(key)
    rights = map(camille.read_certificate, certificates or ())
    camille.save(camille.with_credentials(author.sign(module), *rights), module)
    say(f"{module}: signed by {author.identity.hex()}")


def grant(right: Right, holder: Holder, key: AuthorKey, output: CertificateFile = None) -> None:
    issuer = camille.Author.open(key)
    if re.fullmatch("[0-9a-fA-F]{64}", holder):
        if output is None:
            raise typer.BadParameter("a right for an identity needs a file", param_hint="-o")
        credential = issuer.grant(right, bytes.fromhex(holder))
    else:
        _require_built(holder, ", and an identity has 64 hex digits")
        credential = issuer.grant(right, camille.identify(holder).hash)
    if output is None:
        camille.save(camille.with_credentials(holder, credential), holder)
    else:
        camille.save_certificate(credential, output)
    say(f"{output or holder}: granted {right!r} by {issuer.identity.hex()}")


def _require_built(file: str, alternative: str = "") -> None:
    if not is_binary(file):
        cause = "credentials go in a .fac module, which `camille build` makes"
        raise camille.RefusedError(f"{file}: {cause}{alternative}")
