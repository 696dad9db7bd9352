"""Telling a model about languages."""

from semiont_jobs.language import language_name


def source_sentence(tag: str | None) -> str:
    return f"The text is in {language_name(tag)}." if tag else ""


def writing_sentence(tag: str | None) -> str:
    return f"Write in {language_name(tag or 'en')}."
