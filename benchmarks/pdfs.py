"""A folder's PDFs against pdftotext, and OCR of degraded pages against Tesseract alone."""

import argparse
import os
import random
import re
import subprocess
import textwrap
import time
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from semiont_jobs.errors import DeclinedError
from semiont_jobs.local_models.sessions import usable_cores
from semiont_jobs.readers.media_types import PDF
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.reading import read_document
from tests.pdfs import saved


def words(text):
    return Counter(re.findall(r"\w+", unicodedata.normalize("NFKC", text)))


def share(truth, text):
    return f"{(words(truth) & words(text)).total() / words(truth).total():.1%}"


def timed(call, *arguments, **options):
    began = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - began


def against_pdftotext(folder):
    texts = []
    for path in sorted(folder.glob("*.pdf")):
        with suppress(DeclinedError):
            ours, seconds = timed(read_document, path.read_bytes(), PDF, options=ReadOptions(ocr="never"))
            theirs, bare = timed(subprocess.check_output, ["pdftotext", path, "-"], text=True)
            print(
                f"{path.name}: {share(theirs, ours.text)} of the words, {seconds:.2f} s against {bare:.2f} s",
                flush=True,
            )
            texts.append(ours.text)
    return max(texts, key=len)


def degraded(lines, chance):
    image = Image.new("L", (1700, 1100), 235)
    ImageDraw.Draw(image).text((150, 120), "\n".join(lines), 40, ImageFont.load_default(30), spacing=14)
    image = image.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=235)
    noise = Image.frombytes("L", image.size, chance.randbytes(image.width * image.height))
    return Image.blend(image.filter(ImageFilter.GaussianBlur(0.9)), noise, 0.12)


def against_tesseract(text, count):
    lines, chance = textwrap.wrap(text.encode("ascii", "ignore").decode(), 85)[: 18 * count], random.Random(1)
    pages = [degraded(lines[at : at + 18], chance) for at in range(0, len(lines), 18)]
    files, env = [saved("PPM", page) for page in pages], os.environ | {"OMP_THREAD_LIMIT": "1"}

    def alone(file):
        return subprocess.check_output(["tesseract", "-", "-", "--dpi", "200"], input=file, env=env).decode()

    ours, seconds = timed(read_document, saved("PDF", *pages, resolution=200), PDF)
    with ThreadPoolExecutor(usable_cores()) as threads:
        theirs, bare = timed(lambda: " ".join(threads.map(alone, files)))
    truth = " ".join(lines)
    print(f"OCR of {len(pages)} pages: {share(truth, ours.text)} of the words in {seconds:.1f} s")
    print(f"Tesseract alone: {share(truth, theirs)} in {bare:.1f} s. Ratio: {seconds / bare:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of PDFs; the longest gives the text for OCR")
    against_tesseract(against_pdftotext(parser.parse_args().folder), 20)
