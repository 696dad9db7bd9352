"""The characters that the Symbol and Wingdings fonts show in place of letters."""

_SYMBOL = {
    0x20: " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪",
    0xF1: "⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
}
_WINGDINGS = {
    0x20: " ✏✂✁👓🔔📖🕯☎✆✉✉📪📫📬📭📁📂📄🗏🗐🗄⌛⌨🖰🖲💻🖴🖫🖬✇✍",
    0x41: "✌👌👍👎☜☞☝☟🖐☺😐☹💣☠🏳🏱✈☼💧❄✝✞🕈✠✡☪☯ॐ☸♈♉♊♋♌♍♎♏♐♑♒♓&&●❍■☐☐❑❒⬧⧫◆❖⬥☒⮹⌘❀✿❝❞",
    0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿",
    0xA1: "○○○◉◎○▪☐✦✦★",
    0xD5: "⌫⌦⮘➢",
    0xDF: "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳",
    0xFB: "✗✓☒☑",
}
_WINGDINGS_2 = {0x20: " ", 0x2A: "☐", 0x4F: "✗✓☒☑☒☒", 0x69: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿", 0xA3: "☐"}
BOXES = {False: "☐", True: "☒"}
"""A check box, by whether it is ticked."""
_PRIVATE = 0xF000
"""What Office adds to a code in these fonts, so that no program takes it for a letter."""


def _table(runs: dict[int, str]) -> dict[int, str]:
    signs = dict.fromkeys(range(0x21, 0x100), "•")
    signs |= {code: sign for start, run in runs.items() for code, sign in enumerate(run, start)}
    return signs | {code + _PRIVATE: sign for code, sign in signs.items()}


FONTS = {"symbol": _table(_SYMBOL), "wingdings": _table(_WINGDINGS), "wingdings 2": _table(_WINGDINGS_2)}
FONTS["wingdings 3"] = FONTS["webdings"] = _table({0x20: " "})


def in_font(text: str, font: str) -> str:
    """The text as the font shows it. An ornament with no character of its own is a bullet."""
    table = FONTS.get(font.strip("'\" ").lower())
    return text.translate(table) if table else text


def in_symbol_font(text: str, font: str) -> str:
    """Like `in_font`, for a font that is used only for the private codes in the text."""
    return "".join(in_font(sign, font) if ord(sign) >= _PRIVATE else sign for sign in text)
