import io
import json

import pypdfium2 as pdfium
import pytest

from semiont_jobs.exports.writers import as_w3c
from semiont_jobs.workflows.export import gather
from tests.pdfs import pdf
from tests.w3c import check_annotation


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_the_export_has_iris_and_rectangles_round_the_ink_of_the_page_as_shown(site, rotation):
    document = pdfium.PdfDocument(pdf([(100, 600, "Ada Lovelace")]))
    document[0].set_cropbox(20, 30, 500, 700)
    document[0].set_rotation(rotation)
    document.save(stream := io.BytesIO())
    ink = document[0].render().to_pil().convert("L").point(lambda shade: shade < 200).getbbox()
    resource_id = site.library.add(stream.getvalue(), name="a.pdf", media_type="application/pdf")
    params = {"resourceId": resource_id, "entityTypes": ["Person"]}
    job = site.run({"metadata": {"type": "reference-annotation", "userId": "Ann Lee"}, "params": params})

    annotated = gather(site.library, resource_id, [job.id])
    [exported], [stored] = json.loads("".join(as_w3c([annotated]))), site.annotations(job)
    check_annotation(exported, "id")
    assert annotated.marks[0].annotation == stored
    assert (exported["id"], exported["target"]["source"], exported["creator"]["id"]) == (
        f"urn:semiont-jobs:annotation:{stored['id']}",
        f"urn:semiont-jobs:resource:{resource_id}",
        "urn:semiont-jobs:agent:Ann%20Lee",
    )
    x, y, width, height = map(float, exported["target"]["selector"][0]["value"].split("=")[-1].split(","))
    assert (x, y, x + width, y + height) == pytest.approx(ink, abs=5)
