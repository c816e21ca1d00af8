"""What scripts/trusted lists is small and stands alone, and the whole tree is in layers."""

import subprocess
from pathlib import Path

import grimp
import networkx as nx
import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = ("camille", "facade", "avr_backend", "firmware", "emulator")
MOST_PYTHON_LINES, MOST_CARD_LINES = 10_000, 5_000


@pytest.fixture(scope="module")
def trusted():
    listed = subprocess.run([ROOT / "scripts/trusted"], capture_output=True, text=True, check=True)
    return [Path(line) for line in listed.stdout.splitlines()]


@pytest.fixture(scope="module")
def imports():
    """Each as the files of the importer and of the imported, under TYPE_CHECKING too."""
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    return [
        (file_of(module), file_of(imported))
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
    ]


def file_of(module):
    path = Path(*module.split("."))
    return path / "__init__.py" if (ROOT / path).is_dir() else path.with_suffix(".py")


def lines_of(paths):
    return sum(len((ROOT / path).read_text().splitlines()) for path in paths)


def test_the_trusted_python_is_within_its_budget(trusted):
    assert Path("camille/loader/loader.py") in trusted
    assert lines_of(path for path in trusted if path.suffix == ".py") <= MOST_PYTHON_LINES


def test_the_card_is_within_its_budget(trusted):
    assert Path("firmware/kernel/start.S") in trusted
    assert lines_of(path for path in trusted if path.suffix != ".py") <= MOST_CARD_LINES


def test_trusted_code_imports_nothing_else_of_the_project(trusted, imports):
    assert [pair for pair in imports if pair[0] in trusted and pair[1] not in trusted] == []


def test_no_two_folders_import_each_other(imports):
    """camille/__init__.py only names the API, and imports each name when it is first used."""
    folders = nx.DiGraph(
        (importer.parent, imported.parent)
        for importer, imported in imports
        if importer != Path("camille/__init__.py")
    )
    assert [cycle for cycle in nx.strongly_connected_components(folders) if len(cycle) > 1] == []
