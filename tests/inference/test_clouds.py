"""Azure, Bedrock and Vertex, through their SDKs' real clients, on loopback and with made-up credentials."""

import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.inference import bounded, errors
from semiont_jobs.model_name import ModelName
from semiont_jobs.money.prices import price_of
from semiont_jobs.money.tokens import Tokens
from semiont_jobs.settings import Settings
from semiont_jobs.testing import Answer, Fault, Status
from tests.inference.test_providers import using
from tests.inference.test_servers import ask, estimate
from tests.texts import diary, right_spans

everywhere = pytest.mark.parametrize("cloud", ["azure", "bedrock", "vertex"])
HAIKU = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
V1 = "/openai/v1/chat/completions"
DATED = "/openai/deployments/prod/chat/completions?api-version=2024-10-21"


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch, tmp_path):
    """No SDK reads the developer's credentials or asks a metadata service. Another host fails the test."""
    others, resolve = [], socket.getaddrinfo

    def guarded(host, *rest, **options):
        if host not in ("127.0.0.1", b"127.0.0.1"):
            others.append(host)
            raise socket.gaierror("not loopback")
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setattr(bounded, "_profiles", {})
    for name in (
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "BOTO_CONFIG",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ):
        monkeypatch.setenv(name, str(tmp_path / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    yield
    assert others == []


@pytest.fixture
def environ(model, monkeypatch):
    """Sets variables over the scripted model's, or with None removes them."""

    def change(**values):
        for name, value in values.items():
            if value is None:
                monkeypatch.delenv(name)
            else:
                monkeypatch.setenv(name, str(value))

    change(ANTHROPIC_API_KEY=None, OPENAI_API_KEY=None)
    return change


@everywhere
@pytest.mark.parametrize("thinking", [None, "always"])
def test_a_job_finishes_within_its_estimate(site, model, environ, cloud, thinking):
    site.configure(model=f"{cloud}:scripted", price="1,5,0.1")
    model.server, model.thinking = "openai" if cloud == "azure" else "anthropic", thinking
    job = site.job(text := diary(6))
    worst = estimate(site, job).most.cost
    job = site.run(job)
    assert (job.status, site.spans(job)) == ("complete", right_spans(text))
    assert 0 < job.usage.cost == pytest.approx(model.bill)
    assert model.bill <= worst


@everywhere
@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (Status(403), errors.UnauthorizedError),
        (Status(404), errors.RejectedError),
        (Status(429), errors.ThrottledError),
        (Fault.PROMPT_TOO_LONG, errors.PromptTooLongError),
        (Fault.ERROR_IN_STREAM, errors.UnavailableError),
        (Fault.OVERLOADED_IN_STREAM, errors.ThrottledError),
        (Fault.DROPPED, errors.UnavailableError),
        (Answer("{}", stop=None), errors.UnavailableError),
    ],
    ids=str,
)
def test_a_failure_is_one_request_and_one_of_our_errors(model, cloud, fault, error):
    model.script = lambda call: fault
    with pytest.raises(error) as raised:
        using(cloud)
    assert (raised.type, len(model.calls)) == (error, 1)


@pytest.mark.parametrize(
    ("name", "served", "window"),
    [
        ("azure:gpt-4o-mini", "gpt-4o-mini", 128_000),
        ("azure:prod=gpt-6-luna", "prod", 1_050_000),
        (f"bedrock:{HAIKU}", HAIKU, 200_000),
        ("bedrock:arn:aws:bedrock:eu:1:profile/a=claude-sonnet-5", "arn:aws:bedrock:eu:1:profile/a", 10**6),
        ("vertex:claude-haiku-4-5@20251001", "claude-haiku-4-5@20251001", 200_000),
        ("vertex:claude-sonnet-5", "claude-sonnet-5", 10**6),
    ],
)
def test_the_window_and_the_price_are_the_underlying_models(model, name, served, window):
    name = ModelName.parse(name)
    _, profile = ask(name.provider, name=name.name)
    assert (model.calls[0].model, profile.context_tokens) == (served, window)
    assert price_of(name, Settings())(Tokens(1000, 1000)) > 0


def test_a_deployment_has_its_models_family_or_no_price(model):
    ask("azure", name="prod=gpt-6-astra")
    assert (model.calls[0].level, price_of(ModelName("azure", "prod"), Settings())) == ("low", None)
    with pytest.raises(InputError, match="azure:NAME=MODEL"):
        ModelName.parse("azure:prod=")


@pytest.mark.parametrize(
    ("values", "path", "header", "credential"),
    [
        ({}, V1, "authorization", "Bearer scripted-azure-key"),
        ({"AZURE_OPENAI_AD_TOKEN": "given"}, V1, "authorization", "Bearer given"),
        ({"OPENAI_API_VERSION": "2024-10-21"}, DATED, "api-key", "scripted-azure-key"),
        (
            {"OPENAI_API_VERSION": "2024-10-21", "AZURE_OPENAI_AD_TOKEN": "given"},
            DATED,
            "authorization",
            "Bearer given",
        ),
    ],
)
def test_azures_two_interfaces(model, environ, values, path, header, credential):
    environ(AZURE_OPENAI_ENDPOINT=model.environ["AZURE_OPENAI_ENDPOINT"] + "/openai/v1/", **values)
    ask("azure", name="prod")
    assert (model.last_request[0], model.last_request[1][header]) == (path, credential)


def test_azure_signs_in_with_entra(model, environ, tmp_path):
    """Only by Azure's command line, of which the test has a stand-in."""
    (az := tmp_path / "az").write_text("#!/bin/sh\necho 'secret words' >&2; exit 1")
    az.chmod(0o755)
    environ(AZURE_OPENAI_API_KEY=None, AZURE_TOKEN_CREDENTIALS="AzureCliCredential", PATH=tmp_path)
    with pytest.raises(errors.UnauthorizedError, match="cannot sign in") as raised:
        ask("azure")
    assert "secret words" not in raised.value.explanation
    az.write_text("""#!/bin/sh\necho '{"accessToken": "fetched", "expires_on": 4000000000}'""")
    ask("azure")
    assert model.last_request[1]["authorization"] == "Bearer fetched"


@pytest.mark.parametrize("is_mantle", [False, True])
@pytest.mark.parametrize("signs", [False, True])
def test_bedrocks_two_endpoints(model, environ, is_mantle, signs):
    environ(ANTHROPIC_CUSTOM_HEADERS=None)
    if is_mantle:
        environ(ANTHROPIC_BEDROCK_MANTLE_BASE_URL=model.environ["ANTHROPIC_BEDROCK_BASE_URL"] + "/anthropic")
    if signs:
        environ(AWS_BEARER_TOKEN_BEDROCK=None, AWS_ACCESS_KEY_ID="made-up", AWS_SECRET_ACCESS_KEY="made-up")
    assert ask("bedrock")[0].stop == "end"
    path, headers = model.last_request
    assert path == ("/anthropic/v1/messages" if is_mantle else "/model/scripted/invoke-with-response-stream")
    expected = "AWS4-HMAC-SHA256 Credential=made-up/" if signs else "Bearer scripted-bedrock-key"
    assert headers["authorization"].startswith(expected)


def test_bedrocks_versioned_models_get_the_api_version_that_they_take(model):
    for name in (HAIKU, "global.anthropic.claude-sonnet-5"):
        ask("bedrock", name=name)
    assert [call.body["anthropic_version"] == "bedrock-2023-05-31" for call in model.calls] == [True, False]


def test_vertex_fetches_a_token_with_googles_credentials(model, environ, tmp_path):
    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"access_token": "fetched", "expires_in": 3600}')

    with HTTPServer(("127.0.0.1", 0), Issuer) as issuer:
        threading.Thread(target=issuer.handle_request, daemon=True).start()
        (tmp_path / "subject").write_text("made-up")
        credentials = {
            "type": "external_account",
            "audience": "made-up",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "token_url": f"http://127.0.0.1:{issuer.server_port}",
            "credential_source": {"file": str(tmp_path / "subject")},
        }
        (file := tmp_path / "google.json").write_text(json.dumps(credentials))
        environ(
            ANTHROPIC_CUSTOM_HEADERS=None,
            GOOGLE_APPLICATION_CREDENTIALS=file,
            GOOGLE_CLOUD_PROJECT="scripted",
        )
        ask("vertex")
    path, headers = model.last_request
    assert (
        path == "/v1/projects/scripted/locations/global/publishers/anthropic/models/scripted:streamRawPredict"
    )
    assert headers["authorization"] == "Bearer fetched"


@pytest.mark.parametrize(
    ("cloud", "unset", "named"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_ENDPOINT"),
        ("azure", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"),
        ("bedrock", "AWS_REGION", "AWS_REGION"),
        ("bedrock", "AWS_BEARER_TOKEN_BEDROCK", "AWS credentials"),
        ("vertex", "CLOUD_ML_REGION", "CLOUD_ML_REGION"),
        ("vertex", "ANTHROPIC_VERTEX_PROJECT_ID", "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("vertex", "ANTHROPIC_CUSTOM_HEADERS", "GOOGLE_APPLICATION_CREDENTIALS"),
    ],
)
def test_what_is_missing_is_named_and_not_tried_again(site, model, environ, cloud, unset, named):
    site.configure(model=f"{cloud}:scripted")
    # The SDK keeps a session, with its credentials, for each region.
    environ(AWS_REGION="eu-west-3")
    environ(**{unset: None})
    job = site.run(site.job("Ada Lovelace", maxRetries=3))
    assert (job.status, job.attempts, model.calls) == ("failed", 1, [])
    assert named in job.error


@pytest.mark.parametrize(
    ("cloud", "module"), [("azure", "azure.identity"), ("bedrock", "boto3"), ("vertex", "google.auth")]
)
def test_a_missing_extra_is_named(environ, monkeypatch, cloud, module):
    environ(AZURE_OPENAI_API_KEY=None, AZURE_TOKEN_CREDENTIALS="AzureCliCredential")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"semiont-jobs\[{cloud}\]"):
        using(cloud)


@everywhere
def test_a_batch_is_refused_at_once(site, model, cloud):
    job = site.job("Ada Lovelace")
    with pytest.raises(InputError, match="no batch interface"):
        site.task().delay(job | {"params": job["params"] | {"model": f"{cloud}:scripted", "batch": True}})


@everywhere
@pytest.mark.parametrize("secret", ["x-amz-security-token:" + "a" * 30, "ya29." + "a" * 30, "eyJ" + "a" * 30])
def test_an_echoed_token_is_not_kept(model, cloud, secret):
    model.script = lambda call: Status(403, body={"message": f"Not signed well: {secret}\nhost"})
    with pytest.raises(errors.UnauthorizedError) as raised:
        using(cloud)
    assert ("[key]" in raised.value.detail, "aaa" in raised.value.detail) == (True, False)
