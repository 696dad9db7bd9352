"""The public surface as flat JSON, and the changes to it that would break a user's program.

An entry's name is its path, such as `semiont_jobs Library add name`, and its value is the facts that a
caller may rely on. Types, docstrings and the module in which a thing is defined are not among them.
"""

import dataclasses
import dis
import enum
import importlib
import inspect
import json
import types
import typing

import click
import pydantic

import semiont_jobs
from semiont_jobs import tasks
from semiont_jobs.cli.main import program
from semiont_jobs.settings import load_settings

MODULES = ("semiont_jobs", "semiont_jobs.extend", "semiont_jobs.testing")
IMPLEMENTED_BY_USERS = ("KnowledgeBase",)
OTHER_VARIABLES = {
    "CELERY_BROKER_URL": "redis://broker",
    "CELERY_RESULT_BACKEND": "redis://backend",
    "SEMIONT_JOBS_MODEL_TAG_ANNOTATION": "ollama:tagger",
    "SEMIONT_JOBS_QUEUE_GENERATION": "slow",
    "SEMIONT_OIDC_CLIENT_ID": "client",
    "SEMIONT_OIDC_CLIENT_SECRET": "secret",
    "SEMIONT_OIDC_ISSUER": "issuer",
}
"""Those that are not named after a field of the settings, each with a value to try."""


def describe():
    surface = dict(describe_command("command", program)) | dict(_tasks()) | dict(_settings())
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            surface |= describe_value(f"{module.__name__} {name}", getattr(module, name))
    return surface


def breaks(released, today):
    """A line for each change that is not a compatible addition."""
    found = [f"{name}: removed" for name in released if name not in today]
    for name, facts in today.items():
        if name not in released:
            if facts.get("required") and name.rpartition(" ")[0] in released:
                found.append(f"{name}: new and required")
            continue
        for fact in sorted({*released[name], *facts}):
            if not _holds(fact, old := released[name].get(fact), new := facts.get(fact)):
                found.append(f"{name}: {fact} was {old}, and is {new}")
    return found


def _holds(fact, old, new):
    if fact == "required":
        return old or not new
    if fact == "values" and (old, new) == (1, -1):
        return True  # an argument that takes any number still takes one
    if fact == "choices":
        return new is None or (old is not None and {*old} <= {*new})
    if isinstance(old, list):
        return {*old} <= {*(new or ())}
    return old is None or old == new


def describe_command(name, command):
    yield name, {}
    position = 0
    for parameter in command.get_params(context := click.Context(command, **command.context_settings)):
        info = parameter.to_info_dict()
        facts = {"values": 0 if info.get("is_flag") else info["nargs"]}
        facts |= _default(info["required"], bool(info["default"]) if info.get("is_flag") else info["default"])
        if info["multiple"]:
            facts["repeats"] = True
        if choices := info["type"].get("choices"):
            facts["choices"] = [*choices]
        if isinstance(parameter, click.Argument):
            position += 1
            yield f"{name} #{position}", facts
        else:
            yield from ((f"{name} {flag}", facts) for flag in (*info["opts"], *info["secondary_opts"]))
    if isinstance(command, click.Group):
        for word in command.list_commands(context):
            yield from describe_command(f"{name} {word}", command.get_command(context, word))


def describe_value(name, value):
    if isinstance(value, types.UnionType | tuple):
        yield name, {"includes": [one.__name__ for one in typing.get_args(value) or value]}
    elif inspect.isclass(value):
        yield from _class(name, value)
    elif inspect.isfunction(value):
        yield from _function(name, value)
    else:
        yield name, {"bases": _bases(type(value))}


def _tasks():
    for name, task in vars(tasks).items():
        if hasattr(task, "apply_async") and not inspect.isclass(task):
            yield f"semiont_jobs.tasks {name}", {"task": task.name}
            yield from _function(f"task {task.name}", task.run)


def _settings():
    defaults = load_settings({})
    yield "setting", {"home folder": defaults.home.name}
    for name, field in type(defaults).model_fields.items():
        yield f"setting {name}", _field(field)
    for variable, value in OTHER_VARIABLES.items():
        changed = [
            (name, new) for name, new in load_settings({variable: value}) if new != getattr(defaults, name)
        ]
        yield f"variable {variable}", {"sets": [f"{name}={new}" for name, new in changed]}


def _class(name, cls):
    yield name, {"bases": _bases(cls)}
    own = [base for base in reversed(cls.__mro__) if _package(base) == _package(cls)]
    if issubclass(cls, enum.Enum):
        yield from ((f"{name} {member}", {}) for member in cls.__members__)
        return
    members = {}
    for base in own:
        members |= dict.fromkeys(inspect.get_annotations(base))
        for initialiser in "__init__", "__post_init__":
            members |= dict.fromkeys(_set_by(vars(base).get(initialiser)))
        members |= vars(base)
    is_model = issubclass(cls, pydantic.BaseModel)
    duty = {"required": True} if cls.__name__ in IMPLEMENTED_BY_USERS else {}
    for member, value in members.items():
        is_private = member.startswith("_") and member not in ("__enter__", "__exit__")
        if is_private or (is_model and member == "model_config"):
            continue
        if is_model and member in cls.model_fields:
            field = cls.model_fields[member]
            generate = cls.model_config.get("alias_generator") or str
            yield f"{name} {member}", {"json": field.alias or generate(member), **_field(field)}
        elif isinstance(value, types.FunctionType | classmethod | staticmethod):
            is_unbound = inspect.isfunction(value)
            yield from _function(f"{name} {member}", getattr(cls, member), skip=is_unbound, **duty)
        else:
            yield f"{name} {member}", duty
    if issubclass(cls, tuple) or dataclasses.is_dataclass(cls) or _package(cls.__init__) == _package(cls):
        yield from _function(f"{name} ()", cls)


def _function(name, function, skip=0, **facts):
    yield name, {"call": "async" if inspect.iscoroutinefunction(function) else "plain", **facts}
    for position, one in enumerate([*inspect.signature(function).parameters.values()][skip:], 1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{name} {'*' if one.kind is one.VAR_POSITIONAL else '**'}", {}
            continue
        facts = _default(one.default is one.empty, one.default)
        if one.kind is not one.KEYWORD_ONLY:
            facts["position"] = position
        yield f"{name} {'#' * (one.kind is one.POSITIONAL_ONLY)}{one.name}", facts


def _field(field):
    choices = [*_literals(field.annotation)]
    return _default(field.is_required(), field.default) | ({"choices": choices} if choices else {})


def _literals(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        yield from typing.get_args(annotation)
    else:
        for inner in typing.get_args(annotation):
            yield from _literals(inner)


def _default(is_required, value):
    if is_required:
        return {"required": True}
    # Python's 20 and 20.0 are one default.
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return {"default": json.dumps(value, default=lambda _: "an object")}


def _bases(cls):
    """Those that a user can name in `except` or `isinstance`."""
    return [
        base.__name__
        for base in cls.__mro__[1:-1]
        if base.__name__ in semiont_jobs.__all__ or _package(base) in ("builtins", "celery", "pydantic")
    ]


def _set_by(initialiser):
    steps = dis.get_instructions(initialiser) if inspect.isfunction(initialiser) else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]


def _package(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0]


if __name__ == "__main__":
    print(json.dumps(describe()))
