"""For a trial on your own machine: there is no login."""

import os

SECRET_KEY = "an example, which signs nothing"
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
INSTALLED_APPS = ["notes"]
ROOT_URLCONF = "notes.views"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": "notes.sqlite3",
        "OPTIONS": {"transaction_mode": "IMMEDIATE"},
    }
}
CELERY_BROKER_URL = os.environ["CELERY_BROKER_URL"]
CELERY_TASK_DEFAULT_QUEUE = "notes"
