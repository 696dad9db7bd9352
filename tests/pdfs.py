"""PDFs whose words stand at known places."""

import io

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
