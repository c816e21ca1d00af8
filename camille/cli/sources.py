"""The files of a PROGRAM, and the options that say how its C is compiled."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

import camille

if TYPE_CHECKING:
    from camille.program.quoting import SourceTexts

Include = Annotated[
    list[str] | None, typer.Option("-I", metavar="FOLDER", help="Look for headers here too.")
]
Define = Annotated[
    list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")
]
Export = Annotated[
    list[str] | None,
    typer.Option("--export", metavar="NAME", help="Export only the functions that are so named."),
]


def files_of(words: Sequence[str]) -> list[str]:
    """A word may be several files with commas between them, unless a file has that name."""
    return [file for word in words for file in _split(word)]


def _split(word: str) -> list[str]:
    return [word] if os.path.exists(word) else word.split(",")  # noqa: PTH110 (it may be too long)


def take_program(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Parts the program that the words start with, which may be several C files, from the rest."""
    sources = itertools.takewhile(lambda word: word.lower().endswith(".c"), words)
    count = max(1, len(list(sources)))
    return list(words[:count]), list(words[count:])


@dataclass(frozen=True)
class Compiler:
    include: Include
    define: Define
    export: Export

    def for_dependencies(self) -> Compiler:
        """A bare name in --export is not meant for a program that is only there to link against."""
        qualified = [name for name in self.export or () if "." in name]
        return Compiler(self.include, self.define, qualified)

    def build(
        self,
        program: Sequence[str],
        name: str | None = None,
        bytecode: bool = False,
        policy: camille.Policy | None = None,
    ) -> camille.Module:
        name = name or _name_of(program)
        exports = (item.rpartition(".") for item in self.export or ())
        return camille.build(
            *files_of(program),
            include=self.include or (),
            define=self.define or (),
            export=[function for owner, _, function in exports if owner in ("", name)] or None,
            name=name,
            bytecode=bytecode,
            policy=policy,
        )

    def build_to_bind(
        self, program: Sequence[str], bytecode: bool, policy: camille.Policy | None = None
    ) -> camille.Module:
        """Only C is built for `bytecode`. Any other module keeps its identity, and is bound so."""
        from camille.program.files import is_c

        return self.build(program, bytecode=bytecode and is_c(files_of(program)[0]), policy=policy)

    @contextlib.contextmanager
    def built(
        self, program: Sequence[str], bytecode: bool = False, policy: camille.Policy | None = None
    ) -> Iterator[camille.Module]:
        module = self.build_to_bind(program, bytecode, policy)
        with self.quoting(program):
            yield module

    @contextlib.contextmanager
    def quoting(self, programs: Sequence[str]) -> Iterator[None]:
        """Where the loader or a policy refuses one of them, the message quotes its source."""
        from camille.program.quoting import quoting

        with quoting(files_of(programs), self.include or ()):
            yield

    def texts(self, programs: Sequence[str]) -> SourceTexts:
        from camille.program.quoting import SourceTexts

        return SourceTexts(files_of(programs), self.include or ())


def compiler_for(
    programs: Sequence[str], include: Include, define: Define, export: Export
) -> Compiler:
    """`programs` are all that the command builds, each by its first word."""
    names = {_name_of([program]) for program in programs}
    if export and not names:
        raise typer.BadParameter("--export needs a program")
    for owner, dot, _ in (item.rpartition(".") for item in export or ()):
        if dot and owner not in names:
            raise typer.BadParameter(f"--export names {owner!r}, which is no program here")
    return Compiler(include, define, export)


def _name_of(program: Sequence[str]) -> str:
    from camille.program import path_of

    return path_of(files_of(program)[0]).stem
