"""What a spaCy pipeline's files say of it: its language, labels and components. This loads no spaCy."""

import configparser
import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semiont_jobs.errors import InputError
from semiont_jobs.local_models.labels import pipeline_type_of

INSTALL_SPACY = "pip install 'semiont-jobs[spacy]'"

_NEWS_LANGUAGES = "ca da de el es fi fr hr it ja ko lt mk nb nl pl pt ro ru sl sv uk"
PUBLISHED = {
    **{language: f"{language}_core_news_md" for language in _NEWS_LANGUAGES.split()},
    "en": "en_core_web_md",
    "zh": "zh_core_web_md",
}
"""The pipeline to suggest for each language that spaCy's makers have one for."""

_RECOGNISERS = {"ner", "beam_ner"}
_ENCODERS = {"tok2vec", "transformer", "curated_transformer"}
_UNRELATED = {
    "attribute_ruler",
    "beam_parser",
    "entity_linker",
    "lemmatizer",
    "morphologizer",
    "parser",
    "senter",
    "sentencizer",
    "spancat",
    "spancat_singlelabel",
    "tagger",
    "textcat",
    "textcat_multilabel",
    "trainable_lemmatizer",
}
"""The factories of components that mark no entity."""


@dataclass(frozen=True)
class Pipeline:
    source: str | Path
    """What spaCy loads: a package by its name, since it may bring code of its own, or else a folder."""
    language: str
    labels: tuple[str, ...]
    unneeded: tuple[str, ...]
    """Components that the entities do not depend on."""
    requirements: tuple[str, ...]

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(pipeline_type_of, self.labels)))


def download_command(name: str) -> str:
    return f"python -m spacy download {name}"


def pipeline(name: str) -> Pipeline:
    """The installed pipeline of this name, or the one in this folder."""
    is_package = name.isidentifier()
    folder = _package_folder(name) if is_package else Path(name).expanduser()
    if importlib.util.find_spec("spacy") is None:
        download = f" && {download_command(name)}" if folder is None else ""
        raise InputError(f"spacy:{name} needs spaCy. Install it with: {INSTALL_SPACY}{download}")
    if folder is None:
        raise InputError(f"spacy:{name} is not installed. Install it with: {_advice(name)}")
    try:
        meta = json.loads((folder / "meta.json").read_bytes())
        if not (folder / "config.cfg").is_file():
            folder /= f"{meta['lang']}_{meta['name']}-{meta['version']}"
        config = configparser.ConfigParser(interpolation=None)
        config.read_string((folder / "config.cfg").read_text(encoding="utf-8"))
        found = _described(name if is_package else folder, meta, config)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, configparser.Error):
        raise InputError(
            f"spacy:{name} is not a spaCy pipeline: it has no readable meta.json and config.cfg. Give a "
            f"pipeline's folder, or install one by name, as with: {download_command(PUBLISHED['de'])}"
        ) from None
    if not found.labels:
        raise InputError(f"spacy:{name} has no component that finds entities")
    return found


def _package_folder(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except ValueError:
        return None
    return Path(spec.origin).parent if spec and spec.origin else None


def _advice(name: str) -> str:
    if name in PUBLISHED:
        return f"{download_command(PUBLISHED[name])}, and name it as spacy:{PUBLISHED[name]}"
    return download_command(name)


def _described(source: str | Path, meta: Any, config: configparser.ConfigParser) -> Pipeline:
    factories = {
        component: config[f"components.{component}"]["factory"].strip('"') for component in meta["pipeline"]
    }
    marking = [name for name, factory in factories.items() if _marks_entities(name, factory, config)]
    labels = [label for name in marking for label in meta["labels"].get(name, ())]
    unneeded = [*meta.get("disabled", ())]
    # Rules and users' own components may read any annotation, as may a recogniser that was trained on some.
    reads_annotations = config.get("training", "annotating_components", fallback="[]") != "[]"
    if not reads_annotations and all(factories[name] in _RECOGNISERS for name in marking):
        listens = any(
            "Listener" in section.get("@architectures", "")
            for title, section in config.items()
            if title.startswith(tuple(f"components.{name}." for name in marking))
        )
        needed = _RECOGNISERS | _ENCODERS if listens else _RECOGNISERS
        unneeded += [name for name, factory in factories.items() if factory not in needed]
    return Pipeline(source, meta["lang"], tuple(labels), tuple(unneeded), tuple(meta.get("requirements", ())))


def _marks_entities(name: str, factory: str, config: configparser.ConfigParser) -> bool:
    if factory == "span_ruler":
        return config[f"components.{name}"].getboolean("annotate_ents", False)
    return factory not in _UNRELATED | _ENCODERS
