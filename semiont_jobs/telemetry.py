"""OpenTelemetry. Nothing is imported or recorded unless the host or the standard variables turn it on.

Attributes hold names, counts and our own messages: never a document's text, nor who asked.
"""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from semiont_jobs.errors import JobError

if TYPE_CHECKING:
    from opentelemetry.metrics import MeterProvider
    from opentelemetry.trace import Span, TracerProvider

SCOPE = "semiont_jobs"

Attributes = Mapping[str, str | int]
Reading = tuple[float, Attributes]


class _Providers(NamedTuple):
    traces: "TracerProvider"
    metrics: "MeterProvider"


@functools.cache
def _providers() -> _Providers | None:
    """Return the host's own providers if it has set any, else ours, which are never made the global ones."""
    if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return None
    if not (_exports("TRACES") or _exports("METRICS") or _host_has_providers()):
        return None
    from opentelemetry import metrics, trace
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    resource = Resource.create()
    if str(resource.attributes["service.name"]).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "semiont-jobs"}))
    traces, meters = trace.get_tracer_provider(), metrics.get_meter_provider()
    if _exports("TRACES") and not isinstance(traces, TracerProvider):
        traces = TracerProvider(resource=resource)
        traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    if _exports("METRICS") and not isinstance(meters, MeterProvider):
        meters = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())], resource)
    return _Providers(traces, meters)


def _host_has_providers() -> bool:
    traces, metrics = (sys.modules.get(f"opentelemetry.{name}") for name in ("trace", "metrics"))
    providers = [traces and traces.get_tracer_provider(), metrics and metrics.get_meter_provider()]
    return any(hasattr(provider, "force_flush") for provider in providers)


def _exports(signal: str) -> bool:
    chosen = os.environ.get(f"OTEL_{signal}_EXPORTER", "").strip().lower()
    endpoints = ("OTEL_EXPORTER_OTLP_ENDPOINT", f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
    return "otlp" in chosen if chosen else any(os.environ.get(name) for name in endpoints)


def flush(**_: Any) -> None:
    """Export what is buffered. A child of a prefork pool ends without running exit handlers."""
    for provider in _providers() or ():
        getattr(provider, "force_flush", lambda: None)()


def instrument_worker() -> None:
    if providers := _providers():
        from opentelemetry.instrumentation.celery import CeleryInstrumentor

        instrumentor: Any = CeleryInstrumentor
        if not instrumentor().is_instrumented_by_opentelemetry:
            instrumentor().instrument(tracer_provider=providers.traces, meter_provider=providers.metrics)


@contextmanager
def span(
    name: str, attributes: Attributes, *, kind: str = "INTERNAL", parent: str | None = None
) -> Iterator["Span | None"]:
    """Open a span, if telemetry is on. `parent` is a traceparent, for a trace that no message carried."""
    providers = _providers()
    if providers is None:
        yield None
        return
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    context = None
    if parent and f"{trace.get_current_span().get_span_context().trace_id:032x}" not in parent:
        context = TraceContextTextMapPropagator().extract({"traceparent": parent})
    # An exception's own words can quote a document, so only its class is recorded.
    with providers.traces.get_tracer(SCOPE).start_as_current_span(
        name, context, trace.SpanKind[kind], attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except BaseException as error:
            current.set_attribute("error.type", type(error).__name__)
            current.set_status(trace.StatusCode.ERROR)
            raise


def traceparent() -> str | None:
    if _providers() is None:
        return None
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    carrier: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(carrier)
    return carrier.get("traceparent")


def count(name: str, attributes: Attributes, amount: float = 1) -> None:
    if providers := _providers():
        _instrument(providers, "counter", name, "").add(amount, attributes)


def measure(name: str, unit: str, value: float, attributes: Attributes) -> None:
    if providers := _providers():
        _instrument(providers, "histogram", name, unit).record(value, attributes)


def observe(name: str, unit: str, read: Callable[[], Iterable[Reading]]) -> None:
    """Make a gauge, which is read at each export. It has no value while `read` raises a `JobError`."""
    if providers := _providers():
        from opentelemetry.metrics import Observation

        def observations(_: object) -> list[Observation]:
            with suppress(JobError):
                return [Observation(*reading) for reading in read()]
            return []

        providers.metrics.get_meter(SCOPE).create_observable_gauge(name, [observations], unit)


@functools.cache
def _instrument(providers: _Providers, kind: str, name: str, unit: str) -> Any:
    return getattr(providers.metrics.get_meter(SCOPE), f"create_{kind}")(name, unit)


@contextmanager
def model_call(provider: str, model: str, max_tokens: int) -> Iterator[Callable[[str, int, int], None]]:
    """Record one request by the GenAI conventions. Report its stop and tokens to the function given."""
    labels = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
    }
    began = time.monotonic()
    with span(f"chat {model}", {**labels, "gen_ai.request.max_tokens": max_tokens}, kind="CLIENT") as current:

        def report(stop: str, tokens_in: int, tokens_out: int) -> None:
            if current is not None:
                current.set_attribute("gen_ai.response.finish_reasons", [stop])
                for kind, tokens in (("input", tokens_in), ("output", tokens_out)):
                    current.set_attribute(f"gen_ai.usage.{kind}_tokens", tokens)
                    measure(
                        "gen_ai.client.token.usage", "{token}", tokens, {**labels, "gen_ai.token.type": kind}
                    )

        try:
            yield report
        except BaseException as error:
            labels["error.type"] = type(error).__name__
            raise
        finally:
            measure("gen_ai.client.operation.duration", "s", time.monotonic() - began, labels)
