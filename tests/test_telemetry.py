import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.servers import wait_for
from tests.texts import failing


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(body)
        if self.path == "/v1/traces":
            resources = ExportTraceServiceRequest.FromString(body).resource_spans
            self.server.spans += [
                span for one in resources for scope in one.scope_spans for span in scope.spans
            ]
        else:
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.server.metrics |= {
                    one.name: one for scope in resource.scope_metrics for one in scope.metrics
                }
        self.send_response(200)
        self.end_headers()


@pytest.fixture
def collector(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.bodies, server.spans, server.metrics = [], [], {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def labels(holder):
    return {pair.key: pair.value.string_value or pair.value.int_value for pair in holder.attributes}


def totals(metric, *names):
    return {tuple(labels(point)[name] for name in names): point.as_int for point in metric.sum.data_points}


def test_one_trace_runs_from_delay_through_a_retry_to_each_call(site, model, collector):
    model.script = failing(
        "no JSON here",
        lambda number, call: number == 1,
        lambda call: {"Person": 1 if call.is_count else ["Ada Lovelace", "Nobody"]},
    )
    worker = site.worker()
    job = site.job("Ada Lovelace", userEmail="one@example.com")
    site.python(f"from semiont_jobs import tasks; tasks.reference_annotation.delay({job}).get(timeout=60)")
    worker.terminate()
    worker.wait(60)
    wait_for(lambda: "semiont.jobs" in collector.metrics)

    names = [span.name for span in collector.spans]
    assert len({span.trace_id for span in collector.spans}) == 1
    assert names.count("submit reference-annotation") == 1
    assert (
        names.count("run/semiont_jobs.reference-annotation")
        >= names.count("attempt reference-annotation")
        == 2
    )
    calls = [labels(span) for span in collector.spans if span.name == "chat scripted"]
    assert [call["gen_ai.provider.name"] for call in calls] == ["ollama"] * len(model.calls)
    assert all(call["gen_ai.usage.input_tokens"] for call in calls)

    metrics = collector.metrics
    assert totals(metrics["semiont.jobs"], "job_type", "result") == {
        ("reference-annotation", "retried"): 1,
        ("reference-annotation", "completed"): 1,
    }
    assert totals(metrics["semiont.detection.anchors"], "method") == {("exact",): 1, ("dropped",): 1}
    outcomes = totals(metrics["semiont.detection.calls"], "purpose", "outcome")
    assert [
        outcomes[kind]
        for kind in [("extraction", "failed"), ("extraction", "answered"), ("count", "answered")]
    ] == [1, 1, 1]
    assert not any(b"Lovelace" in body or b"example.com" in body for body in collector.bodies)


def test_a_document_that_cannot_be_ingested_counts_and_is_audited_as_a_failure(site, collector):
    site.configure(embedder="openai:scripted")
    site.cli("ingest", site.file("broken.pdf", b"%PDF-1.4 broken"), status=1)
    [job] = site.queue.list()
    assert job.result["declined"]
    assert [entry["action"] for entry in site.library.audit(job.id)] == ["job_start", "job_error"]
    assert totals(collector.metrics["semiont.jobs"], "job_type", "result") == {
        ("parse-document", "failed"): 1
    }


def test_a_worker_reports_the_backlog_and_its_spending_and_names_no_user(site, collector, monkeypatch):
    site.configure(model="openai:scripted", price="1,5")
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "200")
    for text in ("One", "Two"):
        job = site.job(text, userId="one@example.com", created="2020-01-01T00:00:00Z")
        site.task().apply_async([job], queue="lost")
    site.worker()
    cost = site.ended(site.task().delay(site.job("Ada Lovelace")).id).usage.cost

    def by_queue(name):
        return {labels(point)["queue"]: point.as_int for point in collector.metrics[name].gauge.data_points}

    wait_for(lambda: "semiont.jobs" in collector.metrics)
    wait_for(lambda: by_queue("semiont.queue.depth") == {"semiont_jobs": 0, "lost": 2})
    wait_for(lambda: by_queue("semiont.queue.slots") == {"semiont_jobs": 4, "lost": 0})
    [age] = collector.metrics["semiont.backlog.age"].gauge.data_points
    [spent] = collector.metrics["semiont.cost.usd"].sum.data_points
    assert age.as_double > 365 * 86400
    assert (labels(spent), spent.as_double) == ({"model": "openai:scripted"}, pytest.approx(cost))
    assert not any(b"example.com" in body for body in collector.bodies)


def test_nothing_is_loaded_while_it_is_off(site):
    program = f"""
import sys
from semiont_jobs import tasks
tasks.reference_annotation.apply([{site.job("Ada Lovelace")}]).get()
print([name for name in sys.modules if name.startswith("opentelemetry")])
"""
    assert site.python(program).strip() == "[]"


@pytest.mark.parametrize("way", [[], ["--batch"]])
def test_an_under_report_and_the_cost_are_counted(site, model, collector, way):
    site.configure(model="openai:scripted", price="1,5", batch_seconds=0.1)
    model.script = lambda call: {"Person": 6 if call.is_count else ["Ada"]}
    site.cli("annotate", site.file("a.txt", "Ada, Bo, Cy, Di, Eve and Flo"), "--entities", "Person", *way)
    outcomes = totals(collector.metrics["semiont.detection.calls"], "purpose", "outcome")
    assert outcomes["extraction", "under-report"] == sum(not call.is_count for call in model.calls)
    assert ("extraction", "answered") not in outcomes
    [spent] = collector.metrics["semiont.cost.usd"].sum.data_points
    assert spent.as_double == pytest.approx(model.bill)
