"""A folder as people have it: every format, with a name planted in each."""

import csv
import io

from PIL import Image

from semiont_jobs.testing import mentions
from tests.pdfs import column, pdf
from tests.samples import containers, office


def scanned(name, form, **options):
    import pypdfium2

    page = pypdfium2.PdfDocument(pdf(column(f"The harbour report was signed by {name} in the spring.")))[0]
    image: Image.Image = page.render(scale=3).to_pil().convert("L")
    image.save(stream := io.BytesIO(), form, **options)
    return stream.getvalue(), name


def test_one_command_finds_the_name_in_every_format(site, model, tesseract):
    files = {
        "note.txt": (b"From Alma Weber.", "Alma Weber"),
        "page.html": (b"<p>From Boris Novak.", "Boris Novak"),
        "letter.pdf": (pdf(column("This letter is from Clara Jensen.")), "Clara Jensen"),
        "scan.pdf": scanned("David Brandt", "PDF", resolution=216),
        "photo.png": scanned("Edith Moreau", "PNG"),
        "photo.jpg": scanned("Frank Dunbar", "JPEG"),
        "fax.tiff": scanned("Greta Sommer", "TIFF"),
        **office.samples(),
        **containers.samples(),
    }
    for name, (data, _) in files.items():
        site.file(f"in/{name}", data)
    Image.new("RGB", (300, 200), "teal").save(site.folder / "in/wall.png")
    model.script = mentions({"Person": [person for _, person in files.values()]})
    site.configure(embedder="openai:scripted")

    said = site.cli("annotate", "in", "--entities", "Person").stderr
    assert ("warning: in/wall.png" in said, "error" in said) == (True, False)
    rows = [*csv.DictReader(io.StringIO(site.cli("export", "--format", "csv").stdout.lstrip("\ufeff")))]
    site.cli("ingest", "in")
    for name, (_, person) in files.items():
        own = [row for row in rows if row["file"].startswith(name) and row["quote"] == person]
        assert own, name
        assert own[0]["page"] or not name.endswith((".pdf", ".pptx", ".xlsx", ".tiff")), name
        assert any(f"/in/{name}" in hit.name for hit in site.library.search(person, limit=8)), name
