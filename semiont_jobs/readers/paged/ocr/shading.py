"""Taking the shade from behind text. Tesseract parts ink from paper at one level for the whole page."""

from PIL import Image, ImageChops

STROKE = 16
"""In pixels. What is darker than its surroundings and narrower than this is ink, and the rest is ground."""
DARKEST_SHADE = 80
"""A darker ground is a thick stroke, or has light text on it."""
FAINTEST_SHADE = 24
"""By how much a ground must be darker than the paper to mislead Tesseract."""
MIN_SHADED_INK = 0.0001
"""The share of the page that must be ink on a shade."""


def unshaded(image: Image.Image) -> Image.Image | None:
    """The page with its shaded ground made white, or None if no ink stands on a shade."""
    small = image.reduce(2)
    ground = _ground(small, STROKE // 2)
    counts = ground.histogram()
    paper = max(shade for shade, count in enumerate(counts) if count >= max(counts) / 20)
    shaded = ground.point(lambda shade: 255 * (DARKEST_SHADE <= shade <= paper - FAINTEST_SHADE))
    if sum(ImageChops.subtract(ground, small).histogram(shaded)[64:]) < MIN_SHADED_INK * sum(counts):
        return None
    ground = _ground(image, STROKE)
    lift = ground.point(lambda shade: 255 - shade if shade >= DARKEST_SHADE else 0)
    # With a rule where each shade began and ended, a table is still read row by row.
    steps = ImageChops.difference(ground, ImageChops.offset(ground, 0, 2))
    rules = steps.point(lambda step: 255 * (step < FAINTEST_SHADE))
    return ImageChops.darker(ImageChops.add(image, lift), rules)


def _ground(image: Image.Image, size: int) -> Image.Image:
    """The image without its dark strokes: a closing by a square, whose size is a power of two."""
    for pick, sign in (ImageChops.lighter, 1), (ImageChops.darker, -1):
        for step in (sign * 2**power for power in range(size.bit_length() - 1)):
            image = pick(image, ImageChops.offset(image, step, 0))
            image = pick(image, ImageChops.offset(image, 0, step))
    return image
