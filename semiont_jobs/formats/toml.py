"""Reading the TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from semiont_jobs.formats.reading import read_document, read_file
from semiont_jobs.jobs.failures import InputError


def read_toml(path: Path) -> dict[str, Any]:
    text = read_document(read_file(path)[0], "text/plain", name=str(path)).text
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
