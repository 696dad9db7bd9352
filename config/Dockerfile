# From the repository's root: docker build --file config/Dockerfile --tag semiont-jobs .
FROM python:3.12-slim-trixie

# English comes with Tesseract. Add others as in "tesseract-ocr-deu tesseract-ocr-fra".
ARG OCR_LANGUAGES=""
# Debian keeps only the latest version of a package, so a pin would soon fail.
# hadolint ignore=DL3008,SC2086
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libarchive13t64 tesseract-ocr ${OCR_LANGUAGES} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 jobs

# For a cloud's models: azure, bedrock or vertex, with commas.
ARG EXTRAS=""
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir "/source[postgres,pdf${EXTRAS:+,${EXTRAS}}]"

USER 10001
WORKDIR /home/jobs
HEALTHCHECK --interval=15s --timeout=15s --start-period=60s --retries=3 CMD ["semiont-jobs", "probe"]
CMD ["celery", "-A", "semiont_jobs", "worker", "--loglevel", "INFO"]
