"""The contract that a knowledge base must meet, as tests that pytest collects from a subclass."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from semiont_jobs.errors import DeterministicError
from semiont_jobs.knowledge.annotations import annotate_span, software_agent, textual_body
from semiont_jobs.knowledge.port import Catalogue, Exportable, KnowledgeBase
from semiont_jobs.readers.document import Document
from semiont_jobs.wire import JsonObject

TEXT = " 🔭 Cafe\u0301 Lune\r\nin 杭州, said Ada Lovelace.\n"


class KnowledgeBaseContract:
    """Subclass it as `Test...`, and supply the three methods that are not tests."""

    def knowledge_base(self) -> KnowledgeBase:
        raise NotImplementedError

    def add(self, text: str) -> str:
        """Store a document as your application does, and return its resource id."""
        raise NotImplementedError

    def annotations(self, resource_id: str) -> Sequence[JsonObject]:
        """What has been committed, in any order. A knowledge base that lists them itself needs none."""
        if isinstance(knowledge_base := self.knowledge_base(), Exportable):
            return knowledge_base.annotations(resource_id)
        raise NotImplementedError

    def test_the_text_comes_back_unchanged(self) -> None:
        content = self.knowledge_base().content(self.add(TEXT))
        assert (content if isinstance(content, str) else content.text) == TEXT, (
            "offsets need the very same text"
        )

    def test_an_unknown_resource_is_a_deterministic_error(self) -> None:
        try:
            self.knowledge_base().content("987654321")
        except DeterministicError:
            return
        raise AssertionError("content() gave a text for a resource that does not exist")

    def test_a_repeated_commit_stores_each_annotation_once(self) -> None:
        resource_id = self.add(TEXT)
        made = _annotations(resource_id, 3)
        for batch in (made[:2], made[:2], made[1:]):
            self.knowledge_base().commit(resource_id, batch, job_id="job-1")
        self._expect(resource_id, made)

    def test_a_commit_touches_no_other_resource(self) -> None:
        resource_id, other = self.add(TEXT), self.add(TEXT + "More.")
        self.knowledge_base().commit(resource_id, _annotations(resource_id, 1), job_id="job-1")
        self._expect(other, [])

    def test_threads_may_commit_at_once(self) -> None:
        resource_id, knowledge_base = self.add(TEXT), self.knowledge_base()
        made = _annotations(resource_id, 16)
        with ThreadPoolExecutor(4) as threads:
            [*threads.map(lambda one: knowledge_base.commit(resource_id, [one], job_id="job-1"), made * 2)]
        self._expect(resource_id, made)

    def test_what_was_committed_is_listed_unchanged(self) -> None:
        resource_id, knowledge_base = self.add(TEXT), self.knowledge_base()
        made = _annotations(resource_id, 3)
        knowledge_base.commit(resource_id, made, job_id="job-1")
        self._expect(resource_id, made)
        if isinstance(knowledge_base, Exportable):
            listed = {one["id"]: one for one in knowledge_base.annotations(resource_id)}
            assert all(made_one.items() <= listed.get(made_one["id"], {}).items() for made_one in made), (
                "an export needs each annotation whole"
            )
        if isinstance(knowledge_base, Catalogue):
            assert resource_id in map(str, knowledge_base.resource_ids()), (
                "an export would miss this resource"
            )

    def _expect(self, resource_id: str, wanted: Sequence[JsonObject]) -> None:
        stored = sorted(one["id"] for one in self.annotations(resource_id))
        assert stored == sorted(one["id"] for one in wanted), (
            f"{len(stored)} are stored, and not those {len(wanted)}"
        )


def _annotations(resource_id: str, count: int) -> list[JsonObject]:
    return [
        annotate_span(
            Document(TEXT),
            start,
            start + 4,
            resource_id=resource_id,
            motivation="linking",
            body=[textual_body("Person", "tagging", "en")],
            creator=None,
            generator=software_agent("local", "contract"),
        )
        for start in range(count)
    ]
