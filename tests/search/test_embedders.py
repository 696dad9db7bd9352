"""The local embedders, with their real weights."""

from semiont_jobs.inference.embedders import MULTILINGUAL_EMBEDDER

DOCTOR = "Der Arzt hat dem kranken Kind ein Mittel gegen das Fieber gegeben, und es schlief danach sehr gut."
TRAIN = "Der Zug fuhr wegen des starken Schnees erst sehr spät ab, und wir mussten deshalb lange warten."
SWAHILI = "Watoto walikwenda shuleni asubuhi na mapema ili kujifunza kusoma na kuandika pamoja na walimu wao."


def test_a_language_that_the_embedder_lacks_gets_a_warning_whose_command_works(site):
    def warnings(text, name, project="my notes"):
        return site.run(site.parsing(text, name, project=project)).result.get("warnings", [])

    [warning] = warnings(TRAIN, "train")
    assert (warning["code"], "in German" in warning["message"]) == ("language-unknown-to-model", True)
    assert warning["message"].endswith(f"={MULTILINGUAL_EMBEDDER}; semiont-jobs reindex --project 'my notes'")
    assert warnings(DOCTOR, "doctor") == [warning]
    assert warnings("Guten Tag.", "short") == []
    assert (
        warnings("They said that the garden was lovely in the spring, and that they would come back.", "en")
        == []
    )
    assert "=openai:" in warnings(SWAHILI, "school", "other")[0]["message"]

    site.configure(embedder=MULTILINGUAL_EMBEDDER)
    assert "warning" not in site.cli("reindex", "--project", "my notes").stderr
    for query, name in {"Medizin": "doctor", "задержка поезда": "train", "美丽的花园": "en"}.items():
        [hit] = site.library.search(query, project="my notes", limit=1)
        assert (hit.name, hit.has_words) == (name, False)
