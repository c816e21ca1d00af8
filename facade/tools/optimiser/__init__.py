from facade.model import Module


def optimise(module: Module, fully: bool) -> Module:
    return module
