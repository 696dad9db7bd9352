"""A model in the worker's own process that answers at once, and a bare Celery app to compare with."""

import os

from celery import Celery

from semiont_jobs.inference.client import Profile, Reply
from semiont_jobs.model_name import PROVIDERS, Provider
from semiont_jobs.money.tokens import Tokens

PROVIDERS["local"] = Provider(__name__)

bare = Celery(
    "bare",
    broker=os.environ.get("SEMIONT_JOBS_BROKER_URL"),
    backend=os.environ.get("SEMIONT_JOBS_RESULT_BACKEND"),
    set_as_current=False,
)


@bare.task(name="nothing", shared=False)
def nothing(number):
    return number


class Client:
    def __init__(self, model):
        self.model = model

    async def profile(self):
        return Profile(128_000, 8192, 64, verify_detection_yield=False)

    async def complete(self, request):
        return Reply('{"Person": ["Ada Lovelace"]}', "end", Tokens(10, 10))

    async def close(self):
        """It holds nothing."""
