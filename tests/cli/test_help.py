import pytest


@pytest.mark.parametrize("words", [(), ("jobs",)])
def test_a_group_with_no_command_prints_its_help(site, words):
    assert site.cli(*words, status=2).stderr == site.cli(*words, "--help").stdout
