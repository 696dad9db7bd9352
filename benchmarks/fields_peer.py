"""LangExtract, asked for the fields of the contracts."""

from benchmarks.real_model import OUTPUT_TOKENS, WINDOW

EXAMPLE = (
    "This Lease is made on 3 May 2011 between Halden Shipping and Ines Varga. The rent is due monthly. The "
    "tenant may not assign this Lease without the landlord's consent. This Lease is governed by the laws of "
    "Norway."
)
SHOWN = {
    "AgreementDate": ("3 May 2011", "2011-05-03"),
    "ConsentToAssign": ("The tenant may not assign this Lease without the landlord's consent.", "true"),
    "GoverningLaw": ("This Lease is governed by the laws of Norway.", "Norway"),
}
PIECE = 2000
"""In characters. Its default is 1,000, which takes twice the calls."""


def langextract(texts, descriptions, model, address):
    """Yield each text's extractions that stand in it: the field, the span, and the value that was given."""
    import langextract as lx

    shown = [
        lx.data.Extraction(name, quote, attributes={"value": value}) for name, (quote, value) in SHOWN.items()
    ]
    task = "Extract these fields if the text states them. Use the exact text, and give each its value."
    task += "".join(f"\n{name}: {description}" for name, description in descriptions.items())
    server = {"model_url": address, "timeout": 3600, "num_ctx": WINDOW}
    config = lx.factory.ModelConfig(
        model, "ollama", server | {"temperature": 0, "max_output_tokens": OUTPUT_TOKENS}
    )
    for text in texts:
        found = lx.extract(
            text,
            task,
            [lx.data.ExampleData(EXAMPLE, shown)],
            config=config,
            max_char_buffer=PIECE,
            show_progress=False,
        )
        yield [
            (one.extraction_class, place.start_pos, place.end_pos, (one.attributes or {}).get("value"))
            for one in found.extractions
            if (place := one.char_interval) and one.extraction_class in descriptions
        ]
