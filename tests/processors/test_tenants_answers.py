"""Whose kept answers serve whom, in the library and in the job store."""

import sys

import pytest

from semiont_jobs.jobs.stores import open_store
from semiont_jobs.jobs.stores.answers import StoredAnswer
from semiont_jobs.settings import load_settings
from tests.texts import diary, right_spans

OWN = """
class Own:
    texts, marks = {}, {}
    def content(self, resource_id): return self.texts[resource_id]
    def commit(self, resource_id, annotations, *, job_id):
        self.marks.setdefault(job_id, []).extend(annotations)
"""


@pytest.fixture
def own(any_site, monkeypatch):
    any_site.file("shelf.py", OWN)
    monkeypatch.chdir(any_site.folder)
    any_site.configure(kb="python:shelf:Own", max_output_tokens=1000)
    yield any_site.app.runtime.knowledge_base
    del sys.modules["shelf"]


def job_on(resource_id, types=("Person",), **metadata):
    params = {"resourceId": resource_id, "entityTypes": [*types]}
    return {"metadata": {"type": "reference-annotation", **metadata}, "params": params}


def test_with_an_own_knowledge_base_an_edit_costs_its_pieces_and_tenants_pay_apart(any_site, own, model):
    def cost(text, resource_id="note", **metadata):
        own.texts[resource_id], before = text, model.bill
        own.marks.clear()
        positions = [
            one["target"]["selector"][0]
            for one in own.marks[any_site.run(job_on(resource_id, **metadata)).id]
        ]
        assert sorted((one["start"], one["end"]) for one in positions) == right_spans(text)
        return model.bill - before

    first = cost(text := diary(300))
    assert 0 < cost(text.replace("Entry 30. ", "Entry 30. With Charles Babbage, ")) < first / 8

    ann, bob = {"tenant": "acme", "userId": "ann"}, {"tenant": "acme", "userId": "bob"}
    payers = [ann, bob, {"tenant": "zenith"}, {"userId": "cat"}, {"userId": "dan"}]
    assert [cost(diary(1), f"a{n}", **one) > 0 for n, one in enumerate(payers)] == [
        True,
        False,
        True,
        True,
        True,
    ]
    forget = any_site.app.runtime.forget_answers
    assert [
        forget(),
        forget(user="bob"),
        forget(user="ann"),
        forget(tenant="zenith"),
        forget(tenant="cat"),
    ] == [0, 0, 1, 1, 1]
    assert [cost(diary(1), f"b{n}", **one) > 0 for n, one in enumerate(payers)] == [
        True,
        False,
        True,
        True,
        False,
    ]


def test_the_store_has_no_words_of_the_text_and_no_names(any_site, own, model):
    model.script = lambda call: (
        {"Person": 1} if call.is_count else {"Person": [{"mention": "Ada Lovelace", "city": "Turin"}]}
    )
    types = [{"name": "Person", "attributes": {"city": {"description": "Where they are."}}}]
    own.texts["a"] = own.texts["b"] = "Ada Lovelace wrote from Turin."
    first, second = (any_site.run(job_on(one, types, tenant="acme", userId="ann@acme")) for one in "ab")
    assert second.usage.calls == 0
    assert own.marks[first.id][0]["body"] == own.marks[second.id][0]["body"]
    assert "Turin" in str(own.marks[second.id][0]["body"])
    store, folder = any_site.app.records.store, load_settings().store_folder
    stored = str(
        (folder / "answers-1.db").read_bytes()
        if folder
        else store._redis.hgetall("semiont_jobs:answers:1:rows")
    )
    assert [word for word in ("city", "Lovelace", "Turin", "acme") if word in stored] == ["city"]


def test_the_oldest_answers_in_the_store_make_room(any_site):
    answers, keys = open_store(load_settings()).answers, [*map(str, range(1200))]
    answers.put(dict.fromkeys(keys, one := StoredAnswer("", "", "x" * 700)), 1e9)
    answers.put({"0": one}, 10_000)
    kept = [key for key, row in zip(keys, answers.read(keys), strict=True) if row == one]
    assert (kept[0], kept[-1], 9 <= len(kept) <= 10) == ("0", "1199", True)


def test_answers_take_a_part_of_a_small_redis_and_give_way_to_jobs(site, own_redis):
    site.configure(broker_url=own_redis.url)
    client, answers = own_redis.client, site.app.records.store.answers

    def used():
        return client.info("memory")["used_memory"]

    client.config_set("appendonly", "no")
    before = used()
    client.config_set("maxmemory", 12_000_000)
    for part in range(30):
        answers.put({f"{part} {n}": StoredAnswer("", "", "x" * 2000) for n in range(200)}, 1e9)
    assert 2e6 < used() - before < 4e6
    client.config_set("maxmemory", used() - 500_000)
    answers.put({"new": StoredAnswer("", "", "x")}, 1e9)
    assert answers.read(["new"]) == [None]
    assert site.queue.create(site.job("Ada Lovelace")).status == "pending"


def test_in_the_library_a_project_shares_answers_and_a_tenant_keeps_its_own(site, model, library_url):
    site.configure(kb=library_url)
    names = iter("abcdefghijklmnop")

    def pays(**metadata):
        return (
            site.run(job_on(site.library.add("Ada Lovelace", name=next(names)), **metadata)).usage.calls > 0
        )

    payers = [
        {"userId": "ann"},
        {"userId": "bob"},
        {"tenant": "default"},
        {"tenant": "acme"},
        {"tenant": "acme", "userId": "cat"},
        {"tenant": "zenith"},
    ]
    assert [pays(**one) for one in payers] == [True, False, False, True, False, True]
    forget = site.app.runtime.forget_answers
    assert [forget(), forget(user="bob"), forget(user="ann"), forget(tenant="acme")] == [0, 0, 3, 2]
    assert [pays(tenant="acme"), pays(userId="bob"), pays(tenant="zenith")] == [True, True, False]

    with site.library._database.writing() as connection:
        connection.exec_driver_sql("UPDATE answers SET tenant = NULL, user_id = NULL")
    assert not pays(tenant="of an earlier release")


def test_a_copy_in_the_same_run_serves_only_its_own_tenant(site):
    jobs = [
        site.queue.create(job_on(site.library.add("Ada Lovelace", name=f"copy {n}"), tenant=tenant))
        for n, tenant in enumerate(["acme", "zenith", "acme"])
    ]
    for job in jobs:
        site.task().apply([job.id])
    assert [site.queue.get(job.id).usage.calls for job in jobs] == [2, 2, 0]
