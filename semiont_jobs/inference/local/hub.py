"""A model's files: from a folder, or from Hugging Face by way of its cache."""

import logging
from pathlib import Path

from semiont_jobs.errors import InputError, TransientError

REVISIONS = {
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""Pinned, so that a change upstream cannot change a user's results, or mix two models' vectors."""


def fetch(model: str, file: str) -> Path:
    """The file's path. One that is not yet cached is downloaded, with a progress bar."""
    if (folder := Path(model).expanduser()).is_absolute():
        if not (folder / file).is_file():
            raise InputError(f"unknown model local:{model}: the folder has no {file}")
        return folder / file

    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(model)
    # The hub's client logs each retry, and advice about tokens that a public model does not need.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        if isinstance(cached := try_to_load_from_cache(model, file, revision=revision), str):
            return Path(cached)
        return Path(hf_hub_download(model, file, revision=revision))
    except Exception as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        is_missing = getattr(response, "status_code", 0) in (401, 403, 404)
        if is_missing or isinstance(error, errors.HFValidationError):
            raise InputError(
                f"unknown model local:{model}: Hugging Face gives no {file} for it. "
                "Check the name, or give a folder's absolute path"
            ) from None
        raise TransientError(
            f"cannot download local:{model} from Hugging Face ({type(error).__name__}). "
            "Check the network and the free disk space"
        ) from None
