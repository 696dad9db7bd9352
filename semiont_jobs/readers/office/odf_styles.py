"""What an OpenDocument file's styles do to its text: hiding, superscripts, symbol fonts and list numbers."""

import re
from collections.abc import Sequence

from semiont_jobs.readers.markup import is_word_ending
from semiont_jobs.readers.numerals import numeral
from semiont_jobs.readers.office.package import Element, attribute, each, name_of
from semiont_jobs.readers.office.symbols import FONTS, in_font

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
MAX_LEVEL = 10

Counters = dict[int, int]
"""The latest number on each level of a list."""

_NUMERALS = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}


class Styles:
    def __init__(self, *roots: Element) -> None:
        self._own: dict[str, dict[str, str]] = {}
        self._levels: dict[tuple[str | None, int], dict[str, str]] = {}
        self._faces: dict[str, str] = {}
        for part in (part for root in roots for part in root if name_of(part) != "body"):
            for style in each(part, "style"):
                looks = style.iterchildren("{*}text-properties", "{*}drawing-page-properties")
                self._own[attribute(style, "name")] = _attributes(style, *looks)
            for level in each(part, "list-level-style-number", "outline-level-style"):
                name = attribute(level.getparent(), "name") if "list" in name_of(level) else None
                self._levels[name, whole(attribute(level, "level"), 1)] = _attributes(level)
            self._faces |= {
                attribute(it, "name"): attribute(it, "font-family") for it in each(part, "font-face")
            }

    def look(self, style: str, name: str, default: str = "") -> str:
        """A property of the style, or of the nearest one that it inherits from."""
        for _ in range(MAX_LEVEL):
            if not (own := self._own.get(style)):
                break
            if name in own:
                return own[name]
            style = own.get("parent-style-name", "")
        return default

    def apply(self, root: Element) -> None:
        """Take out hidden text, set a superscript apart from its word, and spell out symbol fonts."""
        hidden = {style for style in self._own if self.look(style, "display") == "none"}
        raised = {it for it in self._own if re.match("super|0*[1-9]", self.look(it, "text-position"))}
        symbolic = {style for style in self._own if self._font(style) in FONTS}
        for section in each(root, "section"):
            if attribute(section, "display") == "none":
                section.clear(keep_tail=True)
        for element in each(root, "span", "p", "h", "table-cell") if hidden or raised or symbolic else ():
            if (style := _style_of(element)) in hidden:
                element.clear(keep_tail=True)
            elif style in symbolic:
                self._spell_out(element, self._font(style))
            elif style in raised and element.text and not is_word_ending(element.text):
                element.text = " " + element.text
                element.tail = " " * (element.tail or "")[:1].isalnum() + (element.tail or "")

    def _font(self, style: str) -> str:
        face = self.look(style, "font-name")
        return (self._faces.get(face) or face or self.look(style, "font-family")).strip("'\" ").lower()

    def _spell_out(self, element: Element, font: str) -> None:
        element.text = in_font(element.text or "", font)
        for child in element:
            child.tail = in_font(child.tail or "", font)
            if name_of(child) in ("p", "span", "a") and not self._font(_style_of(child)):
                self._spell_out(child, font)

    def count(self, style: str | None, level: int, counters: Counters, start: str = "") -> str:
        """Count an item and return its label. The style `None` is that of headings."""
        first = self._start(style, level)
        counters[level] = whole(start, counters.get(level, first - 1) + 1)
        for deeper in [it for it in counters if it > level]:
            del counters[deeper]
        if not (look := self._levels.get((style, level))):
            return ""

        def shown(at: int) -> str:
            kind = self._levels.get((style, at), {}).get("num-format")
            number = counters.setdefault(at, self._start(style, at))
            return numeral(_NUMERALS.get(kind, "decimal"), number) if kind else ""

        if pattern := look.get("num-list-format") if look.get("num-format") else "":
            return re.sub(r"%(\d\d?)%", lambda found: shown(int(found[1])), pattern[:200])
        levels: Sequence[int] = range(1, level + 1)[-whole(look.get("display-levels", ""), 1) :]
        number = ".".join(filter(None, map(shown, levels)))
        return look.get("num-prefix", "")[:100] + number + look.get("num-suffix", "")[:100]

    def _start(self, style: str | None, level: int) -> int:
        return whole(self._levels.get((style, level), {}).get("start-value", ""), 1)


def whole(digits: str, default: int) -> int:
    return int(digits[:12]) if digits.isdecimal() else default


def _style_of(element: Element) -> str:
    return str(element.get(f"{TEXT}style-name") or element.get(f"{TABLE}style-name", ""))


def _attributes(*elements: Element) -> dict[str, str]:
    return {key.rpartition("}")[2]: value for element in elements for key, value in element.items()}
