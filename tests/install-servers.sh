#!/bin/sh
# Installs the programs that the tests start and that are not on PATH, from conda-forge into .tools/.
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
conda=$(command -v micromamba || command -v mamba || command -v conda)

need() {
    program=$1
    shift
    command -v "$program" >/dev/null && return
    [ -d "$tools/$program/bin" ] && return
    [ -n "$conda" ] && "$conda" create --quiet --yes --prefix "$tools/$program" \
        --override-channels --channel conda-forge "$@" >/dev/null 2>&1 && return
    echo "$program is not on PATH and could not be installed with micromamba or conda: its tests are skipped."
}

from_debian() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null &&
        (apt-get update && apt-get install --yes --no-install-recommends "$@") >/dev/null 2>&1
}

# conda-forge has neither Chromium nor PgBouncer.
{
    command -v chromium >/dev/null || from_debian chromium fonts-dejavu-core
    command -v chromium >/dev/null || echo "chromium is not on PATH: its tests are skipped."
    [ -x /usr/sbin/pgbouncer ] || from_debian pgbouncer
    # The library has another name in each release of Debian, and its tools depend on it.
    /sbin/ldconfig -p 2>/dev/null | grep -q 'libarchive\.so' || from_debian libarchive-tools
} &

# By a name that is never on PATH, since a system's PostgreSQL may lack pgvector.
need pgvector postgresql pgvector
need redis-server redis-server
need rabbitmq-server rabbitmq-server
need ollama 'ollama=*=cpu*'
need llama-server 'llama.cpp=*=cpu*'
need tesseract tesseract
need node nodejs
need docker-compose docker-compose

# Only their folders: spaCy itself is in the virtual environment.
if [ ! -d "$tools/spacy-pipelines/conda-meta" ]; then
    [ -n "$conda" ] && "$conda" create --quiet --yes --prefix "$tools/spacy-pipelines" --no-deps \
        --override-channels --channel conda-forge \
        'spacy-model-de_core_news_sm=3.8' 'spacy-model-en_core_web_sm=3.8' >/dev/null 2>&1 ||
        echo "spaCy's pipelines could not be installed with micromamba or conda: their tests are skipped."
fi

wait
