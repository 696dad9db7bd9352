"""Learning a head on the real encoder, and what it says of itself."""

import itertools
import json
import random

import numpy as np
import pytest
import safetensors.numpy

from semiont_jobs.errors import DeterministicError, InputError
from semiont_jobs.local_models import recogniser
from semiont_jobs.local_models.confidence import Calibration
from semiont_jobs.local_models.tags import LEAST_CHANCE, runs, tagged
from semiont_jobs.local_models.trained import ENGLISH, MULTILINGUAL, Finder, Trained
from semiont_jobs.model_name import DEFAULT_MODEL, ModelName
from semiont_jobs.training.learning import Lesson, calibrated, learn
from semiont_jobs.training.reading import survey

DISEASES = "asthma, measles, lung cancer, gout, malaria, heart failure, typhoid, epilepsy, mumps, arthritis"
SENTENCES = ("She had {} as a child.", "Years of {} kept him at home.", "The ward treats {} and little else.")
TYPES = ("Disease", "person")


def lesson(number, types=TYPES):
    text, mentions = "Ada Lovelace wrote the notes.", [(0, 12, "Person")]
    for at, sentence in enumerate(SENTENCES):
        disease = DISEASES.split(", ")[(number + 3 * at) % 10]
        start = len(text) + 1 + sentence.index("{")
        text += " " + sentence.format(disease)
        mentions.append((start, start + len(disease), "Disease"))
    return Lesson(text, [one for one in mentions if one[2].casefold() in map(str.casefold, types)], types)


def quietly(*_):
    pass


def test_a_new_type_is_learned_and_a_known_one_with_few_mentions_keeps_the_defaults_answers():
    # A copy counts once, and a text that nobody went through for diseases does not teach that it has none.
    lessons = [*map(lesson, range(7)), lesson(0), *(lesson(number, ["Person"]) for number in range(7, 10))]
    stages = []
    learned = learn(lessons, TYPES, lambda stage, done, total: stages.append((stage, done / total)))
    disease, person = learned.scores
    assert (disease.mentions, disease.default_f1, disease.keeps_default) == (21, None, False)
    assert disease.f1 > 0.8
    assert (person.mentions, person.f1, person.default_f1, person.keeps_default) == (10, 1, 1, True)
    assert [(one.code, "person" in one.message) for one in learned.warnings] == [
        ("few-mentions", True),
        ("default-kept", True),
    ]
    assert (("reading", 1) in stages, stages[-1][0]) == (True, "fitting")

    model = Trained.from_bytes(learned.model.to_bytes())
    assert (model, model.knows("PER"), model.knows("Gene")) == (learned.model, True, False)
    text = "Charles Babbage had diabetes as a student, and a dog."
    found = Finder(model).find(text, ["disease", "Person"])
    default = recogniser.Finder(ModelName.parse(DEFAULT_MODEL)).find(text, ["Person"])
    surest = max(found["disease"], key=lambda one: one.confidence)
    assert text[surest.start : surest.end] == "diabetes"
    assert [one[:2] for one in found["Person"]] == [one[:2] for one in default["Person"]] == [(0, 15)]
    assert all(0.5 < one.confidence < 1 for one in (surest, *found["Person"], *default["Person"]))
    # It was never taught this one.
    assert [one[:2] for one in Finder(model).find("She lives in Turin.", ["Location"])["Location"]] == [
        (13, 18)
    ]
    assert Finder(model).find(" \n", ["Disease"]) == {"Disease": []}

    arrays = safetensors.numpy.load(data := learned.model.to_bytes())
    newer = json.dumps(json.loads(arrays["about"].tobytes()) | {"version": 2}).encode()
    with pytest.raises(DeterministicError, match="newer"):
        Trained.from_bytes(safetensors.numpy.save(arrays | {"about": np.frombuffer(newer, np.uint8)}))
    with pytest.raises(DeterministicError, match="damaged"):
        Trained.from_bytes(data[:-9])


def test_labels_that_follow_no_rule_score_near_nothing_although_the_head_can_learn_them_by_heart():
    draws, words = random.Random(1), [one for one in " ".join(SENTENCES).split() if one.isalpha()]
    texts = [" ".join(draws.sample(words, 10)) for _ in range(10)]

    def arbitrary(text):
        word = draws.choice(text.split())
        start = f" {text} ".index(f" {word} ")
        return Lesson(text, [(start, start + len(word), "Thing")], ["Thing"])

    lessons = [*map(arbitrary, texts)]
    learned = learn(lessons, ["Thing"], quietly)
    finder = Finder(learned.model)
    known = [
        one.mentions[0][:2] in [own[:2] for own in finder.find(one.text, ["Thing"])["Thing"]]
        for one in lessons
    ]
    assert sum(known) >= 8
    assert learned.overall.f1 < 0.4


def test_one_document_gives_no_score_and_none_gives_no_model():
    learned = learn([lesson(0)], TYPES, quietly)
    assert (learned.scores[0].f1, learned.warnings[0].code, learned.model.kept) == (
        None,
        "not-scored",
        ("person",),
    )
    with pytest.raises(InputError, match="no mention of Gene"):
        learn([Lesson("Nothing here.", [], ["Gene"])], ["Gene"], quietly)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([lesson(0).text], (ENGLISH, "en")),
        (
            [
                "Die Kinder spielen im Garten.",
                "Der Zug kommt heute nicht pünktlich an.",
                "Wir haben das Haus verkauft.",
            ],
            (MULTILINGUAL, "de"),
        ),
        (
            [
                lesson(0).text,
                "Die Kinder spielen gern im Garten, und der Zug kommt heute wieder nicht pünktlich an.",
            ],
            (MULTILINGUAL, "en"),
        ),
        (["北京"], (MULTILINGUAL, None)),
        (["Oslo"], (ENGLISH, None)),
    ],
)
def test_the_encoder_suits_the_language(texts, expected):
    found = survey([Lesson(text, [], ["Thing"]) for text in texts], ["Thing"])
    assert (found.encoder, found.language) == expected


def test_text_past_the_limit_is_counted_as_left_out():
    lessons = [Lesson(text, [], ["Thing"]) for text in ("one two", "one two", "three four", "five")]
    found = survey(lessons, ["Thing"], most=12)
    assert (found.chosen, found.left_out) == ({0: 7, 2: 5}, 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_spans_chance_is_its_share_of_all_legal_taggings(seed):
    scores = np.random.default_rng(seed).normal(0, 3, (5, 9))
    markable, first = np.array([1, 1, 1, 1, seed % 2], bool), np.array([1, 0, 0, seed % 3 == 0, 0], bool)

    def taggings(at):
        if at == 5:
            yield [], []
            return
        yield from (([0, *tags], spans) for tags, spans in taggings(at + 1))
        for end, kind in itertools.product(range(at + 1, 6), range(2)):
            if markable[at:end].all() and not first[at + 1 : end].any():
                for tags, spans in taggings(end):
                    yield [*tagged(end - at, kind), *tags], [(at, end - 1, kind), *spans]

    weighed = [(np.exp(scores[range(5), tags].sum()), spans) for tags, spans in taggings(0)]
    total = sum(weight for weight, _ in weighed)
    chances = {
        one: sum(weight for weight, own in weighed if one in own) / total
        for _, spans in weighed
        for one in spans
    }
    found = {one[:3]: 1 / (1 + np.exp(-one.odds)) for one in runs(scores, markable, first)}
    likely = {one: chance for one, chance in chances.items() if chance > LEAST_CHANCE}
    assert found == pytest.approx(likely, abs=1e-5)
    assert found


def test_a_calibration_moves_to_how_often_marks_are_right():
    marks = [
        (recogniser.Entity(0, 1, "Thing", odds), at % 10 < right)
        for odds, right in ((0, 3), (6, 8))
        for at in range(1000)
    ]
    fitted = calibrated(marks, Calibration(1, 0))
    assert [fitted.confidence(0), fitted.confidence(6)] == pytest.approx([0.3, 0.8], abs=0.03)
