worker: celery -A semiont_jobs worker --loglevel INFO
