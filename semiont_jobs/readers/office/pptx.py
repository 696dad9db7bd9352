"""Reading the slides of a PPTX file."""

from collections.abc import Iterator
from functools import cache

from semiont_jobs.readers.office import scans
from semiont_jobs.readers.office.controls import control_text
from semiont_jobs.readers.office.drawings import descriptions, drawn_text, linked_text
from semiont_jobs.readers.office.package import Element, each
from semiont_jobs.readers.office.parts import Parts


def read_pptx(parts: Parts, main: str, root: Element) -> None:
    package, draft = parts.package, parts.draft
    links, seen = package.links(main), set[str]()
    size = scans.size_of(root.find("{*}sldSz"))
    template_of = cache(parts.xml)
    has_numbers = cache(lambda name: bool(each(template_of(name), "buAutoNum")))
    masters_of = cache(lambda layout: list(package.linked(layout, "slideMaster")))
    for number, entry in enumerate(root.findall("{*}sldIdLst/{*}sldId"), 1):
        draft.begin("slide", number)
        _, name = links.get(next((v for key, v in entry.items() if key.endswith("}id")), ""), ("", ""))
        slide = parts.xml(name)
        names = [it for layout in package.linked(name, "slideLayout") for it in (layout, *masters_of(layout))]
        templates = list(map(template_of, names))
        draft.add(
            texts := [
                *drawn_text(slide, templates if any(map(has_numbers, names)) else ()),
                *linked_text(parts, name),
            ]
        )
        if not any(map(str.strip, texts)) and each(slide, "pic"):
            draft.leave_out("slides that hold only pictures")
        elif each(slide, "pic"):
            scans.check_slide(scans.ooxml_sizes(slide, next(iter(templates), None)), size, draft)
        draft.add(control_text(parts, other) for other in package.linked(name, "control"))
        draft.add(descriptions(slide))
        for other in parts.linked(name, "notesSlide", "comments"):
            draft.add(drawn_text(other))
        for above, template in zip((slide, *templates), names, strict=False):
            if above.get("showMasterSp") in ("0", "false"):
                break
            if template not in seen:
                seen.add(template)
                draft.add([*_template_text(template_of(template)), *linked_text(parts, template)])


def _template_text(template: Element) -> Iterator[str]:
    """A layout's or master's own words, without its prompts to the author."""
    for shape in each(template, "sp", "graphicFrame"):
        if not each(shape, "ph"):
            yield from drawn_text(shape)
