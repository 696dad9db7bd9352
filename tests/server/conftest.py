import pytest

from tests.served import Served


@pytest.fixture
def served(site):
    """`semiont-jobs serve` on the embedded site. To change a setting first, make a `Served` yourself."""
    return Served(site)
