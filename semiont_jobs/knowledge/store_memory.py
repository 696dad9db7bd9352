"""Kept answers in the job store, for a knowledge base that keeps none itself."""

import itertools
import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from semiont_jobs.errors import StoreUnavailableError
from semiont_jobs.jobs.stores.answers import Answers, Payer, StoredAnswer, name_digest
from semiont_jobs.knowledge.port import KeptAnswer

log = logging.getLogger(__name__)


class StoreMemory:
    """Finds an answer by its piece's text alone, since a resource's text may change under its id."""

    def __init__(self, answers: Answers) -> None:
        self._answers = answers

    def recall(
        self, resource_id: str, questions: Sequence[str], pieces: Sequence[str] | None, payer: Payer
    ) -> list[KeptAnswer]:
        if asked := [*itertools.product(questions, pieces or ())]:
            with _dispensable("read"):
                rows = self._answers.read([_key(payer, *one) for one in asked])
                return [
                    KeptAnswer(question, piece, 0, 0, json.loads(row.answer), row.user)
                    for (question, piece), row in zip(asked, rows, strict=True)
                    if row
                ]
        return []

    def keep(self, resource_id: str, answers: Sequence[KeptAnswer], limit_bytes: float, payer: Payer) -> None:
        rows = {
            _key(payer, one.question, one.piece): StoredAnswer(payer.share, one.user or "", one.encoded)
            for one in answers
        }
        with _dispensable("stored"):
            self._answers.put(rows, limit_bytes)

    def forget(self, share: str | None, user: str | None) -> int:
        return self._answers.forget(share, user)


def _key(payer: Payer, question: str, piece: str) -> str:
    return name_digest(f"{payer.share} {question} {piece}")


@contextmanager
def _dispensable(action: str) -> Iterator[None]:
    """Go on without kept answers, whose loss costs money and stops no job."""
    try:
        yield
    except StoreUnavailableError as error:
        log.warning("Kept answers could not be %s: %s", action, error)
