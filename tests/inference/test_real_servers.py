"""A real chat model on Ollama and on llama.cpp. It is too small to be right, but it must find something."""

import asyncio
import contextlib
import json
import os
import subprocess

import httpx
import pytest
from huggingface_hub import snapshot_download

from semiont_jobs.inference.client import Request
from semiont_jobs.inference.errors import PromptTooLongError
from semiont_jobs.inference.registry import open_client
from semiont_jobs.settings import load_settings
from tests.servers import find_program, free_port, wait_for

TEXT = "Marie Curie was born in Warsaw."
WINDOW, LIMIT = 1024, 256

pytestmark = [pytest.mark.xdist_group("real-servers"), pytest.mark.timeout(900)]


@contextlib.contextmanager
def serving(command, health, **environ):
    def is_up():
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(health).is_success

    with subprocess.Popen(command, env=os.environ | environ, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: server.poll() is not None or is_up(), interval=0.1)
            assert server.poll() is None
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Its address, and the GGUF file that it has made of the model."""
    program, host, home = find_program("ollama"), f"127.0.0.1:{free_port()}", tmp_path_factory.mktemp("smol")
    snapshot_download(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        local_dir=home / "smol",
        allow_patterns=["*.json", "model.safetensors", "merges.txt"],
        ignore_patterns=["*/*"],
    )
    # Threads that spin while they wait for each other are many times slower on a busy machine.
    (home / "Modelfile").write_text("FROM ./smol\nPARAMETER num_thread 1\n")
    environ = {"HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_MODELS": str(home), "OLLAMA_NO_CLOUD": "1"}
    with serving([program, "serve"], f"http://{host}", **environ):
        create = [program, "create", "smol", "--quantize", "q8_0"]
        subprocess.run(create, env=os.environ | environ, cwd=home, check=True, capture_output=True)
        manifest = json.loads(next(home.glob("manifests/**/latest")).read_text())
        weights = max(manifest["layers"], key=lambda layer: layer["size"])
        yield host, home / "blobs" / weights["digest"].replace(":", "-")


@pytest.fixture(scope="module")
def llama_cpp(ollama):
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --chat-template chatml -c {WINDOW} -np 1 -t 1 --temp 0"
    command = [find_program("llama-server"), "-m", ollama[1], *options.split()]
    with serving(command, f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(params=["ollama", "llama.cpp"])
def server(request, site, ollama, monkeypatch):
    site.configure(answer_shape=None, max_output_tokens=LIMIT, price=None)
    if request.param == "ollama":
        monkeypatch.setenv("OLLAMA_HOST", ollama[0])
        site.configure(model="ollama:smol", context_tokens=WINDOW)
    else:
        monkeypatch.setenv("OPENAI_BASE_URL", request.getfixturevalue("llama_cpp"))
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        site.configure(model="openai:smol")


def test_check_reports_what_it_learned(site, server):
    process = site.start("semiont-jobs", "check", "--json")
    status = process.wait(600)
    found = json.loads(process.output())
    assert (found["contextTokens"], found["schemaSupport"]) == (WINDOW, "schema")
    assert [trial["kind"] for trial in found["trials"]] == ["entities", "count", "comments", "text"]
    assert [one for one in found["trials"] if "answer" not in one and "cut off" not in one["error"]] == []
    # In so small a window, the four texts that it is scored on make seven pieces.
    assert (found["usage"]["calls"], found["usage"]["estimatedCalls"]) == (4 + 7, 0)
    assert (found["answerShape"], found["accuracy"]["f1"] < found["defaultAccuracy"]["f1"]) == (
        "guided",
        True,
    )
    assert "advice" in found
    assert status == (0 if found["usable"] else 1)


def test_a_job_completes_and_marks_a_name(site, server):
    job = site.run(site.job(TEXT, ["Person", "Organization", "Location"], maxRetries=0))
    assert (job.status, job.usage.input_tokens > 50, job.usage.output_tokens > 0) == ("complete", True, True)
    quotes = [one["target"]["selector"][1]["exact"] for one in site.annotations(job)]
    assert {"Marie Curie", "Warsaw"} & {*quotes}
    assert [TEXT[start:end] for start, end in site.spans(job)] == quotes
    assert job.result["totalEmitted"] == len(quotes)


def test_a_prompt_over_the_window_is_refused_and_not_cut(server):
    async def overfill():
        async with contextlib.AsyncExitStack() as stack:
            client = open_client(load_settings().model_for("reference-annotation", None))
            stack.push_async_callback(client.close)
            await client.complete(Request("Repeat.", TEXT * 400, 10, context_tokens=WINDOW))

    with pytest.raises(PromptTooLongError):
        asyncio.run(overfill())


def test_a_model_that_ollama_lacks_is_named(site, ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama[0])
    site.configure(model="ollama:absent")
    assert "unknown model" in site.run(site.job(TEXT)).error
