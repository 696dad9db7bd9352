"""Filters, pages, and the described shape of an annotation."""

from semiont_jobs.server.annotation_schema import Annotation
from tests.texts import diary, right_spans


def test_lists_obey_their_parameters_and_annotations_fit_their_description(served):
    client, text = served.client(), diary(3)
    resource, other = client.upload(text), client.upload(diary(1), "other.txt")
    job_id = client.annotate(resource, ["Person", "Location"])["id"]
    client.annotate(other)
    assert [one["metadata"]["id"] for one in client.get(f"/v1/jobs?resourceId={resource}").json()] == [job_id]

    path = f"/v1/resources/{resource}/annotations"
    client.post(f"/v1/resources/{resource}/reviews", json={"action": "done"})
    whole, people = client.get(path), client.get(f"{path}?type=Person").json()
    assert "link" not in whole.headers
    assert len(whole.json()) > len(people) == len(right_spans(text))
    assert client.get(f"{path}?type=Nothing").json() == []
    paged, following = [], f"{path}?type=Person&limit=2"
    while following:
        page = client.get(following)
        assert 0 < len(page.json()) <= 2
        paged, following = paged + page.json(), page.links.get("next", {}).get("url")
    assert paged == people

    reviews = f"/v1/resources/{resource}/reviews"
    decision = {"action": "reject", "annotationId": people[0]["id"], "after": people[0]["review"]["id"]}
    rejected = client.post(reviews, json=decision).json()
    assert client.post(reviews, json=decision).json()["earlier"]["id"] == rejected["id"]
    history = client.get(f"{reviews}?history=true").json()
    assert [(one["action"], one["partCount"]) for one in history] == [
        ("reject", 0),
        ("done", len(whole.json())),
    ]
    undo = f"{reviews}/{rejected['id']}?seen="
    assert client.delete(undo + rejected["stateBefore"]).json()["code"] == "changed"
    assert client.delete(undo + rejected["state"]).json()["state"] == rejected["stateBefore"]

    described = client.get("/openapi.json").json()
    schemas = described["components"]["schemas"]
    for one in whole.json():
        assert Annotation.model_validate(one).model_dump(exclude_unset=True) == one
    assert schemas["TextPositionSelector"]["required"] == ["type", "start", "end"]
    assert schemas["TextQuoteSelector"]["required"] == ["type", "exact"]
    assert schemas["TextualBody"]["required"] == ["type", "value", "purpose"]
    for name in "Annotation", "Target":
        assert "'type': 'object'" not in str(schemas[name]["properties"])
    assert "JobNotice" in str(described["webhooks"])

    ids = {"resourceId": resource, "jobId": job_id}
    ids |= dict.fromkeys(["reviewId", "entityId", "unreadId", "name"], "x")
    for route, methods in described["paths"].items():
        for method, operation in methods.items() if route.startswith("/v1") else ():
            answer = client.request(method, route.format(**ids), params={"entityType": "x"})
            assert (answer.status_code, answer.json()["detail"][:11]) == (422, "entityType:")
            assert ("Idempotency-Key" in str(operation.get("parameters"))) == (method == "post")
