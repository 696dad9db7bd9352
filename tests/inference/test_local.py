"""The real recogniser. The first run downloads it."""

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.inference.registry import check_ability
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName

pytestmark = pytest.mark.timeout(900)


def found(site, text, types):
    site.configure(model=DEFAULT_MODEL)
    annotations = site.annotations(site.run(site.job(text, types)))
    positions = [(one["target"]["selector"][0], one["body"][0]["value"]) for one in annotations]
    return [(text[at["start"] : at["end"]], kind) for at, kind in positions]


def test_names_are_found_whole_whatever_stands_before_them(site):
    text = "🔭 In 1786 **Caroline\r\nHerschel** wrote from Paris to the Royal Society in London.\0"
    assert found(site, text, ["person", "Organisation", "Location"]) == [
        ("Caroline\r\nHerschel", "person"),
        ("Paris", "Location"),
        ("Royal Society", "Organisation"),
        ("London", "Location"),
    ]


def test_a_long_text_without_sentences_or_spaces_is_read_to_its_end(site):
    text = "word " * 700 + "!" * 700 + "x" * 3000 + ". Then Marie Curie went home."
    assert found(site, text, ["Person"]) == [("Marie Curie", "Person")]


@pytest.mark.parametrize(
    ("types", "cause"), [(["Disease"], "Person, Organization"), (None, "only finds names")]
)
def test_what_it_cannot_do_is_refused_with_the_way_out(types, cause):
    with pytest.raises(InputError, match=f"{cause}.*--model"):
        check_ability(ModelName.parse(DEFAULT_MODEL), types)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        check_ability(ModelName("local", str(tmp_path)), ["Person"])
