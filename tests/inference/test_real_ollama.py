"""A real chat model on a real Ollama. It is too small to be right, so the tests ask only for honesty."""

import asyncio
import os
import subprocess

import httpx
import pytest
from huggingface_hub import snapshot_download

from semiont_jobs.inference.client import Request
from semiont_jobs.inference.errors import PromptTooLongError
from semiont_jobs.inference.registry import open_client
from semiont_jobs.model_name import ModelName
from tests.servers import find_program, free_port, wait_for

TEXT = "Marie Curie was born in Warsaw. She worked in Paris with Pierre Curie."


@pytest.fixture
def ollama(site, tmp_path, monkeypatch):
    program, host = find_program("ollama"), f"127.0.0.1:{free_port()}"
    files = ["*.json", "model.safetensors", "merges.txt"]
    snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        local_dir=tmp_path / "smol",
        allow_patterns=files,
        ignore_patterns=["*/*"],
    )
    (tmp_path / "Modelfile").write_text("FROM ./smol\n")
    monkeypatch.setenv("OLLAMA_HOST", host)
    environ = os.environ | {
        "HOME": str(tmp_path),
        "OLLAMA_MODELS": str(tmp_path / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }

    def answers():
        try:
            return httpx.get(f"http://{host}").is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen([program, "serve"], env=environ, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(answers)
            subprocess.run(
                [program, "create", "smol"], env=environ, cwd=tmp_path, check=True, capture_output=True
            )
            yield
        finally:
            server.terminate()


@pytest.mark.timeout(900)
def test_a_job_comes_to_an_honest_end(site, ollama):
    site.configure(model="ollama:smol", verify_yield=True, max_output_tokens=100, context_tokens=1024)
    job = site.run(site.job(TEXT, maxRetries=0))
    assert (job.usage.input_tokens > 50, job.usage.output_tokens > 0) == (True, True)
    if job.status == "failed":
        assert "cut off" in job.error or "model's answer" in job.error
    else:
        quotes = [one["target"]["selector"][1]["exact"] for one in site.annotations(job)]
        assert [TEXT[start:end] for start, end in site.spans(job)] == quotes
        assert job.result["totalEmitted"] == len(quotes)

    site.configure(model="ollama:absent")
    assert "unknown model" in site.run(site.job("Other text")).error

    async def overfill():
        client = open_client(ModelName("ollama", "smol"))
        try:
            await client.complete(Request("Repeat.", TEXT * 200, 10, context_tokens=1024))
        finally:
            await client.close()

    with pytest.raises(PromptTooLongError):
        asyncio.run(overfill())
