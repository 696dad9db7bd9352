# A fleet on one host. docs/deploying.md has the steps. The passwords go in .env, beside this file.
name: semiont-jobs

x-program: &program
  build:
    context: ..
    dockerfile: config/Dockerfile
    args:
      EXTRAS: ${EXTRAS:-}
  init: true
  restart: unless-stopped
  environment: &settings
    SEMIONT_JOBS_CONFIG: /etc/semiont-jobs/fleet.toml
    SEMIONT_JOBS_BROKER_URL: ${SEMIONT_JOBS_BROKER_URL:-redis://:${REDIS_PASSWORD}@redis:6379/0}
    SEMIONT_JOBS_RESULT_BACKEND: redis://:${REDIS_PASSWORD:?set it in config/.env}@redis:6379/0
    SEMIONT_JOBS_KB: postgresql://semiont_jobs:${POSTGRES_PASSWORD:?set it in config/.env}@postgres:5432/semiont_jobs
    # Passed on if they are set. Without its address, a key for another server would go to the SDK's maker.
    ANTHROPIC_API_KEY:
    ANTHROPIC_BASE_URL:
    ANTHROPIC_CUSTOM_HEADERS:
    OPENAI_API_KEY:
    OPENAI_BASE_URL:
    OPENAI_CUSTOM_HEADERS:
    OPENAI_ORG_ID:
    OPENAI_PROJECT_ID:
    OLLAMA_HOST:
    AZURE_OPENAI_ENDPOINT:
    AZURE_OPENAI_API_KEY:
    AZURE_OPENAI_AD_TOKEN:
    OPENAI_API_VERSION:
    AZURE_TOKEN_CREDENTIALS:
    AZURE_TENANT_ID:
    AZURE_CLIENT_ID:
    AZURE_CLIENT_SECRET:
    AWS_REGION:
    AWS_DEFAULT_REGION:
    AWS_BEARER_TOKEN_BEDROCK:
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    ANTHROPIC_BEDROCK_BASE_URL:
    ANTHROPIC_BEDROCK_MANTLE_BASE_URL:
    CLOUD_ML_REGION:
    ANTHROPIC_VERTEX_PROJECT_ID:
    GOOGLE_APPLICATION_CREDENTIALS:
    ANTHROPIC_VERTEX_BASE_URL:
    HF_ENDPOINT:
    HF_TOKEN:
    OTEL_EXPORTER_OTLP_ENDPOINT:
  volumes:
    - ./fleet.toml:/etc/semiont-jobs/fleet.toml:ro
    # Local models are downloaded once.
    - home:/home/jobs
  depends_on:
    redis:
      condition: service_healthy
    migrate:
      condition: service_completed_successfully
  healthcheck:
    disable: true

services:
  migrate:
    <<: *program
    command: semiont-jobs migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  worker:
    <<: *program
    command: celery -A semiont_jobs worker --loglevel INFO
    deploy:
      replicas: 2
    healthcheck:
      test: [CMD, semiont-jobs, probe]

  beat:
    <<: *program
    command: celery -A semiont_jobs beat

  server:
    <<: *program
    command: semiont-jobs serve --host 0.0.0.0 --port ${WEB_PORT:-8000}
    ports:
      - 127.0.0.1:${WEB_PORT:-8000}:${WEB_PORT:-8000}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:${WEB_PORT:-8000}/healthz")

  flower:
    <<: *program
    command: celery -A semiont_jobs flower --address=0.0.0.0 --port=${FLOWER_PORT:-5555}
    environment:
      <<: *settings
      FLOWER_BASIC_AUTH: operator:${FLOWER_PASSWORD:?set it in config/.env}
    ports:
      - 127.0.0.1:${FLOWER_PORT:-5555}:${FLOWER_PORT:-5555}

  redis:
    image: redis:8
    command:
      - redis-server
      - /etc/semiont-jobs/redis.conf
      - --bind
      - 0.0.0.0
      - --maxmemory
      - ${REDIS_MEMORY:-1gb}
      - --requirepass
      - ${REDIS_PASSWORD}
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - ./redis.conf:/etc/semiont-jobs/redis.conf:ro
      - redis:/data
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
      start_period: 60s

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: semiont_jobs
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that first sets up the database listens only on its socket.
      test: pg_isready --host 127.0.0.1 --username semiont_jobs
      interval: 5s
      start_period: 60s

volumes:
  home:
  postgres:
  redis:
