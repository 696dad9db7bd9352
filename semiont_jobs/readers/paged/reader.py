"""Reading a PDF or a picture, page by page."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing

from semiont_jobs.errors import DeclinedError
from semiont_jobs.readers.containers.embedded import may_hold_files
from semiont_jobs.readers.document import Document
from semiont_jobs.readers.isolation import isolated, isolated_each
from semiont_jobs.readers.media_types import FORMATS, PDF, PICTURES
from semiont_jobs.readers.monitor import MONITOR, SavedPages
from semiont_jobs.readers.options import ReadOptions
from semiont_jobs.readers.paged.ocr.engine import NoOcrError, find_engine
from semiont_jobs.readers.paged.ocr.scheduling import recognised, saved_page
from semiont_jobs.readers.paged.page_text import Contents, PageText
from semiont_jobs.readers.parts import ATTACHED_NOT_READ
from semiont_jobs.wire import JobWarning

PAGE_SECONDS = 60
"""The time allowed for a page's own text. Its OCR has the parser's usual limit."""
MAX_FAILURES = 10
"""After so many pages in a row that stop the parser, the rest are not tried."""
LOW_CONFIDENCE = 75
MAX_RANGES = 50
"""The most ranges of pages that one message lists."""


def source_of(media_type: str) -> str:
    """The module that has `survey`, `drawn_for_ocr` and `shown` for this format."""
    return f"semiont_jobs.readers.{FORMATS[media_type if media_type in PICTURES else PDF].reader}"


def read_pages(data: bytes, media_type: str, options: ReadOptions, pages: SavedPages | None) -> Document:
    source, is_forced = source_of(media_type), options.ocr == "always"
    contents, own = _survey(source, data, is_forced)
    wanted = [index for index, page in enumerate(own) if page.needs_ocr or (is_forced and not page.problem)]
    scanned, obstacle = _scan(source, data, wanted, len(own), options, pages)
    warnings = [*_unread(own, scanned, obstacle), *_about_ocr(scanned)]
    if is_forced and (skipped := [index for index in wanted if index not in scanned and own[index].lines]):
        message = f"the file's own text was taken for {_named(skipped)}: {obstacle}, then add --reread"
        warnings.append(JobWarning(code="ocr-not-run", message=message))
    if contents.attachments or may_hold_files(data, media_type):
        warnings.append(ATTACHED_NOT_READ)
    if contents.has_xfa:
        message = "its XFA form was not read. Print it to a PDF, and add that"
        warnings.append(JobWarning(code="content-not-read", message=message))
    if not any(page.lines for page in (*own, *scanned.values())):
        if cause := "; ".join(one.message for one in warnings if one.code.endswith("not-read")):
            raise DeclinedError("no-text-layer", f"it has no text layer; {cause}", cause=cause)
        if media_type != PDF or any(page.needs_ocr for page in own):
            raise DeclinedError("no-text-layer", "no text was found in it")
        raise DeclinedError("empty", "it is empty")
    text, layout = isolated("semiont_jobs.readers.paged.joining:joined", own, scanned, is_forced)
    return Document(text, media_type, layout, warnings=tuple(warnings))


def _survey(source: str, data: bytes, is_forced: bool) -> tuple[Contents, list[PageText]]:
    """Each page's own text. A page that stops the parser costs only itself."""
    pages: list[PageText] = []
    done, failures = 0, []
    while True:
        with closing(isolated_each(f"{source}:survey", data, len(pages), seconds=PAGE_SECONDS)) as answers:
            contents: Contents = next(answers)
            try:
                for page in answers:
                    pages.append(page)
                    done += not (page.needs_ocr or is_forced)
                    MONITOR.get().progress(done, contents.pages)
            except DeclinedError as error:
                failures.append(error)
                pages.append(PageText(problem=str(error)))
        if len(pages) >= MAX_FAILURES and all(page.problem for page in pages[-MAX_FAILURES:]):
            problem = f"reading stopped at the limit of {MAX_FAILURES} unreadable pages in a row"
            pages += [PageText(problem=problem) for _ in range(contents.pages - len(pages))]
        if len(pages) >= contents.pages:
            break
    if pages and all(page.problem for page in pages):
        raise failures[0] if failures else DeclinedError("corrupt", pages[0].problem)
    return contents, pages


def _scan(
    source: str, data: bytes, wanted: list[int], total: int, options: ReadOptions, saved: SavedPages | None
) -> tuple[dict[int, PageText], str]:
    """What OCR makes of the pages, by index, and why it could not run on the rest of them."""
    if options.ocr == "never":
        return {}, "OCR is off. Leave out --ocr never"
    scanned = {index: page for index in wanted if (page := saved_page(saved, index))}
    MONITOR.get().progress(total - len(wanted) + len(scanned), total)
    if missing := [index for index in wanted if index not in scanned]:
        try:
            engine = find_engine(options.language)
        except NoOcrError as error:
            return scanned, str(error)
        with closing(recognised(source, data, missing, engine, saved)) as results:
            for index, page in results:
                scanned[index] = page
                MONITOR.get().progress(total - len(wanted) + len(scanned), total)
    return scanned, ""


def _unread(own: list[PageText], scanned: dict[int, PageText], obstacle: str) -> Iterator[JobWarning]:
    by_cause = defaultdict(list)
    for index, page in enumerate(own):
        if page.needs_ocr and index not in scanned:
            by_cause[f", for want of a full text layer: {obstacle}, then add --reread"].append(index)
        elif problem := scanned.get(index, page).problem:
            by_cause[f": {problem}. Add a sound copy, or try again with --reread"].append(index)
    for cause, indexes in by_cause.items():
        yield JobWarning(code="pages-not-read", message=f"{_named(indexes)} not read{cause}")


def _about_ocr(scanned: dict[int, PageText]) -> Iterator[JobWarning]:
    if read := [index for index, page in scanned.items() if page.lines]:
        yield JobWarning(code="ocr-pages", message=f"{_named(read)} read by OCR, which can misread words")
    advice = "Check the scan, and that --source-language names its language"
    if doubtful := [index for index in read if (scanned[index].confidence or 0) < LOW_CONFIDENCE]:
        message = f"{_named(doubtful)} read by OCR with low confidence, under {LOW_CONFIDENCE}%. {advice}"
        yield JobWarning(code="ocr-low-confidence", message=message)
    if bare := [index for index, page in scanned.items() if page.confidence == 0 and not page.lines]:
        yield JobWarning(code="ocr-low-confidence", message=f"OCR found no text on {_named(bare)}. {advice}")


def _named(indexes: Iterable[int]) -> str:
    """The pages as a message names them, such as `pages 2-3, 7`."""
    numbers = sorted(index + 1 for index in indexes)
    groups = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    ranges = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:MAX_RANGES]]
    more = sum(map(len, runs[MAX_RANGES:]))
    return f"page{'s' * (len(numbers) > 1)} {', '.join(ranges)}" + f" and {more:,} more" * bool(more)
