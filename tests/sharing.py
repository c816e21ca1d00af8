"""Many tests build the same programs. Within one run, each is compiled and bound once.

Work is shared only behind the API: `camille.build`, a card, a report or a benchmark. A test that
calls a stage itself gets it done afresh, and so does all while any part of the product is patched.
Every load of a module still runs the verifier, and all code has passed the checker.
"""

import hashlib
import inspect
import io
import os
import pickle
import re
import sys
from pathlib import Path

import pytest

import benchmarks.bounds
import camille.bench.report  # with which come the card and the reports
import camille.loader.loader
import camille.program
from camille.generator import extension
from camille.linker import checked

_WATCHED = ("avr_backend", "camille", "facade", "firmware")
_ROOT = Path(__file__).parents[1]
_LONGEST_TEXT = 1 << 16
_KEPT = 200  # modules from the front end, and extensions


class Shared:
    """Proved modules go through a folder, to the other workers too. The rest stays in memory."""

    def __init__(self, folder):
        self._folder, self._kept = folder, {}
        self._compile_c, self._shortest = camille.program.compile_c, camille.program._shortest
        self._namespaces = []

    def install(self, patch):
        modules = [m for name, m in sys.modules.items() if name.partition(".")[0] in _WATCHED]
        patch.setattr(camille.program, "compile_c", self.compile_c)
        patch.setattr(camille.program, "_shortest", self.shortest)
        patch.setattr(camille.loader.loader, "pass_gate", self.pass_gate)
        for module in (*modules, benchmarks.bounds):
            if module is not extension and vars(module).get("bind_module") is extension.bind_module:
                patch.setattr(module, "bind_module", self.bind_module)
        owners = [module for module in modules if not module.__name__.startswith("camille.cli")]
        owners += [
            item
            for module in owners
            for item in vars(module).values()
            if isinstance(item, type) and item.__module__ == module.__name__
        ]
        self._namespaces = [(dict(vars(item)).items(), vars(item).items()) for item in owners]

    def _is_patched(self):
        return not all(then <= now for then, now in self._namespaces)

    def _once(self, make, *inputs):
        if self._is_patched():
            return make()
        kept, key = self._kept, _digest(*inputs)
        kept[key] = kept.pop(key, None) or make()  # the latest to be used stands last
        if len(kept) > _KEPT:
            del kept[next(iter(kept))]
        return kept[key]

    def compile_c(self, name, paths, folders, *options):
        def make():
            return self._compile_c(name, paths, folders, *options)

        texts = list(map(_whole_text, paths))
        if None in texts or not all(map(_is_ours, folders)):
            return make()
        return self._once(make, name, paths, texts, folders, options, os.environ.get("PATH"))

    def shortest(self, module, optimised, followed):
        if self._is_patched():
            return self._shortest(module, optimised, followed)
        path = self._folder / _digest(module, optimised, sorted(followed))
        if path.exists():
            return pickle.loads(path.read_bytes())
        result = self._shortest(module, optimised, followed)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(pickle.dumps(result))
        draft.replace(path)
        return result

    def pass_gate(self, links, generate):
        def make():
            return extension.extension_of(checked.pass_gate(links, generate))

        tools = generate.__self__
        options = tools.generator.is_bytecode, links.ram, links.statics_at
        tools.program = self._bound(make, links.module, tools.system, *options)
        return tools.program.checked

    def bind_module(self, *arguments, **keywords):
        call = inspect.signature(extension.bind_module).bind(*arguments, **keywords)
        call.apply_defaults()
        module, _, components, *options = call.args
        return self._bound(lambda: extension.bind_module(*call.args), module, components, *options)

    def _bound(self, make, module, components, *options):
        """Code that uses no other extension or component depends on nothing else of a card."""
        return make() if module.uses or components else self._once(make, module, options)


def _is_ours(path):
    """Then no test changes it."""
    return path.is_relative_to(_ROOT)


def _whole_text(path):
    """None if it may include a file that a test has written."""
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises for a long name)
        return None
    with path.open("rb") as file:
        text = file.read(_LONGEST_TEXT)
    rest = re.sub(rb"#include <\w[\w/]*\.h>", b"", text)
    is_whole = len(text) < _LONGEST_TEXT and (_is_ours(path) or b"include" not in rest)
    return text if is_whole else None


def _digest(*values):
    """Not `==`, which overlooks the calls that a line was inlined through."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer)
    pickler.fast = True  # equal values give equal bytes, whichever of their parts are one object
    pickler.dump(values)
    return hashlib.sha256(buffer.getvalue()).hexdigest()


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "modules"
    folder.mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        Shared(folder).install(patch)
        yield
