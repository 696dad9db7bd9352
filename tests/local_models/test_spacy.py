"""Real spaCy pipelines, and the warning for a language that a finder does not know."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.inference.registry import check_embedder
from semiont_jobs.local_models.finders import check_ability, finder_warnings, open_finder
from semiont_jobs.local_models.labels import is_of_type
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName
from tests.servers import TOOLS
from tests.test_language import PROSE

pytestmark = [pytest.mark.timeout(300), pytest.mark.xdist_group("spacy")]

GERMAN = "Angela Merkel ist gestern nach Hamburg gefahren, um dort mit den Arbeitern über die Löhne zu reden."
DEFAULT = ModelName.parse(DEFAULT_MODEL)


def installed(name):
    folder = next((TOOLS / "spacy-pipelines").glob(f"**/{name}"), None) or pytest.skip(f"no {name}")
    return ModelName("spacy", str(folder))


@pytest.fixture(scope="module")
def german():
    return installed("de_core_news_sm")


@pytest.fixture(scope="module")
def english():
    return installed("en_core_web_sm")


def found(model, text, *units):
    check_ability(model, units)
    spans = open_finder(model).find(text, units)
    return [[text[one.start : one.end] for one in spans[unit]] for unit in units]


def saved(folder, language, *patterns):
    import spacy

    nlp = spacy.blank(language)
    if patterns:
        nlp.add_pipe("entity_ruler").add_patterns([*patterns])
    nlp.to_disk(folder)
    return ModelName("spacy", str(folder))


def test_the_command_annotates_under_a_cap_with_no_key(site, german):
    site.file("brief.txt", f"🔭 {GERMAN}")
    site.cli(
        "annotate", "brief.txt", "--entities", "Person,Location", "--model", german, "--max-cost", "0.01"
    )
    rows = site.cli("export", "--format", "csv").stdout
    assert "Angela Merkel" in rows
    assert "Hamburg" in rows


def test_a_text_past_spacys_own_limit_is_read_to_its_end(site, tmp_path):
    site.configure(model=saved(tmp_path / "rules", "de", {"label": "PER", "pattern": "Angela Merkel"}))
    text = f"{'Donaudampfschifffahrtsgesellschaft ' * 3000}{GERMAN} " * 10
    assert len(text) > 1_000_000
    spans = site.spans(site.run(site.job(text)))
    assert [text[start:end] for start, end in spans] == ["Angela Merkel"] * 10


def test_an_installed_pipeline_is_found_by_its_name(german, monkeypatch, tmp_path):
    (tmp_path / "de_core_news_sm").symlink_to(german.name)
    (tmp_path / "de_core_news_sm-3.8.0.dist-info").mkdir()
    (tmp_path / "de_core_news_sm-3.8.0.dist-info/METADATA").write_text(
        "Name: de_core_news_sm\nVersion: 3.8.0\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert found(ModelName.parse("spacy:de_core_news_sm"), GERMAN, "Person") == [["Angela Merkel"]]


def test_a_relative_folder_is_named_so_that_a_worker_finds_it(tmp_path, monkeypatch):
    model = saved(tmp_path / "model-best", "de")
    monkeypatch.chdir(tmp_path)
    assert ModelName.parse("spacy:model-best") == model


def test_labels_go_by_our_names_and_by_their_own(english):
    text = "In 1903 Marie Curie left France and crossed the Atlantic Ocean."
    assert found(english, text, "person", "Location", "GPE", "Date") == [
        ["Marie Curie"],
        ["France", "the Atlantic Ocean"],
        ["France"],
        ["1903"],
    ]


@pytest.mark.parametrize(
    ("label", "name", "expected"),
    [
        ("persName", "Person", True),
        ("PRS", "PER", True),
        ("OG", "Organisation", True),
        ("GPE_LOC", "Location", True),
        ("WORK_OF_ART", "Work of art", True),
        ("LOC", "GPE", False),
        ("DERIV_PER", "Person", False),
    ],
)
def test_each_pipelines_labels_are_mapped(label, name, expected):
    assert is_of_type(label, name) == expected


def test_only_the_recogniser_is_loaded(german):
    assert open_finder(german)._nlp.component_names == ["ner"]


def test_rules_keep_the_components_that_they_read(english, tmp_path):
    import spacy

    nlp = spacy.load(next(Path(english.name).glob("*/config.cfg")).parent, exclude=["parser", "ner"])
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "ANIMAL", "pattern": [{"LEMMA": "mouse"}]}])
    nlp.to_disk(tmp_path)
    assert found(ModelName("spacy", str(tmp_path)), "The mice ran away.", "Animal") == [["mice"]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_spans_are_exact_and_end_with_their_paragraph(german, newline):
    text = f"\n\n🔭\0 {GERMAN}\n{GERMAN}\n\nAngela Merkel\n \nHelmut Kohl\n".replace("\n", newline)
    assert found(german, text, "Person") == [["Angela Merkel"] * 3 + ["Helmut Kohl"]]


def test_threads_share_a_pipeline_and_its_vocabulary_does_not_grow(german):
    texts = [f"{GERMAN} Das war der Zug nummer{number}." for number in range(40)]
    strings = open_finder(german)._nlp.vocab.strings
    before = len(strings)
    with ThreadPoolExecutor(8) as pool:
        assert [*pool.map(lambda text: found(german, text, "Person"), texts)] == [[["Angela Merkel"]]] * 40
    assert len(strings) == before


def test_check_takes_a_pipeline_that_cannot_read_its_sentence(site, tmp_path):
    from semiont_jobs.workflows.check import check_model

    findings = check_model(
        saved(tmp_path / "rules", "ru", {"label": "PER", "pattern": "Кюри"}), site.app.settings
    )
    assert (findings.usable, findings.trials[0].right) == (True, None)


def test_what_it_cannot_do_is_refused(german):
    with pytest.raises(
        InputError, match="not know 'Date', only Location, Miscellaneous, Organization, Person"
    ):
        check_ability(german, ["Date"])
    with pytest.raises(InputError, match="For the built-in type, write Money"):
        check_ability(german, ["MONEY"])
    with pytest.raises(InputError, match="needs a language model"):
        check_ability(german, None)
    with pytest.raises(InputError, match="cannot be the embedder"):
        check_embedder(german)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fr_core_news_lg", "python -m spacy download fr_core_news_lg"),
        ("fr", "python -m spacy download fr_core_news_md, and name it as spacy:fr_core_news_md"),
        ("json", "not a spaCy pipeline"),
        ("/no/such/folder", "not a spaCy pipeline"),
    ],
)
def test_a_missing_pipeline_gets_its_install_command(name, message):
    with pytest.raises(InputError, match=message):
        check_ability(ModelName.parse(f"spacy:{name}"), ["Person"])


def test_a_missing_spacy_gets_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(
        InputError, match=r"semiont-jobs\[spacy\]' && python -m spacy download fr_core_news_md"
    ):
        check_ability(ModelName("spacy", "fr_core_news_md"), ["Person"])


def test_a_pipeline_without_entities_or_with_damaged_files_is_named(tmp_path):
    with pytest.raises(InputError, match="no component that finds entities"):
        check_ability(saved(tmp_path / "blank", "de"), ["Person"])
    model = saved(tmp_path / "damaged", "de", {"label": "PER", "pattern": "Kohl"})
    (tmp_path / "damaged/tokenizer").write_bytes(b"\xc1")
    with pytest.raises(InputError, match=r"cannot load.*Install it again"):
        open_finder(model)


@pytest.mark.parametrize(
    ("text", "declared", "advice"),
    [
        (PROSE["de"], None, "download de_core_news_md && semiont-jobs annotate FILE"),
        (PROSE["zh"], None, "--model spacy:zh_core_web_md"),
        (PROSE["fr"], "und", "--model spacy:fr_core_news_md"),
        ("Hei, Kari.", "no-NO", "--model spacy:nb_core_news_md"),
        ("Hallo, Kai.", "deu", "in German"),
        ("Merhaba, Ali.", "tr", "Use a language model"),
    ],
)
def test_the_default_model_warns_of_another_language(text, declared, advice):
    [warning] = finder_warnings(DEFAULT, text, declared)
    assert warning.code == "language-unknown-to-model"
    assert advice in warning.message


@pytest.mark.parametrize(
    ("text", "declared"),
    [
        (PROSE["en"], None),
        (PROSE["en"], "English"),
        ("Guten Tag, Kai.", None),
        (PROSE["de"], "EN-gb"),
        ("", "de"),
    ],
)
def test_english_and_what_is_too_short_get_no_warning(text, declared):
    assert finder_warnings(DEFAULT, text, declared) == []


def test_the_default_model_warns_of_text_without_capitals():
    assert [one.code for one in finder_warnings(DEFAULT, PROSE["en"].lower(), None)] == ["no-capitals"]


def test_a_pipeline_warns_by_its_own_language_without_its_weights(german, tmp_path):
    for name in ("meta.json", "config.cfg"):
        shutil.copy(next(Path(german.name).glob(f"*/{name}")), tmp_path)
    model = ModelName("spacy", str(tmp_path))
    assert finder_warnings(model, PROSE["de"], None) == []
    assert f"--model {DEFAULT_MODEL}" in finder_warnings(model, PROSE["en"], None)[0].message
    multilingual = saved(tmp_path / "xx", "xx", {"label": "PER", "pattern": "Kohl"})
    assert finder_warnings(multilingual, PROSE["ru"], None) == []
