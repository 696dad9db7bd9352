"""Which mentions name the same thing: grouping them by rules, and a person's merges and splits."""

from semiont_jobs.entities.forgetting import forget_names
from semiont_jobs.entities.register import Entity
from semiont_jobs.entities.store import Corrected, Entities
from semiont_jobs.entities.tables import erase_project

__all__ = ["Corrected", "Entities", "Entity", "erase_project", "forget_names"]
