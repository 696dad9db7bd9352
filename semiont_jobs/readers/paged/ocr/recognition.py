"""One page through Tesseract, straightened first. This runs in the parser's process."""

import importlib
import io
import itertools
import math
import os
import signal
import statistics
import subprocess
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import regex
from PIL import Image, ImageOps, ImageStat

from semiont_jobs.errors import DeclinedError, TransientError
from semiont_jobs.readers.paged.drawing import Drawing, is_blank
from semiont_jobs.readers.paged.ocr.engine import Engine
from semiont_jobs.readers.paged.ocr.shading import unshaded
from semiont_jobs.readers.paged.page_text import PageText, Rect, TextLine, Word, ends_sentence

UPRIGHT_CONFIDENCE = 65
"""A page that is read with less is tried the other ways up. Upside down, it gets about 35."""
SKEWS = range(-15, 16)
"""The tilts that are tried, in degrees."""
HARMLESS_SKEW = 2

_NARROW = ".,:;!'‘’()[]-ijlI"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u3000-\u303fー]"
_TOKEN = regex.compile(rf"(?:(?!{_UNSPACED})[\p{{L}}\p{{N}}\p{{M}}])+|\X")
_BOTH_UNSPACED = regex.compile(_UNSPACED * 2)


class _Found(NamedTuple):
    """A word in Tesseract's output, in pixels from the top left."""

    paragraph: tuple[str, ...]
    line: str
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str


class _Attempt(NamedTuple):
    degrees: int
    """The angle by which the image was turned, anticlockwise."""
    size: tuple[int, int]
    words: list[_Found]

    @property
    def confidence(self) -> float:
        weights = [len(word.text) for word in self.words]
        return statistics.fmean([word.confidence for word in self.words], weights) if self.words else 0

    @property
    def is_sideways(self) -> bool:
        long = [word for word in self.words if len(word.text) > 3]
        return 2 * sum(word.height > word.width for word in long) > len(long)

    @property
    def score(self) -> float:
        sure = sum(len(word.text) * (word.confidence / 100) ** 4 for word in self.words)
        return sure / 2 if self.is_sideways else sure


def recognise(source: str, data: bytes, index: int, engine: Engine) -> PageText:
    """Read one page by OCR. `source` is the module that draws the pages of this format."""
    drawing: Drawing = importlib.import_module(source).drawn_for_ocr(data, index)
    if is_blank(drawing.image):
        return PageText()
    attempts = [_attempt(drawing, 0, engine)]
    for degrees in (270, 90, 180) if attempts[0].is_sideways else (180, 270, 90):
        if attempts[-1].confidence >= UPRIGHT_CONFIDENCE and not attempts[-1].is_sideways:
            break
        attempts.append(_attempt(drawing, degrees, engine))
    best = max(attempts, key=lambda attempt: attempt.score)
    if plain := unshaded(drawing.image):
        # What looks like a shade may be a photograph, so the better reading wins.
        other = _attempt(drawing._replace(image=plain), 90 * round(best.degrees / 90), engine)
        best = max(best, other, key=lambda attempt: attempt.score)
    return PageText([*_lines(best, drawing)], confidence=best.confidence)


def _attempt(drawing: Drawing, degrees: int, engine: Engine) -> _Attempt:
    image = drawing.image.rotate(degrees, expand=True)
    if abs(skew := _skew(image)) > HARMLESS_SKEW:
        degrees += skew
        paper = ImageStat.Stat(image).median[0]
        image = drawing.image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=paper)
    return _Attempt(degrees, image.size, [*_tesseract(image, drawing.dpi, engine)])


def _skew(image: Image.Image) -> int:
    """The turn at which rows of ink and of paper alternate most sharply."""
    small = image.reduce(max(1, max(image.size) // 400))
    paper = ImageStat.Stat(small).median[0]
    ink = ImageOps.autocontrast(small.point(lambda shade: abs(shade - paper)))

    def sharpness(degrees: int) -> float:
        rows = ink.rotate(degrees).reduce((ink.width, 1)).tobytes()
        return sum((one - other) ** 2 for one, other in itertools.pairwise(rows))

    best = max(SKEWS, key=sharpness)
    return best if sharpness(best) > 1.5 * sharpness(0) else 0


def _tesseract(image: Image.Image, dpi: float | None, engine: Engine) -> Iterator[_Found]:
    image.save(stream := io.BytesIO(), "PPM")
    command = [engine.program, "stdin", "stdout", "-l", engine.model, "-c", "tessedit_create_tsv=1"]
    # Pages side by side are faster than Tesseract's own threads.
    ran = subprocess.run(
        [*command, *(["--dpi", str(max(70, round(dpi)))] if dpi else [])],
        input=stream.getvalue(),
        capture_output=True,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    )
    if -ran.returncode in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        raise TransientError("Tesseract was stopped from outside")
    if ran.returncode:
        raise DeclinedError("corrupt", f"Tesseract failed with status {ran.returncode}")
    for row in ran.stdout.decode(errors="replace").split("\n"):
        match row.split("\t"):
            case ["5", _, block, paragraph, line, _, left, top, width, height, sure, text] if text.strip():
                box = int(left), int(top), int(width), int(height)
                yield _Found((block, paragraph), line, *box, float(sure), text.strip())


def _lines(attempt: _Attempt, drawing: Drawing) -> Iterator[TextLine]:
    cos, sin = math.cos(math.radians(attempt.degrees)), math.sin(math.radians(attempt.degrees))

    def on_page(rect: Rect) -> Rect:
        corners = []
        for x, y in itertools.product(rect[::2], rect[1::2]):
            x, y = x - attempt.size[0] / 2, y - attempt.size[1] / 2
            x, y = x * cos - y * sin, x * sin + y * cos
            corners.append(drawing.on_page(x + drawing.image.width / 2, y + drawing.image.height / 2))
        xs, ys = zip(*corners, strict=True)
        return Rect(min(xs), min(ys), max(xs), max(ys))

    lines = [[*line] for _, line in itertools.groupby(attempt.words, lambda word: word[:2])]
    for line, following in itertools.zip_longest(lines, lines[1:]):
        # Tesseract takes each line of double-spaced text for a paragraph.
        ends = ends_sentence(line[-1].text)
        if following:
            is_apart = following[0].paragraph != line[0].paragraph
            is_near = following[0].top - line[0].top < 3 * max(word.height for word in line)
            ends = is_apart and (ends or not (is_near or following[0].text[0].islower()))
        words = (Word(word.text, on_page(word.rect), word.spaced) for word in _words(line))
        yield TextLine.of(words, ends_paragraph=ends)


def _words(line: list[_Found]) -> Iterator[Word]:
    """Split words from their punctuation. Each takes its share of the box that Tesseract gave for both."""
    before = " "
    for found in line:
        edges = [0, *itertools.accumulate(0.4 if one in _NARROW else 1 for one in found.text)]
        is_leftward = any(unicodedata.bidirectional(one) in ("R", "AL") for one in found.text)
        for token in _TOKEN.finditer(found.text):
            start, end = (edges[at] / edges[-1] for at in token.span())
            start, end = (1 - end, 1 - start) if is_leftward else (start, end)
            left, right = (found.left + found.width * at for at in (start, end))
            spaced = token.start() == 0 and not _BOTH_UNSPACED.match(before + found.text[0])
            yield Word(token[0], Rect(left, found.top, right, found.top + found.height), spaced)
        before = found.text[-1]
