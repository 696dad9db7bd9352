"""semiont-jobs, LangExtract and the reference design on one simulated model, over gold files joined."""

import argparse
import json
import random
import statistics
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig import installation, peak_megabytes, peak_so_far
from benchmarks.simulated import AT_ONCE, Bill, Corpus, Simulated
from semiont_jobs.detection.counts import SMALLEST_COUNT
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
OURS, UNCHECKED, ECONOMY, BATCH, BOTH, DEFAULTS, BEST, BEST_LARGE, REFERENCE = CONTENDERS = (
    "semiont-jobs",
    "semiont-jobs, no count check",
    "semiont-jobs --economy",
    "semiont-jobs --batch",
    "semiont-jobs --economy --batch",
    "LangExtract, defaults",
    "LangExtract, best",
    "LangExtract, best, economy's pieces",
    "reference design",
)
PARAMS = {
    OURS: {},
    UNCHECKED: {},
    ECONOMY: {"economy": True},
    BATCH: {"batch": True},
    BOTH: {"economy": True, "batch": True},
}
IN_BATCHES = (BATCH, BOTH)
"""Their time is the provider's to choose, so it is not simulated."""
PIECES_OF = {BEST: OURS, BEST_LARGE: ECONOMY}
LAZY_ONE_IN, LAZY_SEEDS = 20, 10


@dataclass
class Run:
    bill: Bill
    seconds: float
    megabytes: float
    spans: set


def run_ours(site, model, types, name):
    """On a worker that has run one job before, as the peers are timed after their imports."""
    with ExitStack() as stack:
        stack.callback((redis := Redis(site.folder).start()).kill)
        site.configure(
            broker_url=redis.url,
            model="openai:scripted",
            max_concurrency=AT_ONCE,
            verify_yield=name != UNCHECKED,
            answer_cache_mb=0,
            batch_seconds=0.2,
        )
        worker, text = site.worker(), model.corpus.text
        for part in (text[:100], text):
            job, model.bill, began = site.job(part, types), Bill(), time.monotonic()
            job["params"] |= PARAMS[name]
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
            if name in PARAMS:
                runs[name] = run_ours(site, model, types, name)
            else:
                ours = runs.get(PIECES_OF.get(name))
                piece = ours and int(statistics.mean(map(len, ours.bill.pieces)))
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
            "-" if name in IN_BATCHES else f"{run.seconds:.1f}",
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
        f"busy time over {AT_ONCE}. Economy counted {len(runs[ECONOMY].bill.counted)} of its "
        f"{len(runs[ECONOMY].bill.pieces)} pieces."
    )
    pairs = [(OURS, BEST), (ECONOMY, BEST_LARGE), *((name, REFERENCE) for name in PARAMS)]
    for ours, theirs in pairs:
        if theirs in runs:
            cost, seconds = (
                runs[ours].bill.cost / runs[theirs].bill.cost,
                runs[ours].seconds / runs[theirs].seconds,
            )
            print(
                f"{ours}, over {theirs}: cost {cost:.3f}",
                *[f"time {seconds:.2f}"] * (ours not in IN_BATCHES),
                sep=", ",
            )


def under_reporting(corpus):
    """Economy against models that list a fifth of the mentions in some pieces."""
    model = Simulated(corpus, names := [one["name"] for one in THREE], timed=False)
    with ScriptedModel(model) as server, installation(server) as site:
        site.configure(model="openai:scripted", verify_yield=True, answer_cache_mb=0)

        def run(texts, is_lazy, way=ECONOMY):
            model.bill, model.is_lazy, spans = Bill(), is_lazy, set()
            for text in texts:
                job = site.job(text, THREE, fresh=True)
                job["params"] |= PARAMS[way]
                marks = site.library.marks(job["params"]["resourceId"], job=site.run(job).id)
                spans |= {(one.start, one.end, one.label) for one in marks}
            return model.bill, spans

        def mentions_in(piece):
            return len(corpus.within(start := corpus.text.index(piece), start + len(piece), names))

        sizes = sorted(map(len, run([corpus.text], lambda piece: False)[0].pieces))
        rows = []
        for size in (sizes[len(sizes) // 2] // 2, sizes[len(sizes) // 2], sizes[-4]):
            (bill, spans), (full, found) = (
                run([corpus.text], lambda piece, size=size: len(piece) > size, way) for way in (ECONOMY, OURS)
            )
            unchecked, wanted = {*bill.pieces} - bill.counted, {*corpus.within(0, len(corpus.text), names)}
            figures = size, len(unchecked), len(wanted - spans), len(wanted - found)
            rows.append([*(f"{one:,}" for one in figures), f"{bill.cost / full.cost:.2f}"])
        table(
            f"A model that under-reports every piece above a size, of {len(wanted):,} mentions",
            ["Characters", "Pieces unchecked", "Missed", "Missed by default", "Cost over the default's"],
            rows,
        )
        rows = []
        for parts in (1, 10):
            step = len(corpus.text) // parts + 1
            texts = [corpus.text[at : at + step] for at in range(0, len(corpus.text), step)]
            planned = run(texts, lambda piece: False)[0].pieces
            caught = []
            for seed in range(LAZY_SEEDS):
                lazy = {one for one in planned if random.Random(f"{seed}{one}").randrange(LAZY_ONE_IN) == 0}
                counted = run(texts, lazy.__contains__)[0].counted
                caught += [one in counted for one in lazy if mentions_in(one) >= SMALLEST_COUNT]
            share = f"{sum(caught)} of {len(caught)}, {statistics.mean(caught):.0%}"
            rows.append([str(parts), f"{len(planned) / parts:.0f}", share])
        table(
            f"A model that under-reports one piece in {LAZY_ONE_IN}, with {LAZY_SEEDS} seeds",
            ["Documents", "Pieces in each", "Caught"],
            rows,
        )


def chart(runs, path):
    import matplotlib.pyplot as plt

    runs = {name: run for name, run in runs.items() if name != UNCHECKED}
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
    measures = {
        "Cost": {name: run.bill.cost for name, run in runs.items()},
        "Wall time": {name: 0 if name in IN_BATCHES else run.seconds for name, run in runs.items()},
    }
    for panel, (title, measured) in zip(panels, measures.items(), strict=True):
        ratios = [one / measured[OURS] for one in measured.values()]
        bars = panel.barh(
            [*runs], ratios, color=["#2563b0" if name in PARAMS else "#a8adb5" for name in runs]
        )
        labels = [f"{ratio:.{2 * (ratio < 10)}f}×" if ratio else "up to a day" for ratio in ratios]
        panel.bar_label(bars, labels, padding=3)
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
        corpus,
        EIGHT,
        [name for name in contenders if name not in (UNCHECKED, *IN_BATCHES)],
        noisy=True,
        timed=False,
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
    once = run_all(corpus, EIGHT, [OURS], once=True, timed=False)[OURS]
    print(
        "\nEach name listed once: precision {:.1f}, recall {:.1f}".format(*score(corpus, EIGHT, once.spans))
    )
    under_reporting(corpus)


if __name__ == "__main__":
    main()
