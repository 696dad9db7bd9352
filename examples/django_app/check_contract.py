"""After `manage.py migrate --run-syncdb`: pytest check_contract.py"""

from notes import knowledge

from semiont_jobs.testing import KnowledgeBaseContract


class TestNotes(KnowledgeBaseContract):
    def knowledge_base(self):
        return knowledge.Notes()

    def add(self, text):
        return str(knowledge.Note.objects.create(text=text).pk)
