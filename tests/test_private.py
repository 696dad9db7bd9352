import os
import stat

import pytest

TYPES = '[Person]\nterms = ["Ada"]'


@pytest.fixture
def annotate(site):
    site.forks = False
    site.file("a.txt", "Ada met Bob."), site.file("person.toml", TYPES)

    def run(umask, *options):
        before = os.umask(umask)
        try:
            site.cli("annotate", "a.txt", "--entities", "@person.toml", *options)
        finally:
            os.umask(before)

    return run


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes(home):
    return {(path.is_dir(), mode(path)) for path in [home, *home.rglob("*")]}


def test_a_new_home_is_private_whatever_the_umask_and_an_export_is_not(site, annotate):
    annotate(0, "--detach")
    annotate(0, "--html", "page.html")
    site.library.ping()
    assert (site.folder / "home/library.db-wal").exists()
    assert modes(site.folder / "home") == {(True, 0o700), (False, 0o600)}
    assert mode(site.folder / "page.html") == 0o666


def test_a_home_that_was_given_to_a_group_stays_the_groups(site, annotate):
    (home := site.folder / "home").mkdir()
    home.chmod(0o2770)
    annotate(0o077, "--detach")
    annotate(0o077)
    assert modes(home) == {(True, 0o2770), (False, 0o660)}


@pytest.mark.parametrize(("others", "left"), [([], 0o700), (["notes.txt"], 0o755)])
def test_an_open_home_is_closed_but_for_what_is_not_ours(site, others, left):
    site.run(site.job("Ada Lovelace"))
    home = site.folder / "home"
    for path in [*(site.file(f"home/{name}", "") for name in others), home, *home.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)
    site.cli("resources", "list")
    assert [mode(home / name) for name in (".", "jobs", "library.db")] == [left, 0o700, 0o600]
    assert all(mode(home / name) == 0o644 for name in others)
