"""A model's files: from a folder, or from Hugging Face by way of its cache."""

import logging
from pathlib import Path

from semiont_jobs.errors import InputError, TransientError

REVISIONS = {
    "dslim/bert-base-NER": "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "google-bert/bert-base-multilingual-cased": "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""Pinned revisions, so that a change upstream cannot change results, or mix two models' vectors."""


def fetch(model: str, file: str) -> Path:
    """The file's path. One that is not yet cached is downloaded, with a progress bar."""
    if (folder := Path(model).expanduser()).is_absolute():
        if not (folder / file).is_file():
            raise InputError(f"unknown model local:{model}: the folder has no {file}")
        return folder / file

    from huggingface_hub import errors, get_token, hf_hub_download, try_to_load_from_cache

    revision = REVISIONS.get(model)
    # The hub's client logs each retry, and advice about tokens that a public model does not need.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # A stale token is refused even for a public model, and a mirror may want one even for ours.
    first, second = (False, None) if revision else (None, False)
    is_token_refused = False
    try:
        if isinstance(cached := try_to_load_from_cache(model, file, revision=revision), str):
            return Path(cached)
        try:
            return Path(hf_hub_download(model, file, revision=revision, token=first))
        except Exception as error:
            if not (is_token_refused := _status(error) == 401 and bool(get_token())):
                raise
        return Path(hf_hub_download(model, file, revision=revision, token=second))
    except Exception as error:
        if is_token_refused and _status(error) == 401:
            raise InputError(
                f"Hugging Face refused your token, and has no public model {model}. "
                "Renew the token with `hf auth login` or in HF_TOKEN, and check the name"
            ) from None
        if _status(error) in (401, 403, 404) or isinstance(error, errors.HFValidationError):
            raise InputError(
                f"unknown model local:{model}: Hugging Face gives no {file} for it. "
                "Check the name, or give a folder's absolute path"
            ) from None
        raise TransientError(
            f"cannot download local:{model} from Hugging Face ({type(error).__name__}). "
            "Check the network and the free disk space"
        ) from None


def _status(error: Exception) -> int:
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    return getattr(response, "status_code", 0)
