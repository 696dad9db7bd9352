"""A running `semiont-jobs serve`, and clients of it."""

import json
import re

import httpx

from tests.servers import wait_for


class Served:
    def __init__(self, site, *options):
        self.site = site
        self.process = site.start("semiont-jobs", "serve", "--port", "0", *options)
        wait_for(lambda: "Serving on" in self.process.output() or self.process.poll() is not None)
        assert self.process.poll() is None, self.process.output()
        self.url = re.search(r"Serving on (\S+)", self.process.output())[1]

    def token(self, project="default", **options):
        return self.site.library.tokens.create(project, **options)

    def client(self, project="default", **options):
        return Client(self.url, self.token(project, **options))


class Client(httpx.Client):
    def __init__(self, url, token):
        super().__init__(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
        )
        self.token = token

    def upload(self, content, name="document.txt", **options):
        answer = self.post("/v1/resources", params={"name": name, **options}, content=content)
        assert answer.status_code == 201, answer.text
        return answer.json()["resources"][0]["id"]

    def submit(self, resource_id, types=("Person",), model=None, **metadata):
        params = {"resourceId": resource_id, "entityTypes": [*types]} | ({"model": model} if model else {})
        return self.post(
            "/v1/jobs", json={"metadata": {"type": "reference-annotation", **metadata}, "params": params}
        )

    def events(self, job_id):
        with self.stream("GET", f"/v1/jobs/{job_id}/events") as answer:
            assert answer.status_code == 200
            yield from (json.loads(line[5:]) for line in answer.iter_lines() if line.startswith("data:"))

    def annotate(self, resource_id, *arguments, **options):
        """The job's last event."""
        answer = self.submit(resource_id, *arguments, **options)
        assert answer.status_code == 202, answer.text
        return [*self.events(id_of(answer))][-1]


def id_of(answer):
    return answer.json()["metadata"]["id"]
