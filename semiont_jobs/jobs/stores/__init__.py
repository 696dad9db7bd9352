"""Where job records are kept: JSON files or Redis, behind one contract."""

from semiont_jobs.jobs.stores.contract import JobStore
from semiont_jobs.private import close_home
from semiont_jobs.settings import Settings


def open_store(settings: Settings) -> JobStore:
    close_home(settings.home)
    if folder := settings.store_folder:
        from semiont_jobs.jobs.stores.files import FileStore

        return FileStore(folder)
    from semiont_jobs.jobs.stores.redis import RedisStore

    return RedisStore(settings.store_url)
