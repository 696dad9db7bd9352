worker: celery -A semiont_jobs worker --loglevel INFO
flower: celery -A semiont_jobs flower --address=127.0.0.1 --port=${FLOWER_PORT:-5555}
bridge: semiont-jobs bridge --if-configured
beat: celery -A semiont_jobs beat
web: semiont-jobs serve --port ${WEB_PORT:-8000}
