"""The last line of each file is a comment with the line and the cause of its refusal."""

from pathlib import Path

import pytest

import camille

FILES = sorted(Path(__file__).with_name("refused").glob("*.c"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_refusal(path):
    lines = path.read_text().splitlines()
    number, cause = lines[-1].removeprefix("// ").split(": ", 1)
    with pytest.raises(camille.RefusedError) as refusal:
        camille.build(path)
    quotation = lines[int(number) - 1].strip()
    assert str(refusal.value) == f"{path}:{number}: {cause}\n    {quotation}"
