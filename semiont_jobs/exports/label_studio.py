"""Label Studio's tasks with our predictions, and their config. Its editor counts code points, as we do."""

from collections.abc import Iterable, Iterator
from statistics import fmean
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from semiont_jobs.exports.html.names import model_name
from semiont_jobs.knowledge.annotated import Annotated, Marked
from semiont_jobs.reviews.label_studio import FACT_FIELDS, RENAMED
from semiont_jobs.reviews.worked_out import is_worked_out
from semiont_jobs.wire import JsonObject

_ONE_TEXT = {"editable": "true", "maxSubmissions": "1"}


class Project:
    """Makes tasks, and then the labelling config without which Label Studio refuses their predictions."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self._labels = dict.fromkeys(labels)
        self._choices: dict[str, set[str] | None] = {}
        """Each attribute's values, or None for free text. Its first value decides its one control."""

    def task(self, annotated: Annotated) -> JsonObject:
        """Return a document's task, whose results are an iterator."""
        text, regions = annotated.document.text, self.regions(annotated)
        version = ", ".join(dict.fromkeys(model_name(job.model) for job in annotated.jobs)) or "semiont-jobs"
        export = {"export": annotated.export_id} if annotated.export_id else {}
        facts = {FACT_FIELDS[name]: one for name, one in annotated.flat_facts.items()}
        rated = [one.confidence for one in annotated.marks if one.confidence is not None]
        score = {"score": round(fmean(rated), 3)} if rated else {}
        return {
            "data": {"text": text, "file": annotated.name, **export, **facts},
            "predictions": [{"model_version": version, **score, "result": regions}],
        }

    def regions(self, annotated: Annotated) -> Iterator[JsonObject]:
        """Yield the results of all marks but those of fields: a region has no place for a checked value."""
        spans = (one for one in annotated.spans if not one.is_field)
        return (result for one in spans for result in self._region(one, annotated.document.text))

    def config(self) -> str:
        view = Element("View")
        labels = SubElement(view, "Labels", name="label", toName="text")
        # A config with no label is refused.
        labels.extend([Element("Label", value=label) for label in sorted(self._labels or ["Entity"])])
        SubElement(view, "Text", name="text", value="$text")
        for name, values in self._choices.items():
            part = SubElement(view, "View", visibleWhen="region-selected")
            SubElement(part, "Header", value=name)
            control = SubElement(part, "Choices" if values else "TextArea", {} if values else _ONE_TEXT)
            control.attrib |= {"name": name, "toName": "text", "perRegion": "true"}
            control.extend([Element("Choice", value=value) for value in sorted(values or ())])
        indent(view)
        return tostring(view, "unicode") + "\n"

    def _region(self, marked: Marked, text: str) -> Iterator[JsonObject]:
        """Yield the results for one span: its label, then each attribute under the same id."""
        span = {"start": marked.start, "end": marked.end, "text": text[marked.start : marked.end]}
        self._labels[marked.label] = None
        results = [("label", "labels", "labels", marked.label)]
        for given, one in marked.attributes.items():
            name = RENAMED.get(given, given)
            is_free = "start" in one or is_worked_out(marked, given)
            if (values := self._choices.setdefault(name, None if is_free else set())) is None:
                results.append((name, "textarea", "text", one["value"]))
            else:
                values.add(one["value"])
                results.append((name, "choices", "choices", one["value"]))
        for name, kind, key, value in results:
            yield {
                "id": marked.id,
                "from_name": name,
                "to_name": "text",
                "type": kind,
                "value": span | {key: [value]},
                **({} if marked.confidence is None else {"score": marked.confidence}),
                **({"meta": {"text": [marked.review_words]}} if marked.review_flags else {}),
            }
