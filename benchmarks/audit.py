"""Whether each word that is planted in an Office document is read, named in a warning, or lost.

    python -m benchmarks.audit FOLDER [FORMAT ...] [--all] [--text]

LibreOffice writes the documents into FOLDER, where later runs find them. Exits with 1 if a target is missed.
"""

import argparse
import contextlib
import hashlib
import io
import re
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import olefile

from benchmarks import planted
from semiont_jobs import Library

KINDS = {
    "text": ("fodt", planted.TEXT, ("docx", "odt", "doc", "rtf")),
    "spreadsheet": ("fods", planted.SPREADSHEET, ("xlsx", "ods", "xls")),
    "presentation": ("fodp", planted.PRESENTATION, ("pptx", "odp", "ppt")),
}
OLD_FORMATS = ("doc", "rtf", "xls", "ppt")
"""In these, a warning is enough."""
LEAST_READ = 0.95
STATES = ("read", "named", "lost", "not written")


def written(folder, kind, suffix):
    """The planted and the plain document. They are kept under a digest of their sources."""
    flat, places, _ = KINDS[kind]
    sources = {"planted": planted.source(kind, places), "plain": planted.source(kind, [])}
    home = folder / f"{kind}-{hashlib.sha256(str(sources).encode()).hexdigest()[:8]}"
    files = [home / f"{name}.{suffix}" for name in sources]
    if not all(file.exists() for file in files):
        home.mkdir(parents=True, exist_ok=True)
        for name, text in sources.items():
            (home / f"{name}.{flat}").write_text(text, encoding="utf-8")
        profile = f"-env:UserInstallation={(folder / 'profile').resolve().as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", home]
        subprocess.run([*command, *home.glob(f"*.{flat}")], check=True, capture_output=True, timeout=300)
    return files


def layers(data):
    """The bytes, and all that is packed in them."""
    yield data
    if data.startswith(b"PK\3\4"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                yield from layers(archive.read(name))
    elif data.startswith(olefile.MAGIC):
        file = olefile.OleFileIO(io.BytesIO(data))
        for path in file.listdir():
            yield from layers(stream := file.openstream(path).read())
            for start in re.finditer(rb"\x78[\x01\x9c\xda]", stream) if "PowerPoint" in path[0] else ():
                with contextlib.suppress(zlib.error, OSError):
                    yield from layers(zlib.decompressobj().decompress(stream[start.start() :]))
    elif data.startswith(b"{\\rtf"):
        for digits in re.findall(rb"\\objdata\s+([0-9a-fA-F\s]+)", data):
            inner = bytes.fromhex(re.sub(r"\s", "", digits.decode()))
            yield from layers(inner[max(0, inner.find(olefile.MAGIC)) :])


def holds(data, word):
    if word == planted.GREEK:
        # A format may store such a character as itself, or as its code.
        forms = (planted.SYMBOLS[:2], planted.GREEK, 'char="f071"', "\\u61553", "\\u-3983")
    else:
        forms = (word,)
    return any(form.encode(encoding) in data for form in forms for encoding in ("utf-8", "utf-16-le"))


def stored(library, path):
    """The stored text of the file and its parts, with their sheets' names, and all their warnings."""
    library.add_path(path, project=(project := path.name.replace(".", "-")))
    documents = [library.content(resource.id) for resource in library.resources(project)]
    texts = [it.text for it in documents] + [str(part.label) for it in documents for part in it.sections]
    warnings = [warning.message for document in documents for warning in document.warnings]
    return "\n".join(texts), warnings + [f"embedded: {it.reason}" for it in library.unread(project)]


def state_of(place, suffix, data, text, warnings):
    if not place.is_shown or suffix in place.hidden_in:
        return "not shown, " + ("read" if place.word in text else "left out")
    if place.word in text:
        return "read"
    if not holds(data, place.word):
        return "not written"
    pattern = place.named_by or place.name.split()[-1]
    return "named" if any(re.search(pattern, warning, re.I) for warning in warnings) else "lost"


def audit(library, folder, kind, suffix, options):
    """Print what became of each place. Returns a row of the summary, and whether the targets are met."""
    full, plain = written(folder, kind, suffix)
    text, warnings = stored(library, full)
    data = b"\n".join(layers(full.read_bytes()))
    states = {place.name: state_of(place, suffix, data, text, warnings) for place in KINDS[kind][1]}
    _, needless = stored(library, plain)
    print(f"{suffix.upper()} ({full})")
    for state in sorted(set(states.values()) - (set() if options.all else {"read"})):
        print(f"  {state}: {', '.join(name for name in states if states[name] == state)}")
    for warning in warnings:
        print(f"  warning: {warning}")
    for warning in needless:
        print(f"  warning on the plain document: {warning}")
    if options.text:
        print(text)
    counts = Counter(states.values())
    share = counts["read"] / (counts["read"] + counts["named"] + counts["lost"])
    is_met = not counts["lost"] and not needless and (suffix in OLD_FORMATS or share >= LEAST_READ)
    return [suffix.upper(), *(counts[state] for state in STATES), f"{share:.0%}", len(needless)], is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("formats", nargs="*", help="suffixes, such as docx; all by default")
    parser.add_argument("--all", action="store_true", help="list the places that were read too")
    parser.add_argument("--text", action="store_true", help="print each stored text")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(Library(f"sqlite:///{scratch}/library.db")) as library,
    ):
        results = [
            audit(library, options.folder, kind, suffix, options)
            for kind, (_, _, suffixes) in KINDS.items()
            for suffix in suffixes
            if suffix in (options.formats or suffixes)
        ]
    head = ["Format", *map(str.capitalize, STATES), "Share read", "Warnings on a plain document"]
    print()
    for row in [head, ["---"] * len(head), *(row for row, _ in results)]:
        print("|", " | ".join(map(str, row)), "|")
    return not all(is_met for _, is_met in results)


if __name__ == "__main__":
    sys.exit(main())
