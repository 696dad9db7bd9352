"""semiont-jobs, LangExtract and the reference design on one simulated model, over gold files joined."""

import argparse
import json
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig import installation, peak_megabytes, peak_so_far
from benchmarks.simulated import AT_ONCE, Bill, Corpus, Simulated
from semiont_jobs.testing import ScriptedModel
from tests.servers import Redis

THREE = [{"name": name} for name in ("Person", "Organization", "Location")]
EIGHT = [
    {"name": name, "description": description, "examples": examples}
    for name, description, *examples in [
        ("Person", "A human being, real or fictional, called by name.", "Marie Curie", "Mr. Pickwick"),
        ("Organization", "A company, agency, team or other named body of people.", "Red Cross", "Siemens"),
        ("Location", "A country, town, region or natural feature.", "Lisbon", "the Andes"),
        ("Facility", "A building, street or other built place.", "Tower Bridge", "Fleet Street"),
        ("Vehicle", "A named ship, train or other conveyance.", "the Beagle", "Orient Express"),
        ("Disease", "A disease, disorder or syndrome, also when abbreviated.", "scurvy", "type 2 diabetes"),
        ("Event", "A named war, festival or other happening.", "Crimean War", "Expo 70"),
        ("Work", "A book, painting, song or other work of art.", "Middlemarch", "Guernica"),
    ]
]
OURS, UNCHECKED, DEFAULTS, BEST, REFERENCE = CONTENDERS = (
    "semiont-jobs",
    "semiont-jobs, no count check",
    "LangExtract, defaults",
    "LangExtract, best",
    "reference design",
)


@dataclass
class Run:
    bill: Bill
    seconds: float
    megabytes: float
    spans: set


def run_ours(site, model, types, verify):
    """On a worker that has run one job before, as the peers are timed after their imports."""
    with ExitStack() as stack:
        stack.callback((redis := Redis(site.folder).start()).kill)
        site.configure(
            broker_url=redis.url,
            model="openai:scripted",
            max_concurrency=AT_ONCE,
            verify_yield=verify,
            answer_cache_mb=0,
        )
        worker, text = site.worker(), model.corpus.text
        for part in (text[:100], text):
            job, model.bill, began = site.job(part, types), Bill(), time.monotonic()
            (handle := site.task().delay(job)).get(interval=0.02)
        seconds, marks = (
            time.monotonic() - began,
            site.library.marks(job["params"]["resourceId"], job=handle.id),
        )
        return Run(
            model.bill, seconds, peak_so_far(worker), {(one.start, one.end, one.label) for one in marks}
        )


def run_peer(site, model, types, peer, piece):
    site.file(
        "task.json", json.dumps({"peer": peer, "text": model.corpus.text, "types": types, "piece": piece})
    )
    status, megabytes = peak_megabytes(
        process := site.start("python", "-m", "benchmarks.peers", "task.json", "result.json")
    )
    assert status == 0, process.output()[-2000:]
    result = json.loads((site.folder / "result.json").read_text())
    return Run(model.bill, result["seconds"], megabytes, {*map(tuple, result["spans"])})


def run_all(corpus, types, contenders, **manner):
    runs = {}
    for name in contenders:
        model = Simulated(corpus, [one["name"] for one in types], **manner)
        with ScriptedModel(model) as server, installation(server) as site:
            if name in (OURS, UNCHECKED):
                runs[name] = run_ours(site, model, types, name == OURS)
            else:
                piece = int(statistics.mean(runs[OURS].bill.pieces)) if name == BEST else None
                runs[name] = run_peer(
                    site, model, types, "reference" if name == REFERENCE else "langextract", piece
                )
    return runs


def score(corpus, types, spans, region=None):
    """Precision, recall and F1, in percent, by exact span and type."""
    region = region or range(len(corpus.text))
    wanted = {*corpus.within(region.start, region.stop, [one["name"] for one in types])}
    found = {span for span in spans if span[0] in region}
    right = 100 * len(wanted & found)
    return right / (len(found) or 1), right / (len(wanted) or 1), 2 * right / (len(found) + len(wanted) or 1)


def table(title, headings, rows):
    print(f"\n{title}\n")
    for cells in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(cells)} |", flush=True)


def report(title, corpus, types, runs):
    rows = [
        [
            name,
            *(f"{number:,}" for number in (run.bill.calls, run.bill.input, run.bill.output)),
            f"{run.bill.cost / runs[OURS].bill.cost:.2f}",
            f"{run.seconds:.1f}",
            f"{run.megabytes:.0f}",
            "{:.1f} / {:.1f}".format(*score(corpus, types, run.spans)),
        ]
        for name, run in runs.items()
    ]
    table(
        title,
        ["", "Calls", "Tokens in", "Tokens out", "Cost", "Seconds", "Peak MB", "Precision / recall"],
        rows,
    )
    print(
        f"\nOur time is {runs[OURS].seconds / (runs[OURS].bill.busy / AT_ONCE):.2f} times the model's "
        f"busy time over {AT_ONCE}."
    )


def chart(runs, path):
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(9, 2.4), sharey=True, layout="constrained")
    measures = {"Cost": lambda run: run.bill.cost, "Wall time": lambda run: run.seconds}
    for panel, (title, measure) in zip(panels, measures.items(), strict=True):
        ratios = [measure(run) / measure(runs[OURS]) for run in runs.values()]
        bars = panel.barh(
            [*runs], ratios, color=["#2563b0" if name in (OURS, UNCHECKED) else "#a8adb5" for name in runs]
        )
        panel.bar_label(
            bars, [f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×" for ratio in ratios], padding=3
        )
        panel.set(xticks=[], xmargin=0.15)
        panel.set_title(f"{title}, against semiont-jobs", loc="left", fontsize=11)
        panel.spines[["top", "right", "bottom"]].set_visible(False)
        panel.tick_params(length=0)
    panels[0].invert_yaxis()
    figure.supxlabel("Three entity types, on a simulated model. Shorter is better.", fontsize=9, color="#555")
    figure.savefig(path, dpi=130)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gold", nargs="+")
    parser.add_argument("--chart", type=Path, help="a PNG file to draw")
    parser.add_argument(
        "--quick", action="store_true", help="leave out the reference design, which takes minutes"
    )
    options = parser.parse_args()
    corpus, contenders = Corpus(options.gold), CONTENDERS[: -1 if options.quick else None]
    report("Three bare types", corpus, THREE, three := run_all(corpus, THREE, contenders))
    if options.chart:
        chart(three, options.chart)
    report("Eight types with definitions", corpus, EIGHT, perfect := run_all(corpus, EIGHT, contenders))
    noisy = run_all(
        corpus, EIGHT, [name for name in contenders if name != UNCHECKED], noisy=True, timed=False
    )
    regions = {**corpus.sets, "All": None}
    rows = [
        [
            name,
            *(
                " / ".join(
                    f"{score(corpus, EIGHT, runs[name].spans, region)[2]:.1f}" for runs in (perfect, noisy)
                )
                for region in regions.values()
            ),
        ]
        for name in noisy
    ]
    table("F1 with eight types, from perfect / noisy answers", ["", *regions], rows)


if __name__ == "__main__":
    main()
