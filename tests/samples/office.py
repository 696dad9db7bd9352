"""A letter, a workbook and a talk, as LibreOffice 7.4 saves them in each format."""

import gzip
from pathlib import Path

PEOPLE = {"letter": "Marta Lindqvist", "costs": "Tobias Okafor", "talk": "Helen Ward"}


def samples():
    """Each file's bytes and the person whom it names, by the file's name."""
    found = {}
    for file in sorted(Path(__file__).with_name("office_files").iterdir()):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        found[file.name.removesuffix(".gz")] = data, PEOPLE[file.name.partition(".")[0]]
    return found
