import pytest

from semiont_jobs.readers.opening import open_file
from semiont_jobs.readers.options import OpenOptions
from semiont_jobs.readers.parts import Part


class Opened:
    def __init__(self, found):
        self.parts = {one.name: one for one in found if isinstance(one, Part)}
        self.unread = {one.name: one for one in found if not isinstance(one, Part)}
        self.reasons = "\n".join(one.reason for one in self.unread.values())
        assert len(self.parts) + len(self.unread) == len(found)

    @property
    def texts(self):
        return {name: part.data.decode("utf-8-sig") for name, part in self.parts.items()}

    def warnings(self, name):
        return {one.code: one.message for one in self.parts[name].warnings}


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Opens a file as one that was found in a folder."""
    monkeypatch.chdir(tmp_path)

    def write_and_open(name, data, **options):
        (tmp_path / name).write_bytes(data)
        return Opened(list(open_file(name, OpenOptions(**options), is_named=False)))

    return write_and_open
