"""A scripted model on loopback, for tests that must not reach a provider."""

from semiont_jobs.testing.contract import KnowledgeBaseContract
from semiont_jobs.testing.model import ScriptedModel
from semiont_jobs.testing.quirks import Thinking
from semiont_jobs.testing.scripts import Answer, Call, Fault, Status, fields, mentions

__all__ = [
    "Answer",
    "Call",
    "Fault",
    "KnowledgeBaseContract",
    "ScriptedModel",
    "Status",
    "Thinking",
    "fields",
    "mentions",
]
