import struct
import zlib

import pytest

from facade import binary, text
from facade.core import limits
from facade.core.errors import RefusedError
from facade.core.model import Module, Object
from facade.core.types import Kind

SAMPLE = text.parse(
    """module "m"
export @f(x: i16) -> i16
    x <- x + #-200
a: {x}
    return x
end""",
    "s",
)

# Worked out from the format as the manual gives it.
SAMPLE_BODY = bytes.fromhex(
    "00 01 6d"  # the new name "m"
    "01 00 01 66 01"  # one function: "f", an export
    "01 00 01 78 00 03 00"  # one parameter: "x", an i16, that reads
    "01 00 03 00 00"  # an i16 result, no variables, no local objects
    "03"  # three statements
    "00 01 03 00 03 00 01 2b 01 01 8f 03 00 03"  # x <- x + #-200:i16
    "00 00 01 73 03 00"  # at the new source "s", line 3, which is not inlined
    "05 00 01 61 01 01 00 03 07 00 00 00 00 00 04 04 00"  # a: {x} on line 4
    "04 01 00 03 00 04 05 00"  # return x on line 5
    "00 04 02 00 00 00 00 00 00"  # the function's line, two empty claims, and not bytecode
    "1f 00 00"  # it may have any effect, has no certificate, and is not copied
    "00 00 00 00 00"  # no objects, sticky arrays, layouts or AID, and not the default
    "00 00 00 00 00"  # no classes, instances, uses, rules or credentials
)


def sealed(body, version=3):
    return b"\x89FAC" + struct.pack("<HI", version, zlib.crc32(body)) + body


def refusal_of(data):
    with pytest.raises(RefusedError) as caught:
        binary.decode(data)
    return str(caught.value)


def test_the_format_is_as_documented():
    assert binary.encode(SAMPLE) == sealed(SAMPLE_BODY)
    assert binary.decode(sealed(SAMPLE_BODY)) == SAMPLE


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a FAÇADE module"),
        (b"\x7fELF\1\1\1\0\0\0\0", "not a FAÇADE module"),
        (b"\x89FAC\1", "the module is cut short"),
        (sealed(SAMPLE_BODY, version=1), "the module has format 1; this release reads 3"),
        (sealed(SAMPLE_BODY)[:-1], "the module is damaged: its checksum is wrong"),
        (sealed(SAMPLE_BODY + b"\0"), "the module has bytes after its end"),
        (sealed(b"\5"), "the module has an unknown tag or index"),
        (sealed(b"\x80" * 11), "the module has a number that is too long"),
        (sealed(b"\0\xff\xff\xff\xff\x7f"), "the module is cut short"),
        (sealed(b"\0\1\xff"), "the module has a name that is not printable text"),
        (sealed(b"\0\1\x1b"), "the module has a name that is not printable text"),
        (sealed(b"\0\x81\x20" + b"a" * 4097), "4097 bytes in a name, where the limit is 4096"),
        (sealed(b"\0\1m\xff\xff\x7f"), "2097151 entries in a list, where the limit is 50000"),
        (sealed(b"\0\1m\1\1\1\1\1" + b"\2\1" * 5000), "the module nests too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused(data, message):
    assert refusal_of(data) == message


def test_oversized():
    message = refusal_of(sealed(bytes(limits.MAX_MODULE_BYTES)))
    assert message == "the module is larger than the limit of 4194304 bytes"


def test_cut_anywhere():
    for length in range(len(SAMPLE_BODY)):
        assert refusal_of(sealed(SAMPLE_BODY[:length])) == "the module is cut short"


def test_any_flipped_bit_is_noticed():
    whole = sealed(SAMPLE_BODY)
    for bit in range(8 * len(whole)):
        assert refusal_of((int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)))


@pytest.mark.parametrize("size", [-1, 2**70])
def test_what_could_not_be_read_back_is_not_written(size):
    with pytest.raises(RefusedError, match="a number that its binary form cannot hold"):
        binary.encode(Module("m", objects=(Object("a", Kind.RAM, size),)))
