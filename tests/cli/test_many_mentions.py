from benchmarks.rig import peak_megabytes

MENTIONS = 20_000


def test_a_mention_takes_little_memory_and_little_room(site):
    site.forks = False
    site.file("person.toml", '[Person]\nterms = ["Ada"]')
    line, figures = "{} met the others by the old mill on day {}.\n", []
    for project, name in ("few", "Bob"), ("many", "Ada"):
        site.file(f"{project}.txt", "Ada. " + "".join(line.format(name, day) for day in range(MENTIONS)))
        annotate = ["annotate", f"{project}.txt", "--entities", "@person.toml", "--json"]
        for command in annotate, ["export", "--format", "w3c"]:
            status, peak = peak_megabytes(
                process := site.start("semiont-jobs", *command, "--project", project)
            )
            assert (status, process.output().count('"exact": "Ada"')) == (0, 1 + MENTIONS * (name == "Ada"))
            figures.append(peak * 1e6)
        figures.append(sum(file.stat().st_size for file in site.folder.rglob("library.db*")))
    annotating, exporting, room = (
        (many - few) / MENTIONS for few, many in zip(figures[:3], figures[3:], strict=True)
    )
    assert max(annotating, exporting) < 1500
    assert room < 500
