"""Many tests build the same programs. Within one run, each is optimised, proved and bound once.

Work is shared only behind the API: `camille.build`, a card, a report or a benchmark. A test that
calls a stage itself gets it done afresh, and so does all while any part of the product is patched.
Every load of a module still runs the verifier and the checker.
"""

import hashlib
import inspect
import io
import os
import pickle
import sys

import pytest

import camille.bench.report  # with which come the card and the reports
import camille.planner.tools
import camille.program
from camille.generator import extension

_WATCHED = ("avr_backend", "camille", "facade", "firmware")
_KEPT_EXTENSIONS = 100


class Shared:
    """Modules go through a folder, to the other workers too. Bound code stays in this process."""

    def __init__(self, folder):
        self._folder, self._extensions = folder, {}
        self._shortest = camille.program._shortest
        self._namespaces = []

    def install(self, patch):
        modules = [m for name, m in sys.modules.items() if name.partition(".")[0] in _WATCHED]
        patch.setattr(camille.program, "_shortest", self.shortest)
        patch.setattr(camille.planner.tools, "generate", self.generate)
        for module in modules:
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

    def generate(self, links, components, bytecode):
        def make():
            return extension.generate(links, components, bytecode)

        return self._bound(make, links.module, components, bytecode, links.ram, links.statics_at)

    def bind_module(self, *arguments, **keywords):
        call = inspect.signature(extension.bind_module).bind(*arguments, **keywords)
        call.apply_defaults()
        module, _, components, *options = call.args
        return self._bound(lambda: extension.bind_module(*call.args), module, components, *options)

    def _bound(self, make, module, components, *options):
        """Code that uses no other extension or component depends on nothing else of a card."""
        if module.uses or components or self._is_patched():
            return make()
        kept, key = self._extensions, _digest(module, options)
        kept[key] = kept.pop(key, None) or make()  # the latest to be used stands last
        if len(kept) > _KEPT_EXTENSIONS:
            del kept[next(iter(kept))]
        return kept[key]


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
