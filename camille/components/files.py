"""Reads a system builder's own components. Only the key holder names such a file: no module can."""

import inspect
import runpy
import traceback
from pathlib import Path

from camille.components.system import SystemComponent
from facade.core.errors import RefusedError, Source, require


def read_components(file: str | Path) -> list[SystemComponent]:
    """Runs the file, and gives one of each named subclass of SystemComponent that it defines."""
    path, module = Path(file), "camille_components"
    require(path.is_file(), None, f"{path}: there is no such file")
    try:
        defined = runpy.run_path(str(path), run_name=module).values()
        classes = [item for item in defined if inspect.isclass(item) and item.__module__ == module]
        components = [
            item()
            for item in classes
            if issubclass(item, SystemComponent) and hasattr(item, "name")
        ]
        for component in components:
            require(component.peer.module.functions, None, f"{component.name} has no signatures")
    except SyntaxError as error:
        raise RefusedError(error.msg, Source(str(path), error.lineno or 1)) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        kind = "" if isinstance(error, RefusedError) else f"{type(error).__name__}: "
        raise RefusedError(f"{place}: {kind}{error}") from None
    require(components, None, f"{path} defines no subclass of SystemComponent with a name")
    return components
