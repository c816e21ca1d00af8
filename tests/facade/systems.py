"""Case files that hold several modules, in the order of loading, and commands to run on them.

"<alice>" stands for a key, and "<#name>" for the hash of a module. After a `module` line:

// signed by: alice
// granted: read by bob to alice    the holder is a key, or `itself`

A command stands on a line of its own, and gives a number, a trap's message, or nothing:

// call: extension.function 1 2 -> 3
// call: reset
"""

import dataclasses
import hashlib
import re
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from camille.program.signing import issue
from facade import text
from facade.interpreter import TrapError
from facade.linking.peers import hash_of
from tests.facade.case_files import remarks


class Command(NamedTuple):
    extension: str
    function: str = ""
    arguments: tuple[int, ...] = ()

    def __str__(self):
        name = f"{self.extension}.{self.function}" if self.function else "reset"
        return " ".join([name, *map(str, self.arguments)])


RESET = Command("")


def key_of(name):
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())


def identity_of(name):
    return key_of(name).public_key().public_bytes_raw()


def modules_in(whole, file, finish=lambda module: module):
    """`finish` may change a module before it is hashed and signed."""
    starts = [match.start() for match in re.finditer(r"^module ", whole, re.MULTILINE)]
    sources = {}
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        name = whole[start:].split('"')[1]
        sources[name] = "\n" * whole.count("\n", 0, start) + whole[start:end]

    def identity(match):
        return (hash_of(module(match[2])) if match[1] else identity_of(match[2])).hex()

    def module(name):
        source = re.sub(r"<(#?)(\w+)>", identity, sources[name])
        return _with_credentials(finish(text.parse(source, file)), source)

    return [module(name) for name in sources]


def _with_credentials(module, source):
    own = hash_of(module)
    signatures = [issue(key_of(name), own) for name in re.findall(r"// signed by: (\w+)", source)]
    rights = [
        issue(key_of(issuer), own if holder == "itself" else identity_of(holder), right)
        for right, issuer, holder in re.findall(r"// granted: (\w+) by (\w+) to (\w+)", source)
    ]
    return dataclasses.replace(module, credentials=(*module.credentials, *signatures, *rights))


def read_modules(path):
    return modules_in(path.read_text(encoding="utf-8"), path.name)


def read_commands(path):
    """Each command, with what it is to give."""
    commands = []
    for line in remarks(path, "call").values():
        call, _, outcome = line.partition(" -> ")
        name, *arguments = call.split()
        command = RESET if name == "reset" else Command(*name.split("."), (*map(int, arguments),))
        commands.append((command, outcome))
    return commands


def interpret(audited, command):
    """What the command gives, in the words of a case file."""
    if command == RESET:
        audited.interpreter.reset()
        return ""
    try:
        result = audited.call(command.function, command.arguments, command.extension)
    except TrapError as error:
        return error.trap.value
    return "" if result is None else str(result)
