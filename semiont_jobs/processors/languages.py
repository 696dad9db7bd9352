"""Telling a model about languages."""

from babel import Locale, UnknownLocaleError


def language_name(tag: str) -> str:
    """The English name of a BCP 47 tag, or the tag itself if it has none."""
    try:
        return Locale.parse(tag, sep="-").get_display_name("en") or tag
    except (UnknownLocaleError, ValueError):
        return tag


def source_sentence(tag: str | None) -> str:
    return f"The text is in {language_name(tag)}." if tag else ""


def writing_sentence(tag: str | None) -> str:
    return f"Write in {language_name(tag or 'en')}."
