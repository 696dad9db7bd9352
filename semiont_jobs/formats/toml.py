"""Reading the TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from semiont_jobs.formats.reading import read_text_file
from semiont_jobs.jobs.failures import InputError


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text_file(path), path)


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text + "\n")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
