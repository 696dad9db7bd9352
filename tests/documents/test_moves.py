"""The plan of moves, against a plain model in which every document knows who it is."""

import itertools
import random

import pytest

from semiont_jobs.documents.moves import Known, places_of, plan_moves


def planned(before, after):
    """Plan for two lists of identity, name and content. Give each identity's new name, if it is found."""
    known = [Known(who, name, content, has_left=True) for who, name, content in before]
    found = {name: content for _, name, content in after}
    places = {place for name in found for place in places_of(name)}
    return plan_moves(known, found, is_vacated=lambda place: place not in places)


def expected(before, after):
    old = {who for who, _, _ in before}
    return {who: name for who, name, _ in after if who in old}


@pytest.mark.parametrize("seed", range(100))
def test_files_are_known_through_renames_swaps_edits_copies_and_deletions(seed):
    chance, fresh = random.Random(seed), map(str, itertools.count())
    before = [(next(fresh), f"/docs/{chance.choice(['', 'sub/'])}{at}.txt", next(fresh)) for at in range(12)]
    folder = chance.choice(["/docs/", "/papers/", "/wow!/"])
    files = [(who, name.replace("/docs/", folder), content) for who, name, content in before]
    # Most files stay as they are, so that the folder can be told.
    chance.shuffle(files)
    touched, after = files[:4], files[4:]
    while touched:
        who, name, content = touched.pop()
        match chance.choice(["edit", "rename", "delete", "copy and edit", "swap", "replace"]):
            case "edit":
                after.append((who, name, next(fresh)))
            case "rename":
                after.append((who, f"{folder}new/{next(fresh)}.txt", content))
            case "copy and edit" if folder == "/docs/":
                after += [(who, name, next(fresh)), (next(fresh), f"{name}.copy", content)]
            case "swap" if touched:
                other = touched.pop()
                after += [(who, other[1], content), (other[0], name, other[2])]
            case "replace" if touched:
                after.append((who, touched.pop()[1], content))
    after.sort(key=lambda one: one[1])
    stays_in_sub = sum("/sub/" in name for _, name, _ in files[4:])
    plan, wanted = planned(before, after), expected(before, after)
    if stays_in_sub > 2:
        assert plan.names == wanted
        assert plan.lost.keys() == (
            {who for who, _, _ in before} - wanted.keys() if folder != "/docs/" else set()
        )
    assert {who: plan.names[who] for who, _, _ in files[4:]} == {who: name for who, name, _ in files[4:]}
    assert len({*plan.names.values()}) == len(plan.names)


@pytest.mark.parametrize("seed", range(100))
def test_rows_are_known_through_insertions_deletions_edits_and_sorting(seed):
    chance, fresh = random.Random(seed), map(str, itertools.count())
    rows = [(next(fresh), next(fresh)) for _ in range(15)]
    rows[2:2], rows[9:9] = [("first twin", "same")], [("second twin", "same")]
    changed, is_sorted = [], chance.random() < 0.2
    for at, (who, content) in enumerate(rows):
        # Changes keep apart, since an insertion beside a deletion is an edit for all that anyone can tell.
        change = (
            chance.choice(["insert", "delete", "edit", None]) if at % 2 == 0 and content != "same" else None
        )
        if change == "insert":
            changed.append((next(fresh), next(fresh)))
        if change != "delete":
            changed.append((who, next(fresh) if change == "edit" and not is_sorted else content))
    if is_sorted:
        changed = sorted((one for one in changed if one in rows), key=lambda one: one[1])
    before, after = (
        [(who, f"{table}!/{at}", content) for at, (who, content) in enumerate(some, 1)]
        for table, some in (("/t.csv", rows), (chance.choice(["/t.csv", "/u.csv"]), changed))
    )
    assert planned(before, after).names == expected(before, after)


def test_an_attachment_goes_with_its_message():
    def box(*messages):
        for at, who in enumerate(messages, 1):
            yield who, f"/box!/message-{at}", who
            yield f"{who}'s", f"/box!/message-{at}!/logo.png", "logo"

    before, after = [*box("a", "b", "c")], [*box("b", "c")]
    assert planned(before, after).names == expected(before, after)


def test_of_equal_files_each_keeps_its_own_name():
    before = [(name, f"/docs/{name}", "same") for name in ("a.txt", "x/b.txt", "y/b.txt")]
    after = [(name, f"/papers/{name}", "same") for name in ("y/b.txt", "a.txt")]
    assert planned(before, after).names == expected(before, after)


@pytest.mark.parametrize(
    "renames",
    [
        {"m.eml": "n.eml", "z.zip!/m.eml": "y.zip!/m.eml", "z.zip!/other": "y.zip!/other"},
        {"m.eml": "n.eml", "z.zip!/m.eml": "y.zip!/m.eml"},
        {"m.eml": "z.eml", "z.zip!/docs/m.eml": "a.zip!/docs/m.eml"},
        {"a/m.eml": "y/m.eml", "b/m.eml": "x/m.eml", "b/other": "x/other"},
        {"a.zip!/m.eml": "y.zip!/m.eml", "b.zip!/m.eml": "x/m.eml", "b.zip!/other": "x/other"},
        {"a.zip!/m.eml": "y/m.eml", "a.zip!/other": "y/other", "b.eml": "x.zip!/m.eml"},
    ],
)
def test_of_equal_contents_each_goes_with_its_siblings_or_else_to_its_own_kind(renames):
    before, after = (
        sorted(((old, f"/docs/{name}", old[-3:]) for old, name in pairs), key=lambda one: one[1])
        for pairs in (zip(renames, renames, strict=True), renames.items())
    )
    assert planned(before, after).names == expected(before, after)


def test_one_file_out_of_many_is_no_renamed_folder():
    before = [(str(at), f"/disk/{at}.txt", str(at)) for at in range(9)]
    plan = planned(before, [("0", "/here/0.txt", "0")])
    assert (plan.names, plan.lost) == ({"0": "/here/0.txt"}, {})
