import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def shelf(request, site):
    """An installation on each database, whose embedder is the scripted server's."""
    if request.param == "postgresql":
        site.configure(kb=request.getfixturevalue("postgresql").new_database())
    site.configure(embedder="openai:scripted", max_concurrency=1)
    return site
