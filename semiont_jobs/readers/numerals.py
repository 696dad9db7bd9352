"""The numbers of list items, in letters and in Roman numerals."""

_ROMAN = dict(m=1000, cm=900, d=500, cd=400, c=100, xc=90, l=50, xl=40, x=10, ix=9, v=5, iv=4, i=1)  # noqa: C408


def numeral(kind: str, number: int) -> str:
    """The number in a list's style, such as `decimal`, `lower_alpha` or `upper_roman`."""
    if kind == "decimal" or not 0 < number < 4000:
        return str(number)
    label = ""
    if kind.endswith("alpha"):
        label = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            label += letters * times
    return label.upper() if kind.startswith("upper") else label
