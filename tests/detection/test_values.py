import json
import random
import subprocess
import sys
import time
from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from semiont_jobs.detection.values import ValueReader, finest

# Each case is a language, a text with its readings in «», and their values, with | between those of one.
DATES = [
    ("en", "this «1st day of January, 1998» and the «21st day of January 2003».", "1998-01-01; 2003-01-21"),
    ("en", "«June 1st, 2020», «Sept. 3, 2001», «MAY 3,2020»", "2020-06-01; 2001-09-03; 2020-05-03"),
    ("en", "on «March\n   27 ,   2006» or «5th   day\nof May, 2007»", "2006-03-27; 2007-05-05"),
    ("en", "the «twenty-first day of May, 2020», the «first of May 2020»", "2020-05-21; 2020-05-01"),
    ("en", "in «May 2020», the ___ day of «June, 2020»", "2020-05; 2020-06"),
    ("en", "page 3\n\n«May 2020»", "2020-05"),
    ("en", "«2020-05-03»T10:00, «2020/5/3», «2020-05»", "2020-05-03; 2020-05-03; 2020-05"),
    (
        "en",
        "«03-May-20», «3 May '99», «03MAY2020», «2020 May 3»;",
        "2020-05-03; 1999-05-03; 2020-05-03; 2020-05-03",
    ),
    ("en", "Fiscal 2019 «June 30, 2020» «May 1, 2021»", "2020-06-30; 2021-05-01"),
    ("en", "tomorrow, on May 3, in 2020, 31 February 2020, 13/13/2020, 2003-05, Mars 2020", ""),
    (
        "en",
        "1.2.3, 1.2.10, version 1.2.2020, 10.1.12.20, 555-12-2020, 1/2, 1/2/3, 20-10-15, a/2020/05/03",
        "",
    ),
    ("en", "Exhibit 10 «May 2020», 10/20/30 mg, the «[3rd] day of May 2020»", "2020-05; 2020-05-03"),
    ("en", "«2020-05-03»/«2020-06-04»", "2020-05-03; 2020-06-04"),
    ("en", "they march 2000 miles", ""),
    ("en", "«03/04/2020», «4/4/2020»", "2020-03-04|2020-04-03; 2020-04-04"),
    ("en-US", "«8/4/10», «8/4/50»", "2010-08-04; 1950-08-04"),
    ("en-GB", "«03/04/2020»", "2020-04-03"),
    ("en-CA", "«03/04/2020»", "2020-03-04|2020-04-03"),
    ("en", "«03/04/2020»-«25/04/2020»", "2020-04-03; 2020-04-25"),
    ("en-GB", "«03/04/2020», «4/25/2020»", "2020-03-04; 2020-04-25"),
    ("en", "«3/4/2020» «4/25/2020» «25/4/2020»", "2020-03-04|2020-04-03; 2020-04-25; 2020-04-25"),
    ("en", "«3/4/2020», or «April 3, 2020»", "2020-04-03; 2020-04-03"),
    ("en", "«3/4/2020» «3 April 2020» «4 March 2020»", "2020-03-04|2020-04-03; 2020-04-03; 2020-03-04"),
    (
        "de",
        "«03.04.2020», «4. März 2020», «03.04.20», «12/25/2020»",
        "2020-04-03; 2020-03-04; 2020-04-03; 2020-12-25",
    ),
    ("de", "Abschnitt 10.11.12 und 1.2.10, «3. 4. 2020»", "2020-04-03"),
    ("fr", "le «1er mai 2020», «3 févr. 2021», «03/04/2020»", "2020-05-01; 2021-02-03; 2020-04-03"),
    ("es", "el «3 de mayo de 2020», en «mayo del 2021»", "2020-05-03; 2021-05"),
    ("ru", "«3 мая 2020» г., «5 января 2021»г.", "2020-05-03; 2021-01-05"),
    ("zh", "于«2020年5月3日»和«２０２１年６月»签", "2020-05-03; 2021-06"),
    ("hr", "«3. listopada 2020».", "2020-10-03"),
    (None, "«3. März 2020», 3 listopada 2020", "2020-03-03"),
    (
        None,
        "Der Vertrag wurde am «03.04.2020» geschlossen und gilt so lange, "
        "bis er von einer der beiden Seiten schriftlich gekündigt wird.",
        "2020-04-03",
    ),
    ("x-nonsense", "«3 May 2020»", "2020-05-03"),
]
NUMBERS = [
    (
        "en",
        "«1,200», «3.50», «-4», «−0.5», «.25», «45»%, «12,34,567»",
        "1200; 3.5; -4; -0.5; 0.25; 45; 1234567",
    ),
    (
        "de",
        "«1.200» und «1,200» und «1 200,5» und «3 Mio». und «2 Billionen»",
        "1200; 1.2; 1200.5; 3000000; 2000000000000",
    ),
    (None, "«1.200», «0.200», «3 Mio».", "1.2|1200; 0.2; 3000000"),
    (None, "«1.200», «1.234,56»", "1200; 1234.56"),
    ("es", "«1,200»; «5 mil millones»", "1.2|1200; 5000000000"),
    ("es-MX", "«1,200»", "1200"),
    ("de-CH", "«1’200.50»", "1200.5"),
    ("en", "«2.5 million», «5k», «3 lakh», «5» m, «5»mg, £«5m»", "2500000; 5000; 300000; 5; 5; 5000000"),
    ("en", "«forty-two», «thirty (30)» days, «one hundred and five», «a million»", "42; 30; 105; 1000000"),
    ("en", "«two point five million», «two» («5»%)", "2500000; 2; 5"),
    (
        "en",
        "half a million, several hundred, two thirds, nineteen ninety-eight, the third, two and a half",
        "",
    ),
    ("de", "ein Haus, «zweiundvierzig» Tage, «eine Million»", "42; 1000000"),
    ("fr", "«quatre-vingt-dix» pour cent", "90"),
    (
        "en",
        "A12, COVID-19, 10-K, 1.2.3, 3rd, 007, 555-123-4567, 10:30, 1/2, 3 1/2, [1,5], 401k, 3 × 10^5",
        "",
    ),
    ("en", "two dozen, 5 M people, (555) 123-4567, +1 555 123 4567", ""),
    ("en", "«12 345» patients, +«5», page -«2»-", "345|12345; 5; 2"),
    ("en", "«two» \ud800", "2"),
    ("de", "192.168.100.200", ""),
    ("en", "May 3, 2020, 03/04/2020, June 5", ""),
    ("en", "«10»-«20», a «30»-day term, 2 to «3 million»", "10; 20; 30; 3000000"),
    ("en", "«100» «200» «300»", "100; 200; 300"),
    ("en", "«10 000» and «12 345»", "10000; 12345"),
    ("zh", "共«1亿2000万»人，«3万5000»个", "120000000; 35000"),
]
AMOUNTS = [
    ("en-US", "«$1,500.50», «$2.5 million», «$5M», «$ 7»", "1500.5 USD; 2500000 USD; 5000000 USD; 7 USD"),
    ("en", "«$5», «five thousand dollars», «£5m», «€3bn»", "5 $; 5000 $; 5000000 GBP; 3000000000 EUR"),
    ("en", "«$5». All sums are in Canadian dollars.", "5 CAD"),
    ("en", "«$5» and «USD 6»", "5 USD; 6 USD"),
    ("en", "«$5» («US$3»)", "5 $; 3 USD"),
    ("en", "«$5», «USD $6», «$7 CAD», «A$8»", "5 $; 6 USD; 7 CAD; 8 AUD"),
    ("en-US", "«$5». All sums are in Canadian dollars.", "5 $"),
    ("en-AU", "«$5» («US$3»)", "5 AUD; 3 USD"),
    ("en-US", "«Five Thousand Dollars ($5,000.00)»", "5000 USD"),
    ("en-US", "«five dollars and fifty cents»; «Ten and 25/100 Dollars»", "5.5 USD; 10.25 USD"),
    (
        "en-US",
        "«-$5», «$-6», «$(1,200)», («$7»), «$5»-«$8»",
        "-5 USD; -6 USD; -1200 USD; 7 USD; 5 USD; 8 USD",
    ),
    ("en", "«EUR 5», «EUR5», «5EUR», «1.234,56 €», «5,50 €»", "5 EUR; 5 EUR; 5 EUR; 1234.56 EUR; 5.5 EUR"),
    ("de", "«1.234,56 €», «3 Mio. Euro», «5,- €», «-4 US-Dollar»", "1234.56 EUR; 3000000 EUR; 5 EUR; -4 USD"),
    ("fr", "«3 millions d’euros», «1 200 €», «2 M€», «un euro»", "3000000 EUR; 1200 EUR; 2000000 EUR; 1 EUR"),
    ("en-IN", "«₹12,34,567», «Rs. 5 crore»", "1234567 INR; 50000000 INR"),
    ("ru", "«5 млн руб».", "5000000 RUB"),
    ("ja", "価格は«3万円»と«¥500»です", "30000 JPY; 500 JPY"),
    ("de", "5 T€, 5€50, 5 Euro 50; «EUR 5 Mill».", "5000000 EUR"),
    ("es", "«2 mil 500 euros»", "2500 EUR"),
    ("en", "a) «£5» b) «£5 mil» («£5 m»,)", "5 GBP; 5000000 GBP; 5000000 GBP"),
    ("sv", "«50 kr».", "50 SEK"),
    (None, "«1.200 €»", "1.2 EUR|1200 EUR"),
    ("en-US", "2020 «$5» 2021 «$ 6» «$ 7»", "5 USD; 6 USD; 7 USD"),
    ("de", "«5 €» «6 €»\n«7 €»\n2020", "5 EUR; 6 EUR; 7 EUR"),
    ("en", "1,200, TOP 10, PHP 7, 5 pounds, 50 cents, Euro 2020, 5 European states, €12 345, $5abc", ""),
    ("en", "a «$5» T-shirt, $2-3 million, «PHP 1,500»", "5 $; 1500 PHP"),
]


@pytest.mark.parametrize(
    ("kind", "language", "marked", "values"),
    [
        (kind, *case)
        for kind, cases in (("date", DATES), ("number", NUMBERS), ("money", AMOUNTS))
        for case in cases
    ],
)
def test_words_are_read_as_values(kind, language, marked, values):
    text = shown = marked.replace("«", "").replace("»", "")
    found = ValueReader(text, language).find(kind)
    for start, end, _ in reversed(found):
        shown = f"{shown[:start]}«{text[start:end]}»{shown[end:]}"
    assert (shown, "; ".join("|".join(one.values) for one in found)) == (marked, values)


@pytest.mark.parametrize(
    ("kind", "text", "quote", "values"),
    [
        ("date", "on March 27, 2006 and May 1, 2007", "27", ["2006-03-27"]),
        ("date", "in 2020, and on 3 May 2021", "in 2020", ["2020"]),
        ("date", "in 2020, and on 3 May 2021", "2020, and on 3", ["2021-05-03"]),
        ("date", "on May 3 of that year, 2020", "May 3 of that year, 2020", ["2020"]),
        ("date", "signed 8-14-10", "8-14-10", ["2010-08-14"]),
        ("date", "see 1.2.10", "1.2.10", []),
        ("date", "until 05/2020", "05/2020", ["2020-05"]),
        ("date", "on 31 February 2020", "2020", []),
        ("date", "for $2020", "2020", []),
        ("money", "a fee of 1,500 or 5%", "1,500 or 5%", ["1500"]),
        ("money", "3 fees of €1,500", "3 fees of €1", ["1500 EUR"]),
        ("number", "12 and 2.5 million", "2.5", ["2500000"]),
        ("number", "12", "", []),
    ],
)
def test_a_quote_is_read_whole_and_may_hold_less_than_an_entity_needs(kind, text, quote, values):
    start = text.index(quote)
    found = ValueReader(text, "en").find(kind, start, start + len(quote))
    assert [value for one in found for value in one.values] == values


def test_the_finest_values_are_kept():
    assert finest("date", ["2020", "2020-05", "2020-05-03", "2020-06", "2020-06"]) == [
        "2020-05-03",
        "2020-06",
    ]
    assert finest("money", ["5", "5 $", "5 USD", "50", "6 $", "6 EUR"]) == ["5 USD", "50", "6 $", "6 EUR"]
    assert finest("number", ["5", "50", "5"]) == ["5", "50"]


def test_what_a_region_writes_is_read_back():
    chance = random.Random(28)
    tags = "en-US en-GB en-IN de-DE de-CH fr-FR es-ES es-MX it-IT pt-BR nl-NL pl-PL ru-RU"
    tags += " sv-SE cs-CZ fi-FI hu-HU tr-TR ja-JP zh-CN ko-KR"
    for tag in tags.split() * 15:
        locale = tag.replace("-", "_")
        day = date(1950, 1, 1) + timedelta(chance.randrange(36500))
        number = Decimal(chance.randrange(-(10**5), 10 ** chance.randrange(1, 12))) / 100
        for kind, text, value in (
            ("date", format_date(day, chance.choice(["medium", "long", "full"]), locale), day.isoformat()),
            ("number", format_decimal(number, locale=locale), f"{number:f}"),
            ("money", format_currency(number, "EUR", locale=locale), f"{number:f} EUR"),
        ):
            assert [one.values for one in ValueReader(text, tag).find(kind)] == [(value,)], (tag, text)


def test_long_runs_take_no_longer_than_their_length():
    runs = [
        "1",
        "1,",
        "1.",
        "1-",
        "1 ",
        "111 ",
        " ",
        "a",
        "$",
        "one ",
        "May ",
        "1/1/",
        "million ",
        "5 € ",
        "万",
    ]
    began = time.process_time()
    for run in runs:
        reader = ValueReader(f"$1 {run * (10_000 // len(run))} 2020", "en")
        for kind in ("date", "number", "money"):
            reader.find(kind)
    assert time.process_time() - began < 10


def test_the_libraries_are_loaded_on_first_use():
    code = "import sys, json, semiont_jobs.detection.values as v; "
    code += "v.ValueReader('', None); print(json.dumps([*sys.modules]))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert not {"babel", "text_to_num"} & {*loaded}
