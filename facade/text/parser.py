"""Reads a module from text. Whether it makes sense is for the verifier to say."""

import functools
from typing import Any

import lark

from facade.core import limits, model
from facade.core.errors import RefusedError, Source, require, require_at_most
from facade.text import characters
from facade.text.builder import ModuleBuilder

MAX_LINES = 150_000
_LONGEST_QUOTATION = 100


def parse(text: str, file: str) -> model.Module:
    """A statement's source is its own line, unless an `at` line of its function says otherwise."""
    cause = f"{file} is larger than the limit of {limits.MAX_MODULE_BYTES} bytes"
    require(len(text) <= limits.MAX_MODULE_BYTES, None, cause)
    require("\0" not in text, Source(file, 1), characters.NOT_UTF_8)
    lines = characters.lines_of(text)
    require_at_most(len(lines), MAX_LINES, f"lines in {file}", None)
    try:
        tree = _parser().parse("\n".join(lines) + "\n")
        module: model.Module = ModuleBuilder(file).transform(tree)
    except lark.UnexpectedInput as error:
        raise _syntax_error(error, lines, file) from None
    except lark.exceptions.VisitError as error:
        if not isinstance(error.orig_exc, RefusedError):
            raise
        where = error.obj.line if isinstance(error.obj, lark.Token) else error.obj.meta.line
        raise RefusedError(str(error.orig_exc), Source(file, where or 1)) from None
    return module


def _syntax_error(error: lark.UnexpectedInput, lines: list[str], file: str) -> RefusedError:
    if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
        last = max((number for number, line in enumerate(lines, 1) if line.strip()), default=1)
        return RefusedError("syntax error: the text ends too soon", Source(file, last))
    line = lines[error.line - 1]
    rest = line[error.column - 1 :]
    found = repr(rest.split(" ")[0][:20]) if rest and not rest.startswith("//") else "end of line"
    cause = f"unexpected {found}" if rest[:1].isascii() else characters.stray(rest[0])
    quotation = line.expandtabs(4).strip()[:_LONGEST_QUOTATION]
    return RefusedError(
        f"syntax error at column {error.column}: {cause}",
        Source(file, error.line),
        "".join(character if character.isprintable() else "?" for character in quotation),
    )


class _EarlyBuilder(lark.Transformer[lark.Token, object]):
    """Builds the long parts of a line as they are read. A syntax tree takes a kilobyte a word."""

    _builder = ModuleBuilder("")  # those parts name no file

    def arguments(self, children: list[Any]) -> object:
        return self._builder.transform(lark.Tree("arguments", children))

    def claim(self, children: list[Any]) -> object:
        return self._builder.transform(lark.Tree("claim", children))


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark.open(
        "grammar.lark",
        rel_to=__file__,
        parser="lalr",
        propagate_positions=True,
        transformer=_EarlyBuilder(),
    )
