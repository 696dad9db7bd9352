"""`Decisions` against a model of one mark, on which three people decide at random."""

import random

from semiont_jobs.reviews.outcome import Decisions
from semiont_jobs.reviews.review import Snapshot, new_review

FOUND = Snapshot.added("model", (0, 3), "Person", None)
VERSIONS = [
    None,
    FOUND,
    Snapshot.added("model", (0, 3), "Ship", None),
    Snapshot.added("model", (0, 9), "Person", None),
]


def saying(by, was, now, **fields):
    """The reviews by which a person goes from their last version of the mark to another."""
    if now is None:
        return [new_review("reject", by, old=was or FOUND, **fields)]
    if was in (None, now):
        first = [] if now is FOUND else [new_review("change", by, old=FOUND, new=now, **fields)]
        return first or [new_review("accept", by, new=now, **fields)]
    return [new_review("change", by, old=was, new=now, **fields)]


def test_the_first_persons_last_word_stands_until_somebody_decides():
    for seed in range(500):
        chance, reviews, words = random.Random(seed), [], {}
        for _ in range(chance.randint(1, 8)):
            by, now = chance.choice("abc"), chance.choice(VERSIONS)
            if words and chance.random() < 0.25:
                reviews += saying(by, next(iter(words.values())), now, version=2, replaces=True)
                words = {by: now} | {one: now for one, said in words.items() if said is now}
            else:
                reviews += saying(by, words.get(by, FOUND), now, version=2)
                words[by] = now
            decisions, stands = Decisions(reviews), next(iter(words.values()))
            assert [*decisions.confirmed] == ([stands.key] if stands else []), seed
            differing = {one.by for some in decisions.disputed.values() for one in some}
            assert differing == {one for one, said in words.items() if said is not stands}, seed
            assert decisions.hides(FOUND.key)
            assert set(decisions.disputed) == (set(decisions.latest) if differing else set())


def test_of_reviews_of_the_first_version_the_last_stands():
    for seed in range(300):
        chance, reviews, latest, confirmed = random.Random(seed), [], {}, set()
        for _ in range(8):
            old, new = chance.sample(VERSIONS, 2)
            action = "change" if old and new else "reject" if old else "add"
            reviews.append(review := new_review(action, chance.choice("abc"), old=old, new=new))
            latest |= {one.key: review for one in review.snapshots}
            confirmed = confirmed - {old and old.key} | ({new.key} if new else set())
        decisions = Decisions(reviews)
        assert (decisions.latest, {*decisions.confirmed}, decisions.disputed) == (latest, confirmed, {}), seed
