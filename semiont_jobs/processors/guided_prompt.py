"""The words with which a small model is asked for names: one short instruction, and examples."""

from semiont_jobs.detection.candidates import Quote, QuoteSearch
from semiont_jobs.detection.guided import OTHER, Guide, Turns, guided_answer
from semiont_jobs.detection.question import Units
from semiont_jobs.jobs.types.annotation import ReferenceParams
from semiont_jobs.local_models.labels import type_of
from semiont_jobs.processors.examples import Examples
from semiont_jobs.processors.wording import explain, source_sentence

PERSON, ORGANIZATION, LOCATION = KINDS = "Person", "Organization", "Location"
DESCRIPTIVE = "Noun phrases that stand for one entity count too."
OWN_EXAMPLES = {
    "Fridtjof Nansen left Vardo on Whit Monday aboard the Fram. His friend Sverdrup later told the Storting "
    "that the Faroese crew had wintered north of Svalbard.": {
        "Fridtjof Nansen": PERSON,
        "Vardo": LOCATION,
        "Whit Monday": OTHER,
        "Fram": OTHER,
        "Sverdrup": PERSON,
        "Storting": ORGANIZATION,
        "Faroese": OTHER,
        "Svalbard": LOCATION,
    },
    "Hedy, have you tried Demel Bakery in Graz? It is near Lake Thal. Please send Lise the Audit Digest "
    "from UNIDO.": {
        "Hedy": PERSON,
        "Demel Bakery": ORGANIZATION,
        "Graz": LOCATION,
        "Lake Thal": LOCATION,
        "Lise": PERSON,
        "Audit Digest": OTHER,
        "UNIDO": ORGANIZATION,
    },
    "Great service and friendly staff! The locksmith fixed my door in an hour.": {"locksmith": OTHER},
}
"""Our own examples. A model that finds nothing copies the last, so that is short and has no name."""


def guide_for(params: ReferenceParams, examples: Examples) -> Guide:
    def shows_own(units: Units) -> bool:
        """Whether our examples fit. They show plain names of three types, and teach to skip all else."""
        is_plain = not (params.include_descriptive_references or examples.names(units))
        return is_plain and all(type_of(unit) in KINDS for unit in units)

    def has_capitals(units: Units) -> bool:
        is_defined = any(one.is_defined for one in params.definitions if one.name in units)
        return shows_own(units) and not (is_defined or params.instructions)

    def types(units: Units) -> list[str]:
        return [*units] if OTHER in map(type_of, units) else [*units, OTHER]

    def instructions(units: Units) -> str:
        *others, last = types(units)
        sentences = [
            f"Extract the {'named entities' if shows_own(units) else 'mentions'} from the text.",
            f"Give each its type: {', '.join(others)} or {last}." if others else f"Their type is {last}.",
            DESCRIPTIVE if params.include_descriptive_references else None,
            source_sentence(params.source_language),
            params.instructions,
        ]
        defined = [one for one in params.definitions if one.description or one.examples]
        return " ".join(filter(None, sentences)) + explain(defined, units)

    def turns(units: Units, text: str) -> Turns:
        if not shows_own(units):
            return tuple((shown, guided_answer(names)) for shown, names in examples.names(units))
        called, search = {type_of(unit): unit for unit in units}, QuoteSearch(text)
        # Small models copy from examples. With no name shown that the text has, a copy marks nothing.
        return tuple(
            (shown, guided_answer((name, called.get(kind, OTHER)) for name, kind in names.items()))
            for shown, names in OWN_EXAMPLES.items()
            if not any(search.options(Quote(name)).places.spans for name in names)
        )

    return Guide(instructions, types, turns, has_capitals)
