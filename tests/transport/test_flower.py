"""What Flower, which builds its state from Celery's events, and the worker's log show of jobs."""

import threading
from email.message import EmailMessage

from tests.servers import wait_for


def test_no_name_or_prompt_is_shown_and_a_cancelled_job_is_revoked_in_any_state(site, redis_url, model):
    site.configure(broker_url=redis_url)
    app, events, is_listening = site.app, [], threading.Event()
    state = app.events.State()

    def hear(event):
        events.append(event)
        state.event(event)

    def shown(handle):
        return getattr(state.tasks.get(handle.id), "state", None)

    with app.connection_for_read() as connection:
        receiver = app.events.Receiver(connection, handlers={"*": hear})
        receiver.on_consume_ready = lambda *_, **__: is_listening.set()
        listener = threading.Thread(target=receiver.run, daemon=True)
        listener.start()
        try:
            assert is_listening.wait(30)
            worker = site.worker()
            mail = EmailMessage()
            mail.set_content("Ada Lovelace wrote.")
            mail.add_attachment(b"\0\1\2", "application", "octet-stream", filename="layoffs-list.bin")
            site.cli("add", site.file("mail.eml", mail.as_bytes()))
            about = {"resourceId": site.library.resources()[0].id}
            read = site.task().delay({"params": {**about, "entityTypes": ["Person"]}})
            assert "layoffs-list.bin" in str(read.get(timeout=60))
            model.script = lambda call: "A letter."
            prompt = "Draft the takeover letter"
            made = site.task("generation").delay({"params": {**about, "prompt": prompt, "title": prompt}})
            assert made.get(timeout=60)["resourceName"] == prompt
            wait_for(lambda: shown(read) == shown(made) == "SUCCESS")
            assert "{'attachments-not-read': 1}" in state.tasks[read.id].result
            assert "'totalEmitted'" in state.tasks[read.id].result

            site.cli("pause", site.app.settings.model_for("reference-annotation"))
            paused = [site.task().delay(site.job(f"Ada Lovelace {number}")) for number in range(2)]
            later = site.task().apply_async([site.job("Ada Lovelace, later")], countdown=3600)
            wait_for(lambda: all(site.queue.get(one.id).waiting for one in paused))
            # As Flower's button does it, and as `jobs cancel` does.
            app.control.broadcast("revoke", arguments={"task_id": [paused[0].id, later.id]})
            site.queue.cancel(paused[1].id)
            wait_for(lambda: {*map(shown, [*paused, later])} == {"REVOKED"})
        finally:
            receiver.should_stop = True
            listener.join()
    assert len(state.workers) == 1
    assert not [word for word in ("layoffs", "takeover", "Lovelace") if word in f"{events}{worker.output()}"]
