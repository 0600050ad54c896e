"""Imports point down the layers of docs/architecture.md, and enter a package by its front door."""

import ast
import importlib
from pathlib import Path

import gbald
from gbald._tasks import TASK_NAMES

ROOT = Path(gbald.__file__).parent
LAYERS = [
    {"kernels"},
    {"_statistics"},
    {"_tasks"},
    {"_model"},
    {"strategies"},
    {"datasets", "deep", "_plots", "geometry", "io"},
    {"_select", "_fit", "_features", "_verify"},
    {"experiments", "campaign", "integrations"},
    {"_web"},
    {"cli", "__main__", "__init__"},
]


def layer(name):
    """Whatever is not listed is shared by all layers."""
    return next((depth for depth, names in enumerate(LAYERS) if name in names), -1)


def imports():
    """(the importing file, the dotted parts of what it imports) for the whole package."""
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield path.relative_to(ROOT).with_suffix(""), (prefix + alias.name).split(".")


def importers(module):
    return {file.parts[0] for file, name in imports() if f"{'.'.join(name)}.".startswith(module)}


def test_no_import_points_up():
    upward = [
        (file, name)
        for file, name in imports()
        if name[0] == "gbald" and len(name) > 1 and layer(name[1]) > layer(file.parts[0])
    ]
    assert not upward


def test_a_package_is_entered_by_its_front_door():
    """A module is imported only from inside its own package, unless that package offers it."""

    def is_back_door(file, name):
        for depth in range(2, len(name) + 1):
            module = ROOT.joinpath(*name[1:depth]).with_suffix(".py")
            if module.exists() and module.parent not in (ROOT / file).parents:
                door = importlib.import_module(".".join(name[: depth - 1]))
                is_adapter = door.__name__ == "gbald.integrations" and module.stem[0] != "_"
                return not (is_adapter or module.stem in door.__all__)
        return False

    assert not [(f, name) for f, name in imports() if name[0] == "gbald" and is_back_door(f, name)]


def test_private_names_are_imported_only_inside_their_own_package():
    """``gbald.io._tables`` is for the files of ``gbald.io``; others import from ``gbald.io``."""

    def is_private_to_another_package(file, name):
        inside_gbald = name[1:]
        return any(
            part.startswith("_") and list(file.parts[:depth]) != inside_gbald[:depth]
            for depth, part in enumerate(inside_gbald)
        )

    ours = [(file, name) for file, name in imports() if name[0] == "gbald"]
    assert not [(file, name) for file, name in ours if is_private_to_another_package(file, name)]


def test_code_asks_the_task_and_does_not_compare_its_name():
    """The exceptions read and write the names in the stored results of a league."""
    comparing = set()
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Compare):
                texts = {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}
                if texts & set(TASK_NAMES):
                    comparing.add(path.relative_to(ROOT).as_posix())
    assert comparing <= {"experiments/_league/league.py", "experiments/_reports/league.py"}


def test_one_layer_imports_the_core_and_one_torch():
    assert importers("gbald._core.") == {"kernels"}
    assert importers("torch.") <= {"deep", "kernels"}
