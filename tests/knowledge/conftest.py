import pytest

from semiont_jobs.knowledge.library import Library


@pytest.fixture
def library_file(tmp_path):
    return tmp_path / "new folder" / "library.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def library_url(request, library_file):
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql").new_database()
    return f"sqlite:///{library_file}"


@pytest.fixture
def library(library_url):
    library = Library(library_url)
    yield library
    library.close()
