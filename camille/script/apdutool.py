"""Scripts of the Java Card kit's apdutool: statements that end in a semicolon."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from camille.card.masking import HEADER_SIZE, MASK
from camille.script.scriptor import EXIT_WORD, RESET_WORD
from camille.script.steps import (
    MASKED,
    MAX_SCRIPT_SIZE,
    RESET,
    Echo,
    Step,
    parse_hex,
    quoted,
    within_limit,
)
from facade.core.errors import RefusedError, Source, require

_TOKEN = re.compile(
    r"""
      (?P<word> //aid/[^\s;]* )
    | (?P<directive> \#(?:define|undef|include|ifdef|ifndef|else|endif)\b .* )
    | (?P<comment> (?:\#|//) .* | /\* [\s\S]*? \*/ )
    | (?P<unclosed> /\* [\s\S]* | " [^"\n]* $ )
    | (?P<other> " [^"\n]* " | ; | [^\s;,"\#/]+ | / )
    | (?P<newline> \n )
    """,
    re.VERBOSE | re.MULTILINE,
)
_NUMBER = re.compile(r"0[xX](?P<hex>[0-9a-fA-F]{1,8})|(?P<octal>0[0-7]{0,8})|[1-9][0-9]{0,8}")
_BASES = {"hex": 16, "octal": 8, None: 10}
_HEX_PAIRS = re.compile(r"(?:[0-9a-fA-F]{2})+")


class _Token(NamedTuple):
    text: str
    source: Source


def is_language_of(text: str) -> bool:
    """Whether it has a `;`, other than after a reset or an exit that is plainly scriptor's."""
    is_plain = True  # so far it has no macro, string or block comment, which may hold those words
    line: list[str] = []
    for match in _TOKEN.finditer(text + "\n"):
        is_plain &= match.lastgroup != "directive" and not match[0].startswith(('"', "/*"))
        if match.lastgroup in ("word", "other"):
            line.append(match[0])
        elif "\n" in match[0]:
            first, _, rest = " ".join(line).partition(";")
            is_alone = is_plain and not rest.strip("; ")
            if is_alone and EXIT_WORD.search(first):
                return False
            if ";" in line and not (is_alone and RESET_WORD.search(first)):
                return True
            line = []
    return False


def parse(text: str, file: str) -> Iterator[Step | Echo]:
    reader = _Reader()
    statement: list[_Token] = []
    for token in _Macros().expanded(text, Source(file, 1)):
        if token.text.lower() == "exit" and not statement:
            return
        if token.text != ";":
            statement.append(token)
        elif statement:
            yield from reader.run(statement)
            statement = []
    if statement:
        cause = "this statement lacks its `;`, and other lines have one, as apdutool wants"
        raise RefusedError(cause, statement[0].source)


class _Macros:
    def __init__(self) -> None:
        self._bodies: dict[str, list[str]] = {}
        self._expanded_size = 0

    def expanded(self, text: str, start: Source) -> Iterator[_Token]:
        source = start
        for match in _TOKEN.finditer(text):
            match match.lastgroup:
                case "directive":
                    self._define(match[0], source)
                case "unclosed":
                    raise RefusedError("this comment or string is not closed", source)
                case "word" | "other":
                    yield from (_Token(word, source) for word in self._words(match[0], source))
            if lines := match[0].count("\n"):
                source = Source(source.file, source.line + lines)

    def _words(self, word: str, source: Source) -> list[str]:
        words = self._bodies.get(word, [word])
        self._expanded_size += sum(map(len, words))
        cause = f"with its macros, the script is larger than {MAX_SCRIPT_SIZE} characters"
        require(self._expanded_size <= MAX_SCRIPT_SIZE, source, cause)
        return words

    def _define(self, line: str, source: Source) -> None:
        directive, name, body, *_ = (*line.split(None, 2), "", "")
        require(directive == "#define", source, f"{directive} is not supported; #define is")
        require(name.isidentifier(), source, "#define needs a name")
        require("#define" not in body, source, "each #define needs a line of its own")
        self._bodies[name] = [token.text for token in self.expanded(body, source)]


class _Reader:
    """The card starts with power, so a script need not begin with `powerup`."""

    def __init__(self) -> None:
        self._is_extended = False
        self._has_power = True
        self._is_fresh = True  # nothing has been sent since the power came

    def run(self, statement: Sequence[_Token]) -> Iterator[Step | Echo]:
        match [token.text.lower() for token in statement]:
            case ["powerup" | "reset"]:
                if not self._is_fresh:
                    yield RESET
                self._has_power = self._is_fresh = True
            case ["powerdown"]:
                self._has_power = False
            case ["extended", "on" | "off" as setting]:
                self._is_extended = setting == "on"
            case ["contacted" | "contactless"] | ["output", "on" | "off"]:
                pass
            case ["delay", milliseconds] if milliseconds.isdecimal():
                pass  # a card that waits for a command has no clock
            case ["echo", text] if text.startswith('"'):
                yield Echo(statement[1].text[1:-1])
            case ["select", *_]:
                yield self._sent(_select(statement[1:], statement[0].source), statement)
            case ["send", _, *_] as words:
                end = words.index("to") if "to" in words else len(words)
                if end < len(words):
                    yield self._sent(_select(statement[end + 1 :], statement[0].source), statement)
                yield self._sent(self._apdu(statement[1:end], statement[0].source), statement)
            case _:
                yield self._sent(self._apdu(statement, statement[0].source), statement)

    def _sent(self, apdu: bytes, statement: Sequence[_Token]) -> bytes:
        require(self._has_power, statement[0].source, "the card has had no powerup since powerdown")
        self._is_fresh = False
        return within_limit(apdu, statement[0].source)

    def _apdu(self, tokens: Sequence[_Token], source: Source) -> bytes:
        """Both lengths are always written. On the line, an APDU with no data has no Lc."""
        written, width = _bytes_of(tokens), 2 if self._is_extended else 1
        form = "an apdutool APDU is CLA INS P1 P2 Lc data Le"
        require(len(written) >= HEADER_SIZE + 2 * width, source, f"too few bytes: {form}")
        header, lc = written[:HEADER_SIZE], written[HEADER_SIZE:][:width]
        data, le = written[HEADER_SIZE + width : -width], written[-width:]
        cause = f"Lc is {int.from_bytes(lc)}, and {len(data)} bytes lie between it and Le: {form}"
        require(int.from_bytes(lc) == len(data), source, cause)
        return header + b"\0" * self._is_extended + (lc + data if data else b"") + le


def _select(tokens: Sequence[_Token], source: Source) -> bytes:
    if len(tokens) == 1 and tokens[0].text.startswith("//aid/"):
        aid = parse_hex(tokens[0].text.removeprefix("//aid/").replace("/", " "), source)
    else:
        aid = _bytes_of(tokens)
    require(1 <= len(aid) <= 16, source, f"an AID has 1 to 16 bytes, not {len(aid)}")
    return bytes([0x00, 0xA4, 0x04, 0x00, len(aid)]) + aid + b"\0"


def _bytes_of(tokens: Sequence[_Token]) -> bytes:
    if tokens and all(_HEX_PAIRS.fullmatch(token.text) for token in tokens):
        cause = "with a `;` in the script, numbers are decimal, and these look like hex:"
        raise RefusedError(f"{cause} give each byte its 0x, or drop every `;`", tokens[0].source)
    data = b""
    for token in tokens:
        data = within_limit(data + _value_of(token, data), token.source)
    return data


def _value_of(token: _Token, before: bytes) -> bytes:
    text, source = token
    if text.startswith('"'):
        require("\N{REPLACEMENT CHARACTER}" not in text, source, "this string is not UTF-8")
        return text[1:-1].encode()
    require(MASK not in text, source, MASKED)
    number = _NUMBER.fullmatch(text)
    if number is None:
        cause = "is no number or command of apdutool, whose language a `;` selects"
        raise RefusedError(f"{quoted(text, before)} {cause}", source)
    value = int(text, _BASES[number.lastgroup])
    require(value <= 0xFF, source, f"{quoted(text, before)} is more than a byte")
    return bytes([value])
