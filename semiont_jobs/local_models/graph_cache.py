"""The graphs that are built from models' weights, each once on a machine."""

import fcntl
import hashlib
import subprocess
import sys
from pathlib import Path

import platformdirs

from semiont_jobs.errors import UnknownError
from semiont_jobs.local_models.hub import fetch

GRAPH_VERSION = 2


def built_graph(model: str) -> Path:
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
