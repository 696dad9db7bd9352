from pathlib import Path

import pytest

from semiont_jobs.errors import InputError
from semiont_jobs.settings import FALLBACKS, Settings, load_settings, unknown_variables, variable
from tests.served import Served
from tests.servers import wait_for

ROOT = Path(__file__).parent.parent


def load(**settings):
    return load_settings({variable(name): str(value) for name, value in settings.items()})


def test_the_store_follows_a_redis_broker_and_is_otherwise_files():
    assert load(broker_url="redis://broker/1").store_url == "redis://broker/1"
    assert load(home="/data", broker_url="amqp://broker").store_folder == Path("/data/jobs")
    assert load(broker_url="redis://broker", result_backend="file:///records").store_folder == Path(
        "/records"
    )


def test_our_variables_win_over_the_file_and_the_file_over_celerys(tmp_path):
    (config := tmp_path / "settings.toml").write_text('broker_url = "redis://file"\ntypes_per_call = 2')
    environ = {"CELERY_BROKER_URL": "redis://celery"}
    assert load_settings(environ).broker_url == "redis://celery"
    environ["SEMIONT_JOBS_CONFIG"] = str(config)
    assert load_settings(environ).broker_url == "redis://file"
    settings = load_settings(
        environ | {"SEMIONT_JOBS_BROKER_URL": " redis://ours ", "SEMIONT_JOBS_MODEL": ""}
    )
    assert (settings.broker_url, settings.types_per_call) == ("redis://ours", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (config := tmp_path / "settings.toml").write_bytes('\r\nMODEL = " Ollama:small "\r\n'.encode(encoding))
    assert load(config=config).model == "ollama:small"


def test_a_job_type_can_have_its_own_model():
    settings = load(model="ollama:small", model_reference_annotation="ollama:large")
    assert [str(settings.model_for(t)) for t in ("reference-annotation", "other")] == [
        "ollama:large",
        "ollama:small",
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("types_per_call", 0),
        ("inference_timeout", "nan"),
        ("model", "gpt"),
        ("model_generation", "gpt"),
        ("broker_url", "sqs://key:secret@"),
        ("result_backend", "django-db"),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(InputError, match=variable(name)) as refusal:
        load(**{name: value})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("modle = 1", "no setting called 'modle'"),
        ("model = ", "line 1|end of document"),
        ("requests_per_minute = true", "REQUESTS_PER_MINUTE: it cannot be true"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, content, cause):
    (config := tmp_path / "settings.toml").write_text(content)
    with pytest.raises(InputError, match=cause):
        load(config=config)


@pytest.mark.parametrize("example", sorted((ROOT / "config").glob("*.toml")), ids=lambda path: path.name)
def test_the_examples_load(example):
    assert load(config=example) != load()


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "settings.md").read_text()
    plain = [name for name, field in Settings.model_fields.items() if field.default != {}]
    assert [name for name in plain if FALLBACKS.get(name, variable(name)) not in page] == []


@pytest.mark.parametrize(
    ("name", "value", "knows_all", "nearest"),
    [
        ("MAX_CONCURENCY", "1", False, "MAX_CONCURRENCY"),
        ("MODELS", "a:b", False, "MODEL"),
        ("MODEL_TAG_ANOTATION", "a:b", False, "MODEL_TAG_ANNOTATION"),
        ("QUEUE_TAGS", "slow", True, "QUEUE_TAG_ANNOTATION"),
        ("PORT", "9000", False, ""),
        ("MODEL_TAG_ANNOTATION", "a:b", True, None),
        ("QUEUE_DEADLINE_ANNOTATION", "slow", False, None),
        ("MAX_CONCURENCY", " ", False, None),
        ("PASSWORD", "sesame", False, None),
        ("PORT", "tcp://10.0.0.1:8000", False, None),
        ("PORT_8000_TCP_ADDR", "10.0.0.1", False, None),
        ("REDIS_SERVICE_PORT_MAIN", "6379", False, None),
    ],
)
def test_a_variable_that_has_no_effect_is_named_with_the_nearest_that_has(name, value, knows_all, nearest):
    environ = {variable(name): value, "OTHER": "1"}
    said = [*unknown_variables(lambda: ["tag-annotation"], knows_all=knows_all, environ=environ)]
    assert len(said) == (nearest is not None)
    assert all(one.startswith(variable(name)) and f"nearest is {variable(nearest)}" in one for one in said)


def test_each_process_warns_once_of_a_misspelt_variable(site, model):
    site.configure(max_concurency="secret")
    said = [
        site.cli("annotate", site.file("a.txt", "Ada"), "--entities", "Person").stderr,
        site.cli("status").stderr,
        site.worker().output(),
    ]
    for one in said:
        assert (one.count("MAX_CONCURENCY"), one.count("MAX_CONCURRENCY"), "secret" in one) == (1, 1, False)
    served = Served(site)
    assert served.client().get("/v1/jobs").status_code == 200
    # Once from the server, and once from its worker.
    wait_for(lambda: served.process.output().count("MAX_CONCURENCY") == 2)
