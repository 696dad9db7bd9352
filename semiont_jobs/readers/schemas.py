"""Reading a user's tag schema."""

import json
from pathlib import Path

from pydantic import ValidationError

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.types.tags import TagSchema, built_in_schema
from semiont_jobs.text_files import read_text_file, read_toml
from semiont_jobs.wire import describe


def read_schema(name: str) -> TagSchema:
    """A built-in schema by its name, or a TOML or JSON file by its path."""
    if not any(sign in name for sign in "@./"):
        return built_in_schema(name)
    path = Path(name.removeprefix("@"))
    try:
        return TagSchema.model_validate(
            _read_json(path) if path.suffix.lower() == ".json" else read_toml(path)
        )
    except ValidationError as error:
        raise InputError(f"{path} is not a tag schema: {describe(error)}") from None


def _read_json(path: Path) -> object:
    text = read_text_file(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
