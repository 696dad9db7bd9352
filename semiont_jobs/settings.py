"""Settings, from the environment and an optional TOML file. With none set, everything runs embedded."""

import difflib
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, quote, urlencode

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)

from semiont_jobs.errors import InputError
from semiont_jobs.model_name import DEFAULT_EMBEDDER, DEFAULT_MODEL, ModelName
from semiont_jobs.text_files import read_toml
from semiont_jobs.wire import InputModel

PREFIX = "SEMIONT_JOBS_"
DEFAULT_QUEUE = "semiont_jobs"
LEAST = "least"
REDIS_SCHEMES = ("redis://", "rediss://")
SEMIONT_SCHEMES = ("https://", "http://")
FALLBACKS = {
    "broker_url": "CELERY_BROKER_URL",
    "result_backend": "CELERY_RESULT_BACKEND",
    **{f"oidc_{part}": f"SEMIONT_OIDC_{part.upper()}" for part in ("issuer", "client_id", "client_secret")},
}
SCHEMES = {
    "broker_url": (*REDIS_SCHEMES, "amqp://", "amqps://", "pyamqp://"),
    "result_backend": (*REDIS_SCHEMES, "file://"),
    "kb": ("sqlite:///", "postgresql://", "postgres://", *SEMIONT_SCHEMES, "python:"),
}
ONE_REDIS = (
    "Redis Cluster and Sentinel are not supported: give the address of one primary, or one that follows it"
)
PER_JOB_TYPE = {"model_": "models", "queue_": "queues"}
"""Settings named for a job type, such as `model_tag_annotation`, and the field that gathers them."""
READ_ELSEWHERE = ("config", "password", "token")
"""Variables that are no setting: the file's name, that of `--password`, and the example client's."""
_OF_KUBERNETES = re.compile(r"_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)")
"""What Kubernetes sets for each service whose name starts as ours does."""

AnswerShape = Literal["compact", "guided"]
"""`compact` takes the fewest tokens. `guided` takes more, and a small model finds far more with it."""
Reasoning = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9_-]{1,32}$")]
ModelSetting = Annotated[str, AfterValidator(lambda name: str(ModelName.parse(name)))]


def _numbers(price: object) -> object:
    return [part.strip().removeprefix("$") for part in price.split(",")] if isinstance(price, str) else price


PerMillion = Annotated[
    tuple[NonNegativeFloat, ...], Field(min_length=2, max_length=4), BeforeValidator(_numbers)
]
"""Dollars per million tokens in, out, read from a cache and written to it."""


class Settings(InputModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("semiont-jobs"))
    """Where the embedded broker, the job records and the library live."""
    broker_url: str | None = Field(None, repr=False)
    result_backend: str | None = Field(None, repr=False)
    kb: str | None = Field(None, repr=False)

    tls_ca_file: FilePath | None = None
    """The certificate of a private CA, for `rediss://` and `amqps://`."""
    kb_timeout: Annotated[float, Field(gt=0, le=86_400)] = 120
    """Seconds for one call to a user's own knowledge base. Too short, and a slow one fails its jobs."""
    kb_events_timeout: Annotated[float, Field(gt=0, le=86_400)] = 15
    """Seconds for `record_events` and `ping`. Too long, and one that hangs holds up the end of each job."""

    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: str | None = Field(None, repr=False)
    commit_timeout: PositiveFloat = 60
    """Seconds for Semiont to acknowledge a commit. Too short, and a busy one costs its jobs their retries."""

    model: ModelSetting = DEFAULT_MODEL
    """The model for jobs that name none."""
    embedder: ModelSetting = DEFAULT_EMBEDDER
    """The embedder for parse-document jobs and search. A project indexed with another must be reindexed."""
    models: dict[str, ModelSetting] = {}
    reasoning: Reasoning = LEAST
    """How much a model thinks: `least`, `default` or its provider's own level. Thinking is paid for."""
    max_concurrency: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Calls at once to one model. Above what the provider allows, calls are throttled."""
    context_tokens: PositiveInt | None = None
    """The model's window. Above its real one, pieces are refused and must be subdivided."""
    max_output_tokens: PositiveInt | None = None
    """The most that the model may write. Above its real limit, the provider rejects every call."""
    output_tokens_per_second: PositiveFloat | None = None
    """The model's worst-case rate. Too high, and long answers run into the timeout."""
    verify_yield: bool | None = None
    """Whether a count call checks each answer. Off is cheaper, but a silent omission goes unseen."""
    answer_shape: AnswerShape | None = None
    """By default `guided` for a self-hosted model and `compact` for others. A small model needs `guided`."""
    types_per_call: PositiveInt = 4
    """Entity types in one call. With more, the text is read less often, but in smaller pieces."""
    answer_cache_mb: NonNegativeFloat = 500
    """Room for the answers that are kept for reuse. With 0, an edited document is paid for in full."""
    inference_timeout: PositiveFloat = 600
    """Seconds that one call may take in all. Shorter also means smaller pieces."""
    price: PerMillion | None = None
    """The price of `model`, and of no other. Too low, and a cap is passed."""
    prices: dict[ModelSetting, PerMillion] = {}
    """The prices of any models, from the file's table."""
    requests_per_minute: PositiveInt | None = None
    """The most requests a minute to one model, from all workers."""
    tokens_per_minute: PositiveInt | None = None
    """The most tokens a minute, likewise. Until a call ends, it counts with its longest possible answer."""
    throttle_wait: PositiveFloat = 1800
    """Seconds for which a model may throttle every call before attempts fail."""
    credentials: str | None = Field(None, repr=False)
    """`python:MODULE:FUNCTION`, which gives each tenant's key. Without it, all use the configured one."""
    probe_seconds: PositiveFloat = 30
    """How often one job tries a paused model. Shorter resumes sooner, and sends more calls in vain."""
    batch_seconds: PositiveFloat = 5
    """How long a batch waits for more calls. Its other waits scale with it: with too little, one that a
    provider is slow to list after a crash is sent twice."""
    heartbeat_seconds: PositiveFloat = 15
    """How often a job reports on a call that is still running."""

    lease_seconds: Annotated[float, Field(ge=1, le=3600)] = 10
    """How long a silent worker keeps a job. Shorter rescues sooner, but a stall then restarts live work."""
    retry_backoff: Annotated[float, Field(ge=0, le=3600)] = 2
    """Seconds before the first retry; doubled for each further one. Too short, and an outage spends them."""

    max_pending_per_tenant: PositiveInt = 250_000
    """The most pending jobs of a tenant. Too low, and a large import must wait for its own jobs."""
    max_pending: PositiveInt = 1_000_000
    """The most pending jobs in all. Near the limit for a tenant, one tenant can shut the others out."""

    server_models: tuple[ModelSetting, ...] = ()
    """The models that callers of the server may name, beside the configured ones. They spend your money."""
    stall_seconds: Annotated[float, Field(ge=0.1, le=3600)] = 20
    """How long the server waits for a header, or for more of a body. Too short, and a poor link is cut."""

    webhook_seconds: Annotated[float, Field(ge=0.1, le=300)] = 15
    """How long a webhook's receiver has to answer. The waits between tries scale with it: with too little,
    a notice is given up during a short outage."""

    retention_seconds: Annotated[int, Field(ge=1, le=10**9)] = 7 * 24 * 3600
    """How long the record of an ended job is kept. After it, a failed job cannot be retried by its id."""
    purge_seconds: PositiveFloat = 300
    """How often `celery beat` has expired projects purged."""
    queues: dict[str, Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,100}$")]] = {}

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("server_models", mode="before")
    @classmethod
    def _named(cls, names: object) -> object:
        return [one.strip() for one in names.split(",") if one.strip()] if isinstance(names, str) else names

    @model_validator(mode="after")
    def _known_schemes(self) -> Self:
        for name, schemes in SCHEMES.items():
            url = getattr(self, name)
            if url is not None and not url.startswith(schemes):
                fallback = f" (read from {FALLBACKS[name]} when it is not set)" if name in FALLBACKS else ""
                if re.match(r"[\w+-]*(sentinel|cluster)[\w+-]*://", url):
                    raise ValueError(f"{variable(name)}{fallback}: {ONE_REDIS}")
                raise ValueError(f"{variable(name)}{fallback} must start with one of {', '.join(schemes)}")
        if self.kb and self.kb.startswith(SEMIONT_SCHEMES) and sys.version_info < (3, 12):
            raise ValueError(
                "a Semiont address in SEMIONT_JOBS_KB needs Python 3.12 or later, as Semiont's SDK does"
            )
        return self

    @property
    def is_rabbitmq(self) -> bool:
        return self.broker_url is not None and not self.broker_url.startswith(REDIS_SCHEMES)

    @property
    def store_url(self) -> str:
        if self.result_backend:
            return self.verified(self.result_backend)
        if self.broker_url and self.broker_url.startswith(REDIS_SCHEMES):
            return self.verified(self.broker_url)
        return f"file://{self.home / 'jobs'}"

    @property
    def store_folder(self) -> Path | None:
        """Where the job records are, unless they are in Redis."""
        if self.store_url.startswith(REDIS_SCHEMES):
            return None
        return Path(self.store_url.removeprefix("file://")).expanduser().absolute()

    @property
    def library_url(self) -> str:
        return self.kb or "sqlite:///" + quote(str(self.home / "library.db"))

    @property
    def has_own_kb(self) -> bool:
        return self.library_url.startswith("python:")

    @property
    def queue_names(self) -> list[str]:
        return [*dict.fromkeys([DEFAULT_QUEUE, *self.queues.values()])]

    def verified(self, url: str) -> str:
        """The address with its TLS options spelled out, since the drivers' defaults differ."""
        if len(alternatives := re.split(r";(?=\w+://)", url)) > 1:
            return ";".join(map(self.verified, alternatives))
        address, _, query = url.partition("?")
        options = dict(parse_qsl(query))
        if url.startswith("rediss://"):
            level = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
            own_ca = {"ssl_ca_certs": str(self.tls_ca_file.absolute())} if self.tls_ca_file else {}
            defaults = {"ssl_check_hostname": str(level != "none"), **own_ca}
            options = defaults | options | {"ssl_cert_reqs": level}
        elif url.startswith("amqps://"):
            # kombu would let this replace the options that make it check.
            options.pop("ssl", None)
        else:
            return url
        return f"{address}?{urlencode(options)}".removesuffix("?")

    def queue_for(self, job_type: str) -> str:
        return self.queues.get(job_type, DEFAULT_QUEUE)

    def model_for(self, job_type: str, named: str | None = None) -> ModelName:
        if job_type == "train-model":
            return ModelName.parse(DEFAULT_MODEL)  # it builds on that, and needs no key
        return ModelName.parse(
            named or self.models.get(job_type, self.embedder if job_type == "parse-document" else self.model)
        )


def certificate_trouble(error: Exception) -> str | None:
    """What to tell the user, if a server's certificate caused the error. The drivers keep only its words."""
    if "CERTIFICATE_VERIFY_FAILED" not in str(error):
        return None
    if "mismatch" in str(error):
        return "its certificate is not for the host name in the address"
    return f"its certificate is not trusted, or has expired. Name a private CA in {variable('tls_ca_file')}"


def variable(name: str) -> str:
    return PREFIX + name.upper().replace("-", "_")


def load_settings(environ: Mapping[str, str] = os.environ) -> Settings:
    """Read the settings. Our variables win over the file, and it over Celery's. Blank means not set."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    values: dict[str, Any] = {name: given[other] for name, other in FALLBACKS.items() if other in given}
    if path := given.get(variable("config")):
        from_file = {name.lower(): value for name, value in read_toml(Path(path)).items() if value != ""}
        if unknown := [name for name in from_file if not _is_setting(name)]:
            raise InputError(f"{path}: there is no setting called {unknown[0]!r}")
        values |= from_file
    ours = {name[len(PREFIX) :].lower(): value for name, value in given.items() if name.startswith(PREFIX)}
    # Other programs use the prefix too: Kubernetes sets SEMIONT_JOBS_PORT for a service of this name.
    values |= {name: value for name, value in ours.items() if _is_setting(name)}

    for prefix, field in PER_JOB_TYPE.items():
        names = [name for name in values if name.startswith(prefix)]
        values[field] = {name.removeprefix(prefix).replace("_", "-"): values.pop(name) for name in names}
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise InputError(_first_problem(error)) from None


def unknown_variables(
    job_types: Callable[[], Iterable[str]], *, knows_all: bool, environ: Mapping[str, str] = os.environ
) -> Iterator[str]:
    """Yield a warning for each variable with our prefix that has no effect, with the nearest that has.

    Unless this process `knows_all` job types, a name that is far from theirs may be that of a user's own.
    """
    plain = [*filter(_is_setting, Settings.model_fields), *READ_ELSEWHERE]
    for given, value in sorted(environ.items()):
        name = given.removeprefix(PREFIX).lower()
        is_ours = given.startswith(PREFIX) and not _OF_KUBERNETES.search(f"{given}={value[:7]}")
        if not is_ours or not value.strip() or name in plain:
            continue
        typed = [prefix + one.replace("-", "_") for prefix in PER_JOB_TYPE for one in job_types()]
        typed = [one for one in typed if one != "model_train_model"]
        may_be_own = _is_setting(name) and not (knows_all or difflib.get_close_matches(name, typed, 1, 0.9))
        if name not in typed and not may_be_own:
            [nearest] = difflib.get_close_matches(name, plain + typed, 1, 0)
            yield f"{given} is not a setting, and has no effect. The nearest is {variable(nearest)}"


def _is_setting(name: str) -> bool:
    plain = name in Settings.model_fields and name not in PER_JOB_TYPE.values()
    return plain or name.startswith(tuple(PER_JOB_TYPE))


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    reason = problem["msg"].removeprefix("Value error, ")
    match problem["loc"]:
        case (str(field), str(job_type), *_) if field in PER_JOB_TYPE.values():
            return f"{variable(f'{field[:-1]}_{job_type}')}: {reason}"
        case ("prices", *at):
            line = '"PROVIDER:NAME" = "INPUT,OUTPUT[,CACHED[,WRITTEN]]"'
            wrong = f", {at[0]!r}: {reason}. Its lines are" if at else " is a table, with lines"
            return f"[prices] in the file that {variable('config')} names{wrong} such as {line}"
        case (str(field), *_):
            return f"{variable(field)}: {reason}"
    return reason
