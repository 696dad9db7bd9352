"""Words in many languages, exact phrases, and what the embedder is trusted with, on both databases."""

import random
import unicodedata

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.inference.embedders import MULTILINGUAL_EMBEDDER
from semiont_jobs.knowledge.port import Chunk
from semiont_jobs.model_name import DEFAULT_EMBEDDER
from semiont_jobs.search import keywords
from semiont_jobs.search.ranking import rank
from semiont_jobs.search.terms import words_of

TEXTS = {
    "en": "The children were running to the harbour, and they watched the boats that came in with the tide.",
    "de": "Die alten Häuser am Fluss wurden im letzten Winter verkauft, weil niemand mehr dort leben wollte.",
    "ru": "Старые книги лежали на полке, и никто не хотел их читать долгими зимними вечерами.",
    "es": "Los pescadores vendían las naranjas en el mercado de la ciudad mientras llovía toda la mañana.",
    "tr": "Öğrenciler kitaplarını okuldan aldılar ve akşam olunca evlerine yürüyerek geri döndüler.",
    "el": "Οι άνθρωποι περπατούσαν στους δρόμους της πόλης και μιλούσαν για τον καιρό όλο το βράδυ.",
    "ar": "ذهب الطلاب إلى المَكتبة في الصباح الباكر وقرأوا كثيرا عن تاريخ المدينة القديمة.",
    "hi": "लड़कियों ने बाजार से बहुत सारी किताबें खरीदीं और शाम को अपने घर वापस चली गईं।",
    "th": "นักเรียนไปโรงเรียนทุกวันเพื่อเรียนภาษาไทยและคณิตศาสตร์กับคุณครู",
    "ja": "昨日は友達と一緒に東京タワーへ行って、美しい夜景を見ながら食事をしました。",
    "ko": "학생들은 도서관에서 책을 읽고 저녁이 되면 집으로 돌아가서 가족과 함께 밥을 먹습니다.",
    "vi": "Những người nông dân đã thu hoạch lúa trên cánh đồng rộng lớn trước khi mùa mưa bắt đầu.",
    "short": "Два стола.",
}
QUERIES = {
    "en": "runs",
    "de": "HAUS",
    "ru": "книгами",
    "es": "naranja",
    "tr": "KİTAPLAR",
    "el": "ανθρωπος",
    "ar": "مكتبة",
    "hi": "किताब",
    "th": "ภาษาไทย",
    "ja": "ﾀﾜｰ",
    "ko": "도서관",
    "vi": "dong",
    "short": "столами",
}


def put(library, name, text, vector=(1, 0), project="default"):
    """Index a text as one chunk, as if the default embedder had given this vector."""
    library.index.begin(resource_id := library.add(text, name=name, project=project), DEFAULT_EMBEDDER)
    library.index.add(resource_id, DEFAULT_EMBEDDER, [Chunk(0, len(text), 0, len(text), None, text, vector)])
    library.index.publish(resource_id, DEFAULT_EMBEDDER)


def ranked(library, query, embedder=DEFAULT_EMBEDDER):
    with library._database.reading() as connection:
        return rank(connection, "default", query, embedder, (1, 0), 50)


def test_another_form_of_a_word_is_found_in_each_language_of_one_project(library):
    for name, text in TEXTS.items():
        put(library, name, text, (0, 1))
    found = {
        name: [hit.name for hit in ranked(library, query) if hit.has_words] for name, query in QUERIES.items()
    }
    assert found == {name: [name] for name in TEXTS}
    assert [ranked(library, query)[0].name for query in QUERIES.values()] == [*QUERIES]


def test_meaning_counts_only_in_a_language_that_the_embedder_knows(library):
    put(library, "en", TEXTS["en"], (1, 1))
    put(library, "de", TEXTS["de"], (1, 0))
    put(library, "short", TEXTS["short"], (1, 0))
    assert ranked(library, "seaside")[0].name == "en"
    assert [hit.name for hit in ranked(library, "seaside", MULTILINGUAL_EMBEDDER)] == ["de", "short", "en"]


def test_repeats_brevity_rarity_and_order_count_by_the_projects_own_statistics(library):
    texts = {
        "long": "fox" + " hay" * 30,
        "once": "fox owl hen",
        "twice": "fox fox hen",
        "turned": "hen owl elk",
    }
    for name, text in texts.items():
        put(library, name, text)
    assert [hit.name for hit in ranked(library, "fox")] == ["twice", "once", "long", "turned"]
    assert [ranked(library, query)[0].name for query in ("fox elk", "hen owl", "owl hen")] == [
        "turned",
        "turned",
        "once",
    ]
    before = ranked(library, "fox elk")
    for number in range(5):
        put(library, str(number), "elk " * (number + 1), project="other")
    assert ranked(library, "fox elk") == before


def test_in_vietnamese_a_typed_tone_outweighs_repeats_of_another(library):
    put(library, "other tone", TEXTS["vi"] + " Bán bán bán.")
    put(library, "same tone", unicodedata.normalize("NFD", TEXTS["vi"] + " Bạn."))
    assert [ranked(library, query)[0].name for query in ("bạn", "ban")] == ["same tone", "other tone"]


def test_common_words_are_still_ranked_where_they_are_counted_from_a_sample(library, monkeypatch):
    for number in range(30):
        put(library, str(number), f"the entry {number}" + " owl" * (number % 3) + " elk" * (number == 7))
    queries = ("owl", "the elk", "the zebra")
    listed = [ranked(library, query) for query in queries]
    monkeypatch.setattr(keywords, "SAMPLED_ABOVE", 10)
    assert [ranked(library, query) for query in queries] == listed
    assert [sum(hit.has_words for hit in hits) for hits in listed] == [20, 1, 0]
    assert [library.searcher.has_words("default", query) for query in queries] == [True, True, False]


def test_an_exact_search_takes_whole_words_in_their_order_and_no_embedder(library):
    for name in ("en", "de", "ja"):
        put(library, name, TEXTS[name])
    put(library, "elsewhere", TEXTS["en"], project="other")
    for query, names in {
        "THE HARBOUR and\nthey": ["en"],
        "alten hauser": ["de"],
        "東京タワー": ["ja"],
        "京": ["ja"],
        "tide": ["en"],
        "harbour the": [],
        "were run": [],
        "children running": [],
        "京東": [],
        '"boats" OR NEAR(*': [],
    }.items():
        assert [hit.name for hit in library.search(query, exact=True)] == names, query
    with pytest.raises(InputError, match="a letter or a digit"):
        library.search("?!", exact=True)
    library.projects.entomb("default", only_if_due=False)
    assert library.search("tide", exact=True) == []


@pytest.mark.parametrize(("letters", "space"), [("abcdefgh", " "), ("山川日月木水火土金石田雨", "")])
def test_a_phrase_is_found_once_wherever_the_chunks_end(shelf, letters, space):
    chance = random.Random(1)
    words = [
        "".join(chance.choices(letters, k=chance.choice([2, 3, 9, 55]) if space else 3)) for _ in range(300)
    ]
    shelf.ingest(text := space.join(words))
    assert len(shelf.rows("SELECT id FROM chunks")) > 4
    for at in range(0, len(words) - 6, 5):
        phrase = space.join(words[at : at + chance.choice([4, 6, 20, 150])])
        [hit] = shelf.library.search(phrase, exact=True)
        assert (phrase in hit.text, hit.text) == (True, text[hit.start : hit.end])
        assert shelf.library.search(f"{phrase} absent", exact=True) == []


def test_the_command_says_first_when_the_words_are_nowhere(site):
    site.configure(embedder="openai:scripted")
    assert "nothing is searchable" in site.cli("search", "boats", "--exact").stderr
    site.ingest(TEXTS["en"])
    found, missed = site.cli("search", "boat"), site.cli("search", "zebra")
    assert (found.stderr, "with the query's words" in found.stdout) == ("", True)
    assert ("no passage has the query's words" in missed.stderr, "by meaning only" in missed.stdout) == (
        True,
        True,
    )
    assert [hit["hasWords"] for hit in site.cli_json("search", "the boats", "--exact")] == [True]
    assert site.cli("search", "boats", "--exact", "--limit", "1").stderr == ""
    turned = site.cli("search", "boats the", "--exact")
    assert (turned.stdout, "in this order" in turned.stderr) == ("", True)


def test_words_are_the_same_however_they_are_typed():
    assert words_of("ﬁn-Straße, Cafe\u0301 co\u00adop ЁЙ İı") == [
        "fin",
        "strasse",
        "cafe",
        "coop",
        "ей",
        "ii",
    ]
