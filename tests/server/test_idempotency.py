"""A POST that is repeated with its `Idempotency-Key`."""

from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from semiont_jobs.testing import Status
from tests.served import Client, Served, id_of
from tests.texts import diary, perfect


def test_a_key_gives_the_first_reply_and_does_nothing_twice(site, model):
    site.configure(lease_seconds=2)
    client = Served(site).client()
    twin, other = (
        Client(Served(site).url, client.token),
        Client(str(client.base_url), site.library.tokens.create("default", user="Grace")),
    )

    def post(path, key, by=client, **options):
        return by.post(f"/v1{path}", headers={"Idempotency-Key": key}, **options)

    def change(statement):
        with site.library._database.writing() as connection:
            connection.execute(sa.text(statement))

    def once(path, key, **options):
        """Send it to two servers at once, and again as if the first had been killed before its reply."""
        with ThreadPoolExecutor() as pool:
            replies = [*pool.map(lambda by: post(path, key, by, **options), [client, twin] * 2)]
        assert replies[0].is_success, replies[0].text
        assert len({(one.status_code, one.text, one.headers.get("location")) for one in replies}) == 1
        assert sum("idempotent-replayed" in one.headers for one in replies) == 3
        assert post(path, key, content=b"{ }").status_code == 422
        return replies[0]

    def after_a_kill(path, key, **options):
        left = "reply = NULL, held_until = strftime('%Y-%m-%d %H:%M:%f000', 'now', '+0.2 seconds')"
        change(f"UPDATE request_keys SET {left} WHERE created = (SELECT max(created) FROM request_keys)")
        reply = post(path, key, twin, **options)
        assert reply.is_success, reply.text
        return reply

    text, uploading = diary(2), "/resources?name=diary.txt"
    resource = once(uploading, "upload", content=text).json()["resources"][0]["id"]
    spare = post("/resources?name=spare.txt", "spare", content="Nothing much.")
    params = {"resourceId": resource, "entityTypes": ["Person"]}
    job = {"metadata": {"type": "reference-annotation", "fresh": True, "maxRetries": 0}, "params": params}
    model.script = lambda call: Status(400)
    job_id = id_of(once("/jobs", "job", json=job))
    site.ended(job_id)
    assert id_of(after_a_kill("/jobs", "job", json=job)) == job_id
    once(f"/jobs/{job_id}/retry", "retry")
    site.ended(job_id)
    assert after_a_kill(f"/jobs/{job_id}/retry", "retry").json()["status"] == "failed"
    assert [one["attempts"] for one in client.get("/v1/jobs").json()] == [2]

    model.script = perfect
    assert site.ended(theirs := id_of(post("/jobs", "job", other, json=job))).status == "complete"
    assert theirs != job_id
    assert post(f"/jobs/{theirs}/cancel", "job").status_code == 422
    once("/estimate", "estimate", json={"jobs": [job]})
    reviews, adding = (
        f"/resources/{resource}/reviews",
        {"action": "add", "start": 0, "end": 3, "type": "Word"},
    )
    assert once(reviews, "add", json=adding).json() == after_a_kill(reviews, "add", json=adding).json()
    names = [one["name"] for one in client.get("/v1/entities?type=Person").json()[:2]]
    for path, body in ("/entities/merge", {"names": names}), ("/entities/split", {"name": names[1]}):
        assert (
            once(path, path, json=body).json()["review"]
            == after_a_kill(path, path, json=body).json()["review"]
        )
    assert post("/jobs", "k" * 256, json=job).status_code == 422

    model.script = lambda call: Status(400)
    site.ended(hers := id_of(other.submit(resource, ["Thing"], maxRetries=0)))
    same = {"metadata": {"type": "reference-annotation"}, "params": params | {"entityTypes": ["Thing"]}}
    assert site.ended(id_of(post("/jobs", "same", other, json=same))).id == hers
    assert "Grace" in post(f"/jobs/{hers}/retry", "hers").text
    site.ended(hers)
    site.cli("erase", "--user", "Grace")
    assert "Grace" not in str(site.rows("SELECT * FROM request_keys"))

    assert client.delete(f"/v1/resources/{resource}").status_code == 204
    assert post(uploading, "upload", content=text).status_code == 410
    assert post("/resources?name=spare.txt", "spare", content="Nothing much.").text == spare.text
    assert not any(
        word in str(site.rows("SELECT * FROM request_keys")) for word in ("diary", resource, *names)
    )
    change("UPDATE request_keys SET created = '2020-01-01 00:00:00'")
    assert post(uploading, "upload", content="Another text.").status_code == 201
    site.cli("projects", "purge", "default")
    assert site.rows("SELECT * FROM request_keys") == []
