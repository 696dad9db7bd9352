"""Which mentions name the same thing: a project's entities, and a person's corrections."""

from semiont_jobs.entities.forgetting import forget_names
from semiont_jobs.entities.proposals import EntityChangedError
from semiont_jobs.entities.register import Entity
from semiont_jobs.entities.store import Corrected, Entities, Ruled
from semiont_jobs.entities.tables import erase_project

__all__ = ["Corrected", "Entities", "Entity", "EntityChangedError", "Ruled", "erase_project", "forget_names"]
