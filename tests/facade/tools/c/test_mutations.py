"""Sources with a few tokens changed are refused with their line, or else are well-typed FAÇADE.

A long run: CAMILLE_C_MUTANTS=20000 pytest tests/facade/tools/c/test_mutations.py
"""

import os
import random
from pathlib import Path

import pytest

from facade.core.errors import RefusedError
from facade.tools.c import compile_c
from facade.tools.c.lexer import scan
from facade.tools.c.preprocessor import preprocess
from facade.verifier import check_module
from firmware import INCLUDE_FOLDER

pytestmark = pytest.mark.slow

MUTANTS = int(os.environ.get("CAMILLE_C_MUTANTS", "45"))
FOLDER = Path(__file__).with_name("programs")
STRANGERS = """
    void char long unsigned _Bool struct union enum typedef static extern const inline auto sizeof
    case default goto return offsetof * & . -> = ? : , ; ... [0] [] () (void) {} {0} (void*) (char)
    0 -1 30000 0xFFFF 0x80000000 4294967295 1.0 "" 'uu' _Alignas(__camille_sticky)
    _Alignas(__camille_persistent) memcpy memset strlen checks
""".split()  # noqa: SIM905


def tokens_of(path):
    tokens = scan(preprocess(path, [INCLUDE_FOLDER], []))
    own = (token for token in tokens if not token.file.endswith("prelude.h"))  # it is read again
    return [token.text + "\n" * (token.text == ";") for token in own]


def mutated(tokens, chance):
    """Most changes keep a token's class, so that many mutants get past the parser."""
    tokens = list(tokens)
    start = tokens.index("failed_line")
    for _ in range(chance.choice((1, 1, 2))):
        at = chance.randrange(start, len(tokens))
        near = tokens[max(at - 150, 0) : at + 150]
        alike = [token for token in near if token[0].isalnum() == tokens[at][0].isalnum()]
        other = chance.choice(chance.choice((alike, alike, STRANGERS)))
        tokens[at : at + 1] = chance.choice(([other], [other], [other], [other, tokens[at]], []))
    return " ".join(tokens)


def test_no_mutant_gives_a_traceback_or_an_error_without_its_line(tmp_path):
    originals = [tokens_of(path) for path in sorted(FOLDER.glob("*.c"))]
    source, accepted = tmp_path / "mutant.c", 0
    for seed in range(MUTANTS):
        source.write_text(mutated(originals[seed % len(originals)], random.Random(seed)), "latin-1")
        try:
            module = compile_c("mutant", [source], [])
        except RefusedError as error:
            assert error.source.file == str(source) and error.quotation, (seed, str(error))
        else:
            check_module(module)
            accepted += 1
    assert 0 < accepted < MUTANTS
