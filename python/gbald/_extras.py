"""Imports of optional dependencies."""

import importlib
import platform
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import ``module``, or raise ``ImportError`` with the command that installs its extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        is_intel_mac = (platform.system(), platform.machine()) == ("Darwin", "x86_64")
        if is_intel_mac and extra in ("torch", "embed"):
            raise ImportError(
                f"this needs the extra gbald[{extra}], which cannot be installed on an Intel Mac "
                "because torch has no recent wheels for it; on Apple silicon, use an arm64 Python"
            ) from error
        raise ImportError(
            f"this needs {module.partition('.')[0]}, from the extra gbald[{extra}]; "
            f'in a clone of gbald, run: pip install ".[{extra}]"'
        ) from error
