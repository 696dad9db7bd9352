"""Importing the module that a setting names as `python:MODULE:NAME`, and saying what went wrong in it."""

import importlib
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType

ADDRESS = re.compile(r"python:\s*(\w[\w.]*)\s*:\s*(\w+)")


def import_module(name: str) -> ModuleType:
    """Import a module, from the current folder too, as `celery -A` does."""
    sys.path.insert(0, here := str(Path.cwd()))
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(here)


def is_missing(error: BaseException, module: str) -> bool:
    return isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")


def place_of(error: BaseException, module: str) -> str:
    if isinstance(error, SyntaxError):
        return f" at {error.filename}, line {error.lineno}"
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module
    ]
    return f" at {frames[-1][0].f_code.co_filename}, line {frames[-1][1]}" if frames else ""
