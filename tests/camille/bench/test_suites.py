"""The recorded results, against implementations that we did not write."""

import base64
import functools
import hashlib
import itertools
import operator
import struct
import zlib

import pytest

from camille.bench.suites import SEED_CALLS, SUITES, expected_file, load_suite


def states(seed, count):
    for _ in range(count):
        seed = (seed * 25173 + 13849) % 0x10000
        yield seed


def noise(seed, count):
    return bytes(state >> 8 for state in states(seed, count))


def two_sums(values):
    running = list(itertools.accumulate(values))
    return sum(running) % 0x10000 << 16 | running[-1] % 0x10000


def sha1(seed):
    words = struct.unpack(">5I", hashlib.sha1(noise(seed, 150)).digest())
    return functools.reduce(operator.xor, words)


def crc32(seed):
    data = noise(seed, 300)
    return zlib.crc32(b"".join(data[start:] for start in range(0, 300, 75))) ^ zlib.adler32(data)


def base64_sums(seed):
    return two_sums(b"".join(base64.b64encode(noise(seed, size)) for size in (118, 119, 120)))


def heapsort(seed):
    records = sorted(((state >> 2) - 8192, tag) for tag, state in enumerate(states(seed, 120)))
    return two_sums(key % 0x10000 ^ tag for key, tag in records)


MODELS = {"sha1": sha1, "crc32": crc32, "base64": base64_sums, "heapsort": heapsort}


@pytest.mark.parametrize("name", MODELS)
def test_program_computes_what_its_name_says(name):
    results = tuple(MODELS[name](seed) for (seed,) in SEED_CALLS)
    assert load_suite("programs")[name].results == results


@pytest.mark.parametrize("suite", SUITES)
def test_every_source_is_in_its_suite(suite):
    sources = {path.stem for path in expected_file(suite).parent.glob("*.c")}
    assert sources == set(load_suite(suite))
