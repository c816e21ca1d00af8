"""The commands that give a module an author and rights."""

import re
from typing import Annotated

import typer

import camille
from camille.cli.arguments import Json
from camille.cli.output import say, say_json

_IDENTITY = re.compile(r"[0-9a-fA-F]{64}")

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


def keygen(file: NewKey) -> None:
    """Make an author's key, and print its identity."""
    say(camille.Author.new(file).identity.hex())


def identity(file: Subject, as_json: Json = False) -> None:
    """Print what a policy knows a module or an author by."""
    from camille.program.files import is_program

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
    """Sign a module as its author."""
    _require_built(module)
    author = camille.Author.open(key)
    rights = map(camille.read_certificate, certificates or ())
    camille.save(camille.with_credentials(author.sign(module), *rights), module)
    say(f"{module}: signed by {author.identity.hex()}")


def grant(right: Right, holder: Holder, key: AuthorKey, output: CertificateFile = None) -> None:
    """Give a right to one module, or to all that an author signs."""
    issuer = camille.Author.open(key)
    if _IDENTITY.fullmatch(holder):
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
    from camille.program.files import is_binary

    if not is_binary(file):
        cause = "credentials go in a .fac module, which `camille build` makes"
        raise camille.RefusedError(f"{file}: {cause}{alternative}")
