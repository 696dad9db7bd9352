"""Uploading a document, following its job and fetching the result, over HTTP."""

from tests.texts import diary, right_spans


def spans(annotations):
    return [
        (one["target"]["selector"][0]["start"], one["target"]["selector"][0]["end"]) for one in annotations
    ]


def test_one_command_is_the_whole_system(served):
    client, text = served.client("notes", user="Ada"), "\N{GRINNING FACE} " + diary(3)
    resource = client.upload(text, "diary.txt")
    assert client.upload(text, "diary.txt") == resource
    assert client.get(f"/v1/resources/{resource}/text").text == text
    assert [one["name"] for one in client.get("/v1/resources").json()] == ["diary.txt"]

    last = client.annotate(resource)
    assert (last["status"], last["percentage"]) == ("complete", 100)
    record = client.get(f"/v1/jobs/{last['id']}").json()
    assert record == served.site.cli_json("jobs", "show", last["id"])
    assert record["metadata"]["tenant"] == "notes"
    assert "Ada" in record["metadata"]["userId"]
    assert client.get("/v1/jobs").json() == [record]

    path = f"/v1/resources/{resource}/annotations"
    assert spans(client.get(path).json()) == right_spans(text)
    assert spans(client.get(path, params={"job": last["id"]}).json()) == right_spans(text)
    in_utf16 = spans(client.get(path, params={"offsets": "utf16"}).json())
    assert in_utf16 == [(start + 1, end + 1) for start, end in right_spans(text)]
    assert client.get("/v1/entities").json() == served.site.cli_json("entities", "list", "--project", "notes")
    exported = served.site.cli("export", "--project", "notes", "--format", "jsonl").stdout
    assert client.get("/v1/export?format=jsonl").text == exported
    assert client.token not in served.process.output()
