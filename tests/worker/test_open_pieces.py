"""An answer is saved when it arrives, and its check survives whatever interrupts the job."""

import signal
from collections import Counter

import pytest

from semiont_jobs.testing import Answer, Fault, Status
from tests.servers import wait_for
from tests.texts import diary, extractions, failing, held, perfect, right_spans
from tests.worker.test_calls import lazy


def asked(calls):
    return Counter((call.is_count, call.text) for call in calls)


def open_pieces(site):
    return [piece for job in site.queue.list() for piece in job.checkpoint.open]


@pytest.mark.parametrize("counts_hang", [True, False], ids=["counts in flight", "answers in flight"])
def test_a_kill_repeats_only_the_calls_in_flight(site, model, gate, counts_hang):
    site.configure(max_output_tokens=500, max_concurrency=8, lease_seconds=3)
    model.script = held(gate, lambda _, call: call.is_count == counts_hang)
    texts = [diary(20).replace("Entry", f"Day {number}, entry") for number in range(4)]
    doomed = site.worker()
    handles = [site.task().delay(site.job(text, maxRetries=0)) for text in texts]

    def in_flight():
        return [call for call in model.calls if call.is_count == counts_hang]

    wait_for(lambda: len(in_flight()) == 8 and len(open_pieces(site)) == len(model.calls) - 8 > 0)
    doomed.kill()
    doomed.wait()
    lost, model.script = asked(in_flight()), perfect
    site.worker()
    assert [site.spans(site.ended(handle.id)) for handle in handles] == [*map(right_spans, texts)]
    assert asked(model.calls) - Counter(set(asked(model.calls))) == lost


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL], ids=lambda one: one.name)
def test_a_piece_whose_count_was_cut_off_is_checked_after_the_restart(site, model, gate, stop):
    site.configure(max_concurrency=8, price="1,5")
    command = ["annotate", site.file("diary.txt", text := diary(30)), "--entities", "Person"]
    model.script = held(gate, lambda _, call: call.is_count, lambda call: lazy(call, above=2000))
    process = site.start("semiont-jobs", *command)
    wait_for(lambda: len(model.calls) == 2 and open_pieces(site))
    process.send_signal(stop)
    process.wait(60)
    gate.set()
    [job] = site.queue.list()
    assert site.cli_json(*command, "--estimate")["worstCost"] == pytest.approx(job.checkpoint.worst_case.left)
    assert "warning" not in site.cli(*command).stderr
    [job] = site.queue.list()
    assert site.spans(job) == right_spans(text)
    assert set(asked(extractions(model)).values()) == {1}


def test_a_pieces_count_does_not_queue_behind_other_pieces(site, model):
    site.configure(max_output_tokens=500, max_concurrency=3)
    begun = []

    def script(call):
        pieces = [one.text for one in extractions(model)]
        begun.append(len({*pieces} - {one.text for one in model.calls if one.is_count}))
        return perfect(call)

    model.script = script
    site.run(site.job(diary(100)))
    # With three calls at once, no more than two of them can be the first of their piece's pair.
    assert (len(begun) > 30, max(begun) <= 2) == (True, True)


def test_a_piece_that_could_not_be_checked_is_a_warning_and_is_not_kept(site, model):
    site.configure(max_output_tokens=100, max_concurrency=8)
    model.script = failing(Status(500), lambda _, call: call.is_count)
    job = site.run(site.job(text := diary(30), maxRetries=0))
    [warning] = job.result["warnings"]
    assert f"{len(extractions(model))} of the pieces could not be checked" in warning["message"]
    assert (site.spans(job), job.checkpoint.open) == (right_spans(text), ())
    model.script, before = perfect, len(model.calls)
    assert "warnings" not in site.run(site.job(text, id="another")).result
    assert len(model.calls) > before


@pytest.mark.parametrize("fault", [Status(400), Fault.OUT_OF_QUOTA, "no JSON here"], ids=str)
def test_another_pieces_failure_leaves_no_piece_unchecked(site, model, fault):
    """The first piece's count must be sent again just as the second piece ends the attempt."""
    site.configure(max_output_tokens=2000, max_concurrency=4, probe_seconds=0.01)
    text, failed = diary(40), []

    def script(call):
        if "Entry 39." in call.text and not call.is_count:
            wait_for(lambda: any(piece.history.answer for piece in open_pieces(site)))
            failed.append(call)
            return fault
        if "Entry 0." in call.text and call.is_count:
            wait_for(lambda: failed)
            return Status(500)
        return lazy(call, above=2000)

    model.script = script
    job = site.run(request := site.job(text, maxRetries=0))
    assert (job.status != "complete", job.checkpoint.total.unverified) == (True, 0)
    model.script = lambda call: lazy(call, above=2000)
    job = wait_for(lambda: (again := site.run(request)).status == "complete" and again)
    assert (site.spans(job), "warnings" in job.result) == (right_spans(text), False)


def test_a_count_in_flight_is_heard_out_when_its_piece_is_cut_off(site, model):
    site.configure(max_concurrency=4)
    text = diary(20)

    def script(call):
        if call.text != text:
            return perfect(call)
        wait_for(lambda: len(model.calls) >= 2)
        if call.is_count:
            wait_for(lambda: site.queue.get("job").usage.calls)
            return perfect(call)
        return Answer('{"Person": ["Ada', stop="length")

    model.script = script
    job = site.run(site.job(text, id="job"))
    assert (site.spans(job), job.usage.estimated_calls) == (right_spans(text), 0)
