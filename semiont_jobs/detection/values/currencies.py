"""The codes, symbols and names of currencies, and which currency a shared one such as $ stands for."""

from functools import cached_property, lru_cache

import regex
from babel.core import get_global
from babel.numbers import get_currency_name, get_territory_currencies

from semiont_jobs.detection.values.conventions import Conventions
from semiont_jobs.language import likely_region

_PESOS = "MXN ARS CLP COP UYU DOP CUP"
SHARED = {
    sign: frozenset(codes.split())
    for sign, codes in {
        "$": f"USD CAD AUD NZD SGD HKD TWD JMD TTD BSD BBD BZD BMD FJD GYD KYD LRD NAD XCD BND {_PESOS}",
        "¥": "JPY CNY",
        "元": "CNY TWD HKD",
        "kr": "SEK NOK DKK ISK",
        "Rs": "INR PKR LKR NPR MUR",
        "pesos": f"PHP {_PESOS}",
        "francs": "CHF FRF BEF XOF XAF",
    }.items()
}
"""The signs that several currencies use."""
_SYMBOLS = {
    "US$": "USD", "U.S.$": "USD", "U.S. $": "USD", "US $": "USD", "$US": "USD", "C$": "CAD", "Cdn$": "CAD",
    "CDN$": "CAD", "AU$": "AUD", "S$": "SGD", "RMB": "CNY", "₽": "RUB", "₺": "TRY", "₴": "UAH", "₦": "NGN",
    "฿": "THB", "zł": "PLN", "Kč": "CZK", "DM": "DEM", "＄": "$", "￥": "¥", "kr.": "kr",
    "Rs.": "Rs", "₨": "Rs", "$": "$", "¥": "¥", "kr": "kr", "Rs": "Rs",
}  # fmt: skip
_NAMES = {
    name: sign
    for sign, names in {
        "$": "dollar,dollars,dólar,dólares,dollaro,dollari,доллар,доллара,долларов,ドル",
        "USD": "u.s. dollar,u.s. dollars,united states dollar,united states dollars,dollars us",
        "EUR": "euro,euros",
        "GBP": "pound sterling,pounds sterling",
        "JPY": "yen,円",
        "CNY": "yuan,renminbi",
        "KRW": "원",
        "RUB": "руб,рубль,рубля,рублей",
        "PLN": "złoty,złote,złotych",
        "BRL": "reais",
        "CHF": "franken",
        "元": "元",
        "kr": "kronor,kroner",
        "Rs": "rupee,rupees",
        "pesos": "peso,pesos",
        "francs": "franc,francs",
    }.items()
    for name in names.split(",")
}
"""The everyday names, which CLDR lacks."""
_BEFORE_THE_EURO = frozenset({"DEM", "FRF", "ITL", "NLG", "BEF", "ATS", "IEP", "HRK", "BGN"})


class Currencies:
    """What a language calls each currency. A value is an ISO 4217 code, or a key of `SHARED`."""

    def __init__(self, conventions: Conventions) -> None:
        self._conventions = conventions
        in_use = (get_territory_currencies(region) for region in get_global("territory_currencies"))
        self._codes = sorted(_BEFORE_THE_EURO.union(*in_use))

    @cached_property
    def symbols(self) -> dict[str, str]:
        """Codes and symbols, which may stand on either side of a figure."""
        found = {code: code for code in self._codes}
        for locale in self._conventions.locales[-2:]:
            symbols = locale.currency_symbols
            # A lone letter, such as the rand's R, is too often something else.
            found |= {
                symbol: code
                for code in self._codes
                if (symbol := symbols.get(code)) and not regex.fullmatch("[A-Za-z]", symbol)
            }
        return found | _SYMBOLS

    @cached_property
    def names(self) -> dict[str, str]:
        """Names in lower case, which follow a number."""
        return {
            " ".join(get_currency_name(code, count, locale).lower().split()): code
            for locale in self._conventions.locales
            for code in self._codes
            if code in locale.currencies
            for count in (None, 1, 2, 5)
        } | _NAMES

    def local(self, sign: str) -> str | None:
        """The currency that the region means by a shared sign."""
        region, language = self._conventions.region, self._conventions.language
        # The languages of dollars, pesos and francs are each spoken in many countries.
        if not region and language and language != "en" and sign not in ("$", "pesos", "francs"):
            region = likely_region(language)
        return next((code for code in get_territory_currencies(region or "ZZ") if code in SHARED[sign]), None)


currencies_of = lru_cache(maxsize=64)(Currencies)
