"""Scripts with an APDU a line. Those of scriptor are among them."""

import re
from collections.abc import Iterator

from camille.script.steps import RESET, Step, parse_apdu
from facade.core.errors import RefusedError, Source

# scriptor finds these anywhere in a line, and in this order.
EXIT_WORD, RESET_WORD = re.compile("(?i)exit"), re.compile("(?i)reset")

_COMMENT = re.compile(r"#|//")


def parse(text: str, file: str) -> Iterator[Step]:
    apdu = b""
    continued: Source | None = None  # the line that has ended in a backslash
    for number, line in enumerate(text.split("\n"), 1):
        source, words = Source(file, number), _COMMENT.split(line, 1)[0].strip()
        if EXIT_WORD.search(words):
            break
        if RESET_WORD.search(words):
            yield RESET
        elif words:
            apdu = parse_apdu(words.removesuffix("\\"), source, apdu)
            continued = source if words.endswith("\\") else None
            if apdu and not continued:
                yield apdu
                apdu = b""
    if continued:
        raise RefusedError("a backslash continues this APDU, and no more of it follows", continued)
