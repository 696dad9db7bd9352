"""Running an ONNX graph on the processor."""

import os
from pathlib import Path
from typing import Any

MAX_THREADS = 8


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS)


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
