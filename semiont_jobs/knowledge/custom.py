"""A user's own knowledge base, named as `python:module:factory`."""

import importlib
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType

from semiont_jobs.errors import InputError, OutageError
from semiont_jobs.knowledge.port import KnowledgeBase


class FactoryError(OutageError, InputError):
    """The user's factory cannot be loaded. No job is to blame, so jobs wait."""


def make_knowledge_base(address: str) -> KnowledgeBase:
    if not (match := re.fullmatch(r"python:\s*(\w[\w.]*)\s*:\s*(\w+)", address)):
        raise FactoryError(
            "SEMIONT_JOBS_KB must have the form python:MODULE:FACTORY, such as python:myapp.kb:create"
        )
    name, factory = match.groups()
    try:
        module = _import(name)
        if not callable(getattr(module, factory, None)):
            raise FactoryError(f"SEMIONT_JOBS_KB: {module.__file__} has no function or class {factory!r}")
        made = getattr(module, factory)()
    except FactoryError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise FactoryError(
                f"SEMIONT_JOBS_KB: there is no module {name!r} in this folder or on PYTHONPATH"
            ) from None
        raise FactoryError(
            f"SEMIONT_JOBS_KB: {address} raised {type(error).__name__}{_place(error, name)}",
            detail=str(error),
        ) from None
    if missing := [method for method in ("content", "commit") if not callable(getattr(made, method, None))]:
        raise FactoryError(
            f"SEMIONT_JOBS_KB: what {factory} in {module.__file__} returns has no method {missing[0]!r}"
        )
    knowledge_base: KnowledgeBase = made
    return knowledge_base


def _import(name: str) -> ModuleType:
    """From the current folder too, as `celery -A` does."""
    sys.path.insert(0, here := str(Path.cwd()))
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(here)


def _place(error: Exception, module: str) -> str:
    if isinstance(error, SyntaxError):
        return f" at {error.filename}, line {error.lineno}"
    frames = [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module
    ]
    return f" at {frames[-1][0].f_code.co_filename}, line {frames[-1][1]}" if frames else ""
