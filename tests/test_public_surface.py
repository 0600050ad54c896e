"""What is public stays: public_surface.txt lists it, and may only grow.

After adding something on purpose, write the list again with `python tests/test_public_surface.py`.
"""

import dataclasses
import importlib
import importlib.metadata
import inspect
from pathlib import Path

import pytest
import typer

import gbald
from gbald.cli import build_app

LISTING = Path(__file__).with_name("public_surface.txt")
PACKAGE = Path(gbald.__file__).parent
INTERNAL = ("_", "kernels", "cli")


def public_modules():
    paths = (path.relative_to(PACKAGE).with_suffix("") for path in PACKAGE.rglob("*.py"))
    names = ([part for part in path.parts if part != "__init__"] for path in paths)
    shown = (parts for parts in names if not any(part.startswith(INTERNAL) for part in parts))
    return sorted(".".join(["gbald", *parts]) for parts in shown)


def signature(call):
    def plain(parameter):
        default = parameter.default
        if callable(default) and default is not parameter.empty:
            default = default.__name__
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = inspect.signature(call).parameters.values()
    return inspect.Signature([plain(p) for p in parameters if not p.name.startswith("_")])


def members(kind):
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    own = [base for base in kind.__mro__ if base.__module__.startswith("gbald")]
    found = {name: value for base in reversed(own) for name, value in vars(base).items()}
    for name, value in sorted((found | {field.name: None for field in fields}).items()):
        value = getattr(value, "__func__", value)
        # scikit-learn adds the set_*_request methods to its estimators.
        if not name.startswith("_") and not name.endswith("_request"):
            is_method = inspect.isfunction(value)
            yield f"{name}{signature(value) if is_method else ''}"


def python_lines(name):
    module = importlib.import_module(name)
    for item in sorted(getattr(module, "__all__", [])):
        value = getattr(module, item)
        is_call = callable(value) and not getattr(value, "_is_protocol", False)
        yield f"{name}.{item}{signature(value) if is_call else ''}"
        if inspect.isclass(value):
            yield from (f"{name}.{item}.{member}" for member in members(value))


def command_lines():
    for name, command in sorted(typer.main.get_command(build_app()).commands.items()):
        for parameter in command.params:
            spellings = " ".join(parameter.opts + parameter.secondary_opts)
            default = "required" if parameter.required else parameter.default
            yield f"gbald {name} {spellings}: {default}"


def surface():
    lines = [line for name in public_modules() for line in python_lines(name)]
    return [*lines, *(f"strategy {name}" for name in gbald.strategy_names()), *command_lines()]


def test_the_public_surface_is_as_listed():
    for extra in ("torch", "skactiveml"):
        pytest.importorskip(extra)
    assert surface() == LISTING.read_text("utf-8").splitlines()


def test_the_version_is_the_installed_one():
    assert gbald.__version__ == importlib.metadata.version("gbald")


if __name__ == "__main__":
    LISTING.write_text("\n".join(surface()) + "\n", "utf-8")
