"""The binary form of a module. Each construct is described once, for writing and for reading."""

import dataclasses
import enum
import struct
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from facade.core import certificate, limits, model, policy, proof, types
from facade.core.errors import RefusedError, Source, require, require_at_most

_MAGIC = b"\x89FAC"
_VERSION = 3
_HEADER = struct.Struct("<4sHI")  # the magic, the version, and the CRC-32 of what follows
_MAX_NUMBER_BITS = 70
_MAX_DEPTH = 4 * limits.MAX_TYPE_DEPTH
_MAX_LIST = limits.MAX_INSTRUCTIONS  # no other list may be as long as a function's code
_MAX_TEXT_BYTES = 4 * limits.MAX_FILE_NAME_LENGTH


class _Stream:
    def __init__(self, data: bytes = b"") -> None:
        self.data = bytearray(data)
        self.position = 0
        self.depth = 0
        self.written: dict[tuple[int, object], int] = {}
        self.seen: dict[int, list[Any]] = {}

    def take(self, count: int) -> bytes:
        require(count <= len(self.data) - self.position, None, "the module is cut short")
        self.position += count
        return bytes(self.data[self.position - count : self.position])

    def write_number(self, number: int) -> None:
        if not 0 <= number < 1 << _MAX_NUMBER_BITS:
            raise RefusedError("the module has a number that its binary form cannot hold")
        while number > 0x7F:
            self.data.append(number & 0x7F | 0x80)
            number >>= 7
        self.data.append(number)

    def read_number(self) -> int:
        number = 0
        for shift in range(0, _MAX_NUMBER_BITS, 7):
            require(self.position < len(self.data), None, "the module is cut short")
            byte = self.data[self.position]
            self.position += 1
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise RefusedError("the module has a number that is too long")

    def read_index(self, count: int) -> int:
        index = self.read_number()
        require(index < count, None, "the module has an unknown tag or index")
        return index


class _Codec(NamedTuple):
    write: Callable[[_Stream, Any], None]
    read: Callable[[_Stream], Any]


def _mapped(codec: _Codec, encode: Callable[[Any], Any], decode: Callable[[Any], Any]) -> _Codec:
    return _Codec(lambda s, value: codec.write(s, encode(value)), lambda s: decode(codec.read(s)))


def _one_of(values: list[Any] | type[enum.Enum]) -> _Codec:
    members = list(values)
    return _Codec(
        lambda s, value: s.write_number(members.index(value)),
        lambda s: members[s.read_index(len(members))],
    )


def _many(item: _Codec) -> _Codec:
    def write(stream: _Stream, values: tuple[Any, ...]) -> None:
        stream.write_number(len(values))
        for value in values:
            item.write(stream, value)

    def read(stream: _Stream) -> tuple[Any, ...]:
        count = stream.read_number()
        require_at_most(count, _MAX_LIST, "entries in a list", None)
        return tuple([item.read(stream) for _ in range(count)])

    return _Codec(write, read)


def _record(build: Any, *fields: _Codec) -> _Codec:
    def write(stream: _Stream, value: Any) -> None:
        if not isinstance(value, tuple):
            value = [getattr(value, field.name) for field in dataclasses.fields(value)]
        for field, part in zip(fields, value, strict=True):
            field.write(stream, part)

    return _Codec(write, lambda s: build(*[field.read(s) for field in fields]))


def _union(cases: dict[type, _Codec]) -> _Codec:
    def write(stream: _Stream, value: Any) -> None:
        stream.write_number(list(cases).index(type(value)))
        cases[type(value)].write(stream, value)

    def read(stream: _Stream) -> Any:
        stream.depth += 1
        require(stream.depth <= _MAX_DEPTH, None, "the module nests too deeply")
        value = list(cases.values())[stream.read_index(len(cases))].read(stream)
        stream.depth -= 1
        return value

    return _Codec(write, read)


def _optional(item: _Codec) -> _Codec:
    def write(stream: _Stream, value: Any) -> None:
        stream.write_number(value is not None)
        if value is not None:
            item.write(stream, value)

    return _Codec(write, lambda s: item.read(s) if s.read_index(2) else None)


def _shared(item: _Codec) -> _Codec:
    """A value is written once, after a 0, and later as its number."""

    def write(stream: _Stream, value: Any) -> None:
        number = stream.written.get((id(item), value), 0)
        stream.write_number(number)
        if number == 0:
            item.write(stream, value)
            stream.seen.setdefault(id(item), []).append(value)
            stream.written[id(item), value] = len(stream.seen[id(item)])

    def read(stream: _Stream) -> Any:
        seen = stream.seen.setdefault(id(item), [])
        if number := stream.read_index(len(seen) + 1):
            return seen[number - 1]
        seen.append(item.read(stream))
        return seen[-1]

    return _Codec(write, read)


def _write_bytes(stream: _Stream, data: bytes) -> None:
    stream.write_number(len(data))
    stream.data += data


def _decode_text(data: bytes) -> str:
    require_at_most(len(data), _MAX_TEXT_BYTES, "bytes in a name", None)
    text = data.decode(errors="surrogateescape")
    require(text.isprintable(), None, "the module has a name that is not printable text")
    return text


def _fold_sign(number: int) -> int:
    """0, -1, 1, -2, ... become 0, 1, 2, 3, ..."""
    return 2 * number if number >= 0 else -2 * number - 1


def _unfold_sign(count: int) -> int:
    return count // 2 if count % 2 == 0 else -(count + 1) // 2


_COUNT = _Codec(_Stream.write_number, _Stream.read_number)
_NUMBER = _mapped(_COUNT, _fold_sign, _unfold_sign)
_BYTES = _Codec(_write_bytes, lambda s: s.take(s.read_number()))
_NAME = _shared(_mapped(_BYTES, str.encode, _decode_text))
_METHOD = _shared(_mapped(_BYTES, str.encode, _decode_text))
_CALLER = _shared(_mapped(_record(Source, _NAME, _COUNT), lambda s: (s.file, s.line), lambda s: s))
# Equal sources may differ in their callers, so it is their fields that are shared.
_SOURCE = _mapped(
    _shared(_record(Source, _NAME, _COUNT, _many(_CALLER))),
    lambda source: (source.file, source.line, source.callers),
    lambda source: source,
)
_KIND = _one_of([types.Kind(bits) for bits in range(8)])
_ACCESS = _one_of(types.Access)
_FLAG = _one_of([False, True])
# Nothing stands for no, so a module from before there was this flag keeps its bytes and its hash.
_LAST_FLAG = _Codec(
    lambda s, is_set: s.data.extend(b"\1" * is_set),
    lambda s: s.data[s.position :] == b"\1" and bool(s.take(1)),
)
_DOES = _one_of([types.Does(bits) for bits in range(types.Does.ALL.value + 1)])

_TYPE_CASES: dict[type, _Codec] = {}
_TYPE = _union(_TYPE_CASES)
_TYPE_CASES |= {
    types.Int: _one_of(types.Int),
    types.RefType: _record(types.RefType, _NAME),
    types.FunctionType: _record(types.FunctionType, _many(_TYPE), _optional(_TYPE), _DOES),
    types.InstanceType: _record(types.InstanceType, _NAME),
}

_PLACE = _record(proof.Place, _NAME, _COUNT)
_KNOWN = _record(proof.Known, _NAME, _KIND, _ACCESS, _optional(_PLACE), _optional(_NAME))
_ADDEND = _record(lambda *pair: pair, _NUMBER, _record(proof.Term, _NAME, _one_of(proof.Part)))
_BOUND = _record(proof.Bound, _many(_ADDEND), _optional(_NUMBER), _optional(_NUMBER))
_CLAIM = _record(proof.Claim, _many(_shared(_KNOWN)), _many(_shared(_BOUND)))

_OPERAND = _union(
    {
        model.Variable: _record(model.Variable, _NAME),
        model.Const: _record(model.Const, _NUMBER, _TYPE),
        model.Symbol: _record(model.Symbol, _NAME),
    }
)
_INVOKE = _mapped(
    _record(model.Invoke.spelled, _optional(_NAME), _OPERAND, _METHOD, _many(_OPERAND), _SOURCE),
    lambda item: (item.target, item.receiver, item.spelling, item.arguments, item.source),
    lambda item: item,
)
_STATEMENT = _union(
    {
        model.Invoke: _INVOKE,
        model.Jump: _record(model.Jump, _NAME, _SOURCE),
        model.JumpIf: _record(model.JumpIf, _OPERAND, _NAME, _SOURCE),
        model.JumpList: _record(model.JumpList, _OPERAND, _many(_NAME), _SOURCE),
        model.Return: _record(model.Return, _optional(_OPERAND), _SOURCE),
        model.Label: _record(model.Label, _NAME, _optional(_CLAIM), _SOURCE),
    }
)

_SLOT = _record(types.Slot, _COUNT, _TYPE, _KIND)
_LINK = _record(model.Link, _COUNT, _NAME, _COUNT, _COUNT, _NUMBER)
_OBJECT = _record(
    model.Object, _NAME, _KIND, _COUNT, _NAME, _BYTES, _many(_LINK), _FLAG, _NAME, _FLAG
)
_EFFECT = _shared(_record(certificate.Effect, _one_of(certificate.Action), _NAME))
_OUTCOME = _record(certificate.Outcome, _NUMBER, _COUNT)
_BEHAVIOUR = _record(
    certificate.Behaviour,
    _many(_record(certificate.Transition, _COUNT, _EFFECT, _COUNT, _optional(_OUTCOME))),
    _many(_record(lambda *pair: pair, _COUNT, _COUNT)),
    _many(_record(lambda *pair: pair, _NAME, _COUNT)),
    _COUNT,
)
_FUNCTION = _record(
    model.Function,
    _NAME,
    _one_of(model.Role),
    _many(_record(model.Parameter, _NAME, _TYPE, _ACCESS)),
    _optional(_TYPE),
    _many(_record(model.Declaration, _NAME, _TYPE)),
    _many(_OBJECT),
    _many(_STATEMENT),
    _SOURCE,
    _CLAIM,
    _CLAIM,
    _FLAG,
    _DOES,
    _optional(_BEHAVIOUR),
    _FLAG,
)
_CLASS = _record(
    model.Class, _NAME, _optional(_NAME), _SOURCE, _COUNT, _NAME, _KIND, _FLAG, _FLAG, _NAME
)
_FIELDS = _record(model.Fields, _NAME, _BYTES)
_RULE = _record(
    policy.Rule, _NAME, _one_of(policy.Binding), _shared(_BYTES), _NAME, _optional(_NAME), _SOURCE
)
_MODULE = _record(
    model.Module,
    _NAME,
    _many(_FUNCTION),
    _many(_OBJECT),
    _many(_record(model.Sticky, _NAME, _one_of(types.Int), _many(_NUMBER), _FLAG)),
    _many(_record(types.Layout, _NAME, _COUNT, _many(_SLOT))),
    _BYTES,
    _FLAG,
    _many(_CLASS),
    _many(_record(model.Instances, _NAME, _KIND, _COUNT, _NAME, _many(_FIELDS))),
    _many(_record(model.Use, _NAME, _many(_FUNCTION), _many(_CLASS), _BYTES)),
    _many(_RULE),
    _many(_record(policy.Credential, _BYTES, _NAME, _BYTES, _BYTES)),
    _LAST_FLAG,
)


def encode(module: model.Module) -> bytes:
    stream = _Stream()
    _MODULE.write(stream, module)
    return _HEADER.pack(_MAGIC, _VERSION, zlib.crc32(stream.data)) + stream.data


def decode(data: bytes) -> model.Module:
    require(data.startswith(_MAGIC), None, "not a FAÇADE module")
    cause = f"the module is larger than the limit of {limits.MAX_MODULE_BYTES} bytes"
    require(len(data) <= limits.MAX_MODULE_BYTES, None, cause)
    stream = _Stream(data)
    _, version, checksum = _HEADER.unpack(stream.take(_HEADER.size))
    cause = f"the module has format {version}; this release reads {_VERSION}"
    require(version == _VERSION, None, cause)
    is_whole = zlib.crc32(data[_HEADER.size :]) == checksum
    require(is_whole, None, "the module is damaged: its checksum is wrong")
    module: model.Module = _MODULE.read(stream)
    require(stream.position == len(data), None, "the module has bytes after its end")
    return module
