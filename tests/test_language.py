import subprocess
import sys

import pytest

from semiont_jobs.language import detect_language, language_code, language_name, likely_region

PROSE = {
    "en": "The council met on Monday, and agreed that the harbour would stay shut until the storm had gone.",
    "de": "Der Rat hat am Montag beschlossen, dass der Hafen so lange geschlossen bleibt, bis der Sturm "
    "vorüber ist und die Schiffe wieder sicher auslaufen können.",
    "fr": "Le conseil a décidé lundi que le port resterait fermé jusqu'à ce que la tempête soit passée et "
    "que les navires puissent repartir.",
    "ru": "В понедельник совет решил, что порт останется закрытым для всех судов до конца шторма.",
    "zh": "市议会在星期一开会决定，港口将继续关闭直到风暴过去，所有船只都必须留在码头等待通知。",
    "ja": "市議会は月曜日に会議を開き、嵐が過ぎるまで港を閉鎖したままにすることを決めました。",
}
NAMES = ["Wojciech Szczęsny", "Ursula von der Leyen", "José María García de la Torre", "Nguyễn Thị Minh Khai"]


@pytest.mark.parametrize("code", PROSE)
@pytest.mark.parametrize("form", [str, str.upper, str.lower, lambda text: f"{text}\n" * 5000])
def test_prose_is_told_in_any_case_and_length(code, form):
    assert detect_language(form(PROSE[code])) == code


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Guten Morgen, Frau Weber.",
        "\n".join(NAMES * 20),
        ", ".join(NAMES * 20).upper(),
        " ".join(NAMES * 20),
        "id,city,total\n" + "17,São Paulo,3.50\n18,Köln,4.20\n" * 50,
        "3.14 15 92 65 " * 100,
        "https://example.org/der/die/das/und-so-weiter " * 30,
        "la la la la " * 100,
        "x" * 1_000_000,
    ],
    ids=range(10),
)
def test_what_is_not_prose_has_no_language(text):
    assert detect_language(text) is None


def test_a_long_text_is_not_judged_by_its_start():
    assert detect_language(PROSE["en"] * 50 + PROSE["de"] * 1000) == "de"


def test_plain_english_loads_no_classifier():
    program = (
        "import sys; from semiont_jobs.language import detect_language;"
        f"print(detect_language({PROSE['en']!r}), 'py3langid' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["en", "False"]


@pytest.mark.parametrize(
    ("tag", "name"),
    [
        ("de", "German"),
        ("el", "Greek"),
        ("sw", "Swahili"),
        ("pa", "Punjabi"),
        ("es", "Spanish"),
        ("pt-br", "Portuguese (Brazil)"),
        ("sr-Latn", "Serbian (Latin)"),
        ("zh-Hant", "Chinese (Traditional)"),
        ("zh-TW", "Chinese (Traditional, Taiwan)"),
        ("deu", "German (Germany)"),
        ("xx", "xx"),
        ("qaa", "qaa"),
        ("German", "German"),
    ],
)
def test_the_name_that_a_prompt_gives_a_tag(tag, name):
    assert language_name(tag) == name


def test_the_language_and_the_likely_region_of_a_tag():
    assert [*map(language_code, ["de-AT", "DE", "deu", "cmn", "und"])] == ["de", "de", "de", "zh", None]
    assert [*map(likely_region, ["de", "pt", "xx"])] == ["DE", "BR", "ZZ"]
