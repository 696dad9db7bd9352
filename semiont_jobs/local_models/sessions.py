"""Preparing an ONNX graph and loading it, to run on the processor."""

import fcntl
import hashlib
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import platformdirs

from semiont_jobs.errors import UnknownError
from semiont_jobs.local_models.hub import fetch

MAX_THREADS = 8
GRAPH_VERSION = 3


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS)


def built_graph(model: str) -> Path:
    """The graph that is built from the model's weights, once on a machine."""
    config, weights = fetch(model, "config.json"), fetch(model, "model.safetensors")
    identity = f"{GRAPH_VERSION} {weights.resolve()} {weights.stat().st_mtime_ns}"
    folder = platformdirs.user_cache_path("semiont-jobs", ensure_exists=True)
    graph = folder / f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.onnx"
    with (folder / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not graph.exists():
            command = [sys.executable, "-m", f"{__package__}.graph", str(config), str(weights), str(graph)]
            built = subprocess.run(command, capture_output=True, text=True, check=False)
            if built.returncode:
                cause = built.stderr.strip().rpartition("\n")[2]
                raise UnknownError(f"could not prepare local:{model}; it takes 1 GB of memory", detail=cause)
    return graph


def open_session(graph: Path, *, may_overflow: bool = True) -> Any:
    """Load a graph to run on one thread: on busy cores, runs side by side are faster."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if may_overflow and not _has_vnni():
        # Without those instructions, x86's fastest int8 product overflows. The safe one is slower on all.
        options.add_session_config_entry("session.x64quantprecision", "1")
    # That fused kernel is slower than its two parts.
    return onnxruntime.InferenceSession(
        graph, options, providers=["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
    )


def _has_vnni() -> bool:
    facts = Path("/proc/cpuinfo")
    return facts.exists() and "_vnni" in facts.read_text()
