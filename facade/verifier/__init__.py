"""The verifier: one pass over the declarations, and one over the code of each function."""

from facade.core.model import Module
from facade.core.scope import Symbols
from facade.verifier.declarations import check_module
from facade.verifier.findings import VerifiedModule
from facade.verifier.flow import check_flow


def verify(module: Module) -> VerifiedModule:
    """Raises RefusedError, or gives what a back end may rely on."""
    check_module(module)
    symbols = Symbols(module)
    functions = {item.name: check_flow(symbols.scope(item)) for item in module.functions}
    return VerifiedModule(module, symbols, functions)
