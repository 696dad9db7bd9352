"""The import paths of earlier releases. Each gives the module that has taken its place."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "celery": "transport.app",
    "cli.searching": "cli.search",
    "cli.watching": "cli.progress",
    "cli.wishes": "cli.annotate_params",
    "detection.asking": "detection.model_asker",
    "detection.places": "detection.candidates",
    "detection.placing": "detection.marks",
    "formats.gold": "formats.labelled",
    "formats.page": "formats.html.page",
    "formats.text": "text_files",
    "formats.toml": "text_files",
    "inference.limits": "coordination.rate_limits",
    "inference.local.client": "inference.local.finder",
    "inference.model": "inference.bounded",
    "inference.models": "inference.registry",
    "inference.querying": "inference.query_embedding",
    "jobs.caps": "jobs.shared_cap",
    "jobs.checkpoint": "checkpoint",
    "jobs.dispatch": "jobs.recording",
    "jobs.embedded": "transport.embedded",
    "jobs.failures": "errors",
    "jobs.handle": "transport.handle",
    "jobs.health": "transport.ping",
    "jobs.holders": "coordination.processes",
    "jobs.pauses": "coordination.pauses",
    "jobs.queue": "transport.app",
    "jobs.roll": "coordination.workers",
    "jobs.shared": "coordination.store",
    "jobs.topology": "transport.queues",
    "knowledge.library.gathering": "workflows.export",
    "processors.briefing": "processors.generation_prompt",
    "processors.reuse": "processors.kept_answers",
    "worker.announcing": "worker.events",
    "worker.batch": "workflows.follow",
    "worker.consumer": "transport.consumer",
    "worker.control": "transport.control",
    "worker.estimate": "workflows.estimate",
    "worker.factories": "knowledge.custom",
    "worker.holding": "worker.saver",
    "worker.intake": "transport.intake",
    "worker.lifecycle": "transport.lifecycle",
    "worker.status": "workflows.status",
    "worker.task": "transport.task",
}


class _Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        package, _, rest = name.partition(".")
        return ModuleSpec(name, self) if package == __package__ and rest in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None: ...

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(
            f".{MOVED[module.__name__.partition('.')[2]]}", __package__
        )


def install() -> None:
    sys.meta_path.append(_Importer())
