# The package's names. `__init__.py` loads each from here when it is first used.

from .highlighting import in_pieces as in_pieces
from .index import Index as Index
from .index import follow_events as follow_events
from .index import show_current_version as show_current_version
from .ranking import Hit as Hit
from .searcher import MAX_HITS as MAX_HITS
from .searcher import Searcher as Searcher
from .tables import erase_project as erase_project
from .tables import forget_words as forget_words
