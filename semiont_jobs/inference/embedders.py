"""Which languages an embedder knows. One that is not named here is taken to know all."""

import re

MULTILINGUAL_EMBEDDER = "local:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
HOSTED_EMBEDDER = "openai:text-embedding-3-large"
"""What a warning offers for a language that no local embedder knows."""

_ENGLISH_ONLY = re.compile(
    r"all-minilm|all-mpnet|multi-qa-|bge-(small|base|large)-en|mxbai-embed-large|nomic-embed-text(?!-v2)",
    re.I,
)
_MULTILINGUAL = {
    *("ar", "bg", "ca", "cs", "da", "de", "el", "en", "es", "et", "fa", "fi", "fr", "gl", "gu", "he", "hi"),
    *("hr", "hu", "hy", "id", "it", "ja", "ka", "ko", "ku", "lt", "lv", "mk", "mn", "mr", "ms", "my", "nb"),
    *("nl", "no", "pl", "pt", "ro", "ru", "sk", "sl", "sq", "sr", "sv", "th", "tr", "uk", "ur", "vi", "zh"),
}


def is_english_only(embedder: str) -> bool:
    return _ENGLISH_ONLY.search(embedder) is not None


def knows_language(embedder: str, language: str) -> bool:
    if "paraphrase-multilingual-" in embedder:
        return language in _MULTILINGUAL
    return language == "en" or not is_english_only(embedder)
