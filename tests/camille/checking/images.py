"""Real images as the checker is given them, and ways to change them afterwards."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import camille
from avr_backend.check.decoding import decode
from camille.checking.images import Submission
from camille.planner import tools
from firmware.abi import bytecode
from tests.avr_backend.bare import encode
from tests.facade.systems import read_modules

FOLDER = Path(__file__).with_name("subjects")
NOTHING = ("rjmp", 0)


@dataclass(frozen=True)
class Subject:
    """The last module of a file, on a card that has loaded them all."""

    name: str
    card: camille.Card
    submission: Submission


@functools.cache
def _modules_in(path):
    return read_modules(path) if path.suffix == ".facade" else [camille.build(path)]


@functools.cache
def subject(file, is_bytecode=False):
    *others, last = _modules_in(FOLDER / file)
    card = camille.Card.new()
    for module in others:
        card.load(module)
    with mock.patch.object(tools, "check_image", wraps=tools.check_image) as gate:
        card.load(last, bytecode=is_bytecode)
    return Subject(last.name, card, Submission.of(*gate.call_args.args))


def written(submission, address, data):
    at = address - submission.origin
    code = submission.code[:at] + data + submission.code[at + len(data) :]
    return dataclasses.replace(submission, code=code)


def bytes_of(submission, span):
    return submission.code[span.start - submission.origin : span.stop - submission.origin]


def native_code(submission, outline):
    span = range(outline.span.start, outline.bytecode.start)
    return decode(bytes_of(submission, span), span.start, lambda *fault: None)


def bytecode_of(submission, outline):
    """By address."""
    code, at = {}, outline.bytecode.start + 2
    while at < outline.span.stop:
        code[at] = bytecode.decode(bytes_of(submission, range(at, outline.span.stop)), at)
        at += code[at].size
    return code


class Mutant:
    """One routine of a subject, to be changed."""

    def __init__(self, subject, routine):
        self.subject, self.submission = subject, subject.submission
        self.grants = self.submission.grants
        self.outline = self.outline_of(routine)
        self.code = native_code(self.submission, self.outline)

    def outline_of(self, routine):
        return next(item for item in self.submission.outlines if item.name == routine)

    def find(self, name, *operands, last=False):
        """The first instruction that starts so."""
        code = self.code[::-1] if last else self.code
        return next(i for i in code if i.name == name and i.operands[: len(operands)] == operands)

    def find_bytecode(self, name):
        code = bytecode_of(self.submission, self.outline)
        return next((at, item) for at, item in code.items() if item.name == name)

    def after(self, instruction, count=1):
        return self.code[self.code.index(instruction) + count]

    def write(self, address, data):
        self.submission = written(self.submission, address, bytes(data))

    def put(self, instruction, *others):
        """In its place, and that of what follows if they are longer."""
        data = encode(*others)
        self.write(instruction.address, data + encode(NOTHING) * (len(data) < instruction.size))

    def drop(self, *instructions):
        for instruction in instructions:
            self.put(instruction, NOTHING)

    def aim(self, instruction, target):
        is_long = instruction.size == 4
        self.put(instruction, (instruction.name, (target - (not is_long) * instruction.end) // 2))

    def claim(self, **changes):
        outlines = [
            dataclasses.replace(item, **changes) if item.name == self.outline.name else item
            for item in self.submission.outlines
        ]
        self.submission = dataclasses.replace(self.submission, outlines=outlines)

    def record(self, **changes):
        patching = dataclasses.replace(self.submission.patching, **changes)
        self.submission = dataclasses.replace(self.submission, patching=patching)

    def unrelocate(self, address):
        relocations = dict(self.submission.patching.relocations)
        del relocations[address]
        self.record(relocations=relocations)

    def grant(self, **changes):
        grants = dataclasses.replace(self.grants, **changes)
        self.submission = dataclasses.replace(self.submission, grants=grants)
