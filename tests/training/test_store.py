import pytest

from semiont_jobs import InputError, TrainResult
from semiont_jobs.model_name import ModelName

RESULT = TrainResult(model="", documents=1, measure="accuracy", types={}, overall={"mentions": 1})


def test_versions_and_whose_model_a_name_stands_for(library):
    trained = library.trained

    def add(project, stamp, maker=None):
        return trained.add(
            "ships", project, RESULT, stamp.encode(), ["a text"], maker=maker or stamp, stamp=stamp
        ).version

    def pinned(name, project, **options):
        return str(trained.pin(ModelName.parse(f"trained:{name}"), project, **options))

    assert [add("a", "1"), add("a", "1", "another job"), add("a", "2"), add("a", "3", maker="1")] == [
        1,
        1,
        2,
        1,
    ]
    assert [pinned("ships", "a"), pinned("ships@1", "a")] == ["trained:ships@2", "trained:ships@1"]
    assert pinned("ships", "c") == pinned("ships@2/a", "c") == "trained:ships@2/a"
    assert trained.pin(ModelName.parse("trained:ships@1"), "a").weights.read() == b"1"
    for name in "ships", "ships@1", "ships/a":
        with pytest.raises(InputError, match=f"^this project has no trained model '{name}'$"):
            pinned(name, "c", anywhere=False)

    assert (add("b", "4"), pinned("ships", "b")) == (1, "trained:ships@1")
    with pytest.raises(InputError, match="Write trained:ships/a or trained:ships/b"):
        pinned("ships", "c")
    with pytest.raises(InputError, match="no version 2; its newest is 1"):
        pinned("ships@2", "b")
    assert [(one.project, one.version) for one in trained.list(None)] == [("a", 2), ("b", 1)]

    trained.delete("ships", "b")
    with pytest.raises(InputError, match="there is no trained model 'ships@1'"):
        pinned("ships@1", "b")
    assert add("b", "4") == 2
    trained.delete("trained:ships@2", "a")
    assert (pinned("ships", "a"), add("a", "2")) == ("trained:ships@1", 3)

    library.projects.entomb("a", only_if_due=False)
    library.projects.erase("a")
    with library._database.reading() as connection:
        left = connection.exec_driver_sql(
            "SELECT name, result, data FROM trained_models WHERE version = 3"
        ).all()
    assert (trained.list("a"), left) == ([], [("", None, None)])
    with pytest.raises(InputError, match="has been purged"):
        add("a", "5")
    library.add("A new life.", name="note", project="a")
    assert add("a", "5") == 4
