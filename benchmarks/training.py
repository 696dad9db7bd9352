"""Trained models through the real commands: their scores, their confidence, and their time and memory."""

import argparse
import json
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import installation, peak_megabytes


class GoldSet(NamedTuple):
    title: str
    sizes: tuple[int, ...]
    """The first documents that the curve trains on. What follows the most of them is scored."""
    in_table: tuple[int, ...]


SETS = {
    "litbank": GoldSet("LitBank", (1, 2, 5), (5,)),
    "ncbi-disease": GoldSet("NCBI Disease", (5, 20, 50), (50,)),
    "uner-en": GoldSet("English", (10, 30, 100), (10, 100)),
    "uner-de": GoldSet("German", (20, 50, 200), (200,)),
    "uner-zh": GoldSet("Chinese", (1, 3, 10), (10,)),
}
DEFAULT_TYPES = "Person", "Organization", "Location"
NEAR = 0.85, 0.95


def lines(documents):
    return "".join(json.dumps(one) + "\n" for one in documents)


def train(site, documents, project):
    site.cli("import", site.file(f"{project}.jsonl", lines(documents)), "--by", "gold", "--project", project)
    return site.cli_json("train", project, "--project", project)


def marks(site, documents, types, project, *model):
    """For each document, its marks with their confidence."""
    for number, one in enumerate(documents):
        site.file(f"{project}/{number}.txt", one["text"])
    site.cli("annotate", project, "--entities", ",".join(types), "--project", project, *model)
    exported = map(
        json.loads, site.cli("export", "--format", "jsonl", "--project", project).stdout.splitlines()
    )
    found = {one["text"]: {_key(mark): mark["confidence"] for mark in one["entities"]} for one in exported}
    return [found[one["text"]] for one in documents]


def _key(mention):
    return mention["start"], mention["end"], mention["type"]


def judged(documents, found):
    """The F1, for which a type that was not learned is missed, and each mark's confidence and truth."""
    labels = [{*map(_key, one["entities"])} for one in documents]
    pairs = [
        (sure, key in own) for own, given in zip(labels, found, strict=True) for key, sure in given.items()
    ]
    return 200 * sum(right for _, right in pairs) / (len(pairs) + sum(map(len, labels))), pairs


def confidence_cells(pairs):
    wrong = [not right for _, right in sorted(pairs, key=lambda pair: pair[0])]
    near = [right for sure, right in pairs if NEAR[0] <= sure <= NEAR[1]]
    share = f"{100 * sum(near) / len(near):.1f} of {len(near)}" if near else "none"
    return f"{100 * sum(wrong[: len(wrong) // 4]) / sum(wrong):.1f} | {share}"


def scores(folder, names, *, with_curve):
    print("| Set | Trained on | F1 | Its own estimate | Wrong in the least sure quarter | Right near 0.9 |")
    curves, pooled = {}, []
    for name in names:
        title, sizes, in_table = SETS[name]
        documents = [*map(json.loads, (folder / f"{name}.jsonl").read_text("utf-8").splitlines())]
        held = max(sizes)
        with installation(model=None) as site:
            has_default = name in ("litbank", "uner-en")
            default = (
                marks(site, documents[min(in_table) :], DEFAULT_TYPES, "default") if has_default else None
            )
            curves[title] = (
                {0: judged(documents[held:], default[held - min(in_table) :])[0]} if default else {}
            )
            for size in sizes if with_curve else in_table:
                result, start = train(site, documents[:size], f"m{size}"), size if size in in_table else held
                rest = documents[start:]
                types = {*result["types"], *DEFAULT_TYPES * has_default}
                found = marks(site, rest, sorted(types), f"rest{size}", "--model", f"trained:m{size}")
                curves[title][size] = judged(documents[held:], found[held - start :])[0]
                if size in in_table:
                    (f1, pairs), own = judged(rest, found), result["overall"]["f1"]
                    pooled += pairs
                    print(f"| {title} | {size} | {f1:.1f} | {100 * own:.1f} | {confidence_cells(pairs)} |")
                if size in in_table and default:
                    f1, pairs = judged(rest, default[size - min(in_table) :])
                    print(f"| the default model, on the same | | {f1:.1f} | | {confidence_cells(pairs)} |")
    print(f"| All trained models' marks | | | | {confidence_cells(pooled)} |", curves, sep="\n", flush=True)
    return curves


def chart(curves, path):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(
        1, len(curves), figsize=(9, 2.6), sharey=True, layout="constrained", squeeze=False
    )
    for panel, (title, curve) in zip(panels[0], curves.items(), strict=True):
        trained = {int(size): f1 for size, f1 in curve.items() if int(size)}
        panel.plot([*trained], [*trained.values()], "o-", color="#2563b0")
        for size, f1 in trained.items():
            ground = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            place = {"xytext": (0, 7), "textcoords": "offset points", "ha": "center"}
            panel.annotate(f"{f1:.0f}", (size, f1), fontsize=9, bbox=ground, **place)
        if default := curve.get(0):
            panel.axhline(default, color="#777", linestyle="--", linewidth=1)
            panel.annotate("default model", (max(trained), default - 8), ha="right", fontsize=8, color="#555")
        panel.set(xticks=[*trained], ylim=(0, 100), xmargin=0.12)
        panel.set_title(title, fontsize=11)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].set_ylabel("F1 on other documents")
    figure.supxlabel("Documents reviewed (here, the public labels)", fontsize=10)
    figure.savefig(path, dpi=130)


def measured(site, *command):
    began = time.monotonic()
    status, megabytes = peak_megabytes(site.start("semiont-jobs", *command))
    assert status == 0
    return time.monotonic() - began, megabytes


def speed(folder, counts):
    """Past its 20 documents, LitBank's come again with another last line, since copies would count once."""
    source = [*map(json.loads, (folder / "litbank.jsonl").read_text("utf-8").splitlines())]
    print("| Documents | Default model | Training | Trained model |")
    for count in counts:
        own = (source[number % len(source)] for number in range(count))
        documents = [one | {"id": str(at), "text": f"{one['text']}\n\n{at}"} for at, one in enumerate(own)]
        with installation(model=None) as site:
            for one in documents:
                site.file(f"in/{one['id']}.txt", one["text"])
            site.cli("import", site.file("gold.jsonl", lines(documents)), "--by", "gold", "--project", "gold")
            annotate = "annotate", "in", "--entities", ",".join(DEFAULT_TYPES)
            commands = annotate, ("train", "m", "--project", "gold"), (*annotate, "--model", "trained:m")
            cells = ("{:.1f} s, {:.0f} MB".format(*measured(site, *one)) for one in commands)
            print(f"| {count} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of the gold sets")
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--chart", type=Path, help="also train on fewer documents, and draw the curves there")
    parser.add_argument(
        "--speed", nargs="+", type=int, metavar="DOCUMENTS", help="measure time and memory instead"
    )
    options = parser.parse_args()
    if options.speed:
        speed(options.folder, options.speed)
    elif (curves := scores(options.folder, options.only, with_curve=bool(options.chart))) and options.chart:
        chart(curves, options.chart)


if __name__ == "__main__":
    main()
