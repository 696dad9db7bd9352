"""PDFs whose words stand at known places."""

import io

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas


def pdf(*pages, rotate=0, password=None):
    """Each page is a list of (x, y, text), in 10-point Courier: 6 points a character."""
    canvas = Canvas(stream := io.BytesIO(), pagesize=(600, 800), encrypt=password, invariant=True)
    for lines in pages:
        canvas.setPageRotation(rotate)
        if rotate in (90, 270):
            canvas.setPageSize((800, 600))
        for x, y, text in lines:
            canvas.setFont("Courier", 10)
            canvas.drawString(x, y, text) if text else canvas.rect(x, y, 50, 50, fill=True)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def column(*lines, x=60, y=600):
    return [(x, y - 12 * number, line) for number, line in enumerate(lines)]


def picture(*lines):
    """A page of 1000 by 600 pixels, whose first line starts at (100, 100)."""
    image = Image.new("L", (1000, 600), "white")
    ImageDraw.Draw(image).text((100, 100), "\n".join(lines), font=ImageFont.load_default(32), spacing=16)
    return image


def saved(form, first, *others, **options):
    first.save(
        stream := io.BytesIO(),
        form,
        **options,
        **({"save_all": True, "append_images": others} if others else {}),
    )
    return stream.getvalue()


def scan(*pages, stamp=None):
    """Each page is a picture, or a line of real text."""
    canvas = Canvas(stream := io.BytesIO(), invariant=True)
    for page in pages:
        if isinstance(page, str):
            canvas.drawString(20, 100, page)
        else:
            canvas.setPageSize(size := (page.width * 0.36, page.height * 0.36))
            canvas.drawImage(ImageReader(page), 0, 0, *size)
        if stamp:
            canvas.drawString(20, 10, stamp)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()
