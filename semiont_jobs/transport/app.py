"""The Celery app that producers and workers share, and the `JobQueue` on it."""

import functools
from collections.abc import Callable
from typing import Any

import click
from celery.app.control import Control
from celery.utils.functional import maybe_list

from semiont_jobs.errors import InputError
from semiont_jobs.jobs.operations import JobOperations
from semiont_jobs.jobs.records import Records
from semiont_jobs.jobs.stores import open_store
from semiont_jobs.settings import Settings, load_settings
from semiont_jobs.transport.celery_private import EmbeddedBackend, SelfContainedApp, redis_backend
from semiont_jobs.transport.configuration import configuration, ignored_settings
from semiont_jobs.transport.handle import JobHandle
from semiont_jobs.transport.host import HostTasks, checking_header
from semiont_jobs.transport.queues import NAME, is_ours
from semiont_jobs.transport.sending import Sender
from semiont_jobs.worker.erasing import Erased, erase
from semiont_jobs.worker.matching import Foresight
from semiont_jobs.worker.runtime import Runtime

NO_PURGE = (
    "a purge would stop no job, since jobs wait in their records and not in the broker. "
    "Use `semiont-jobs jobs cancel --status pending`"
)


class SettingsError(InputError, click.ClickException):
    """A wrong setting. As a ClickException, the `celery` program prints it as one line."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        click.ClickException.__init__(self, message)
        self.detail = ""


class JobsControl(Control):  # type: ignore[misc]
    def revoke(self, task_id: str | list[str], *args: Any, **options: Any) -> Any:
        """Cancel the jobs here, so that it holds while no worker is alive. The workers hear of it too."""
        for one in maybe_list(task_id):
            self.app.job_queue.cancel(one)
        return super().revoke(task_id, *args, **options)

    def purge(self, connection: Any = None) -> int:
        raise SettingsError(NO_PURGE)

    discard_all = purge


class JobsApp(SelfContainedApp):
    """An app that can live beside a host's own: it shares no tasks, queues or settings with it."""

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(NAME, set_as_current=False, include=[f"{NAME}.tasks"], control=JobsControl)
        self._given_settings = settings
        self.ignored_settings: list[str] = []
        self.host_tasks = HostTasks(self)
        self.add_defaults(self._configure)

    @functools.cached_property
    def settings(self) -> Settings:
        """They are read on first use, so a program can import the tasks before it sets its environment."""
        try:
            return self._given_settings or load_settings()
        except InputError as error:
            raise SettingsError(str(error)) from None

    @functools.cached_property
    def records(self) -> Records:
        return Records(open_store(self.settings))

    @functools.cached_property
    def sender(self) -> Sender:
        return Sender(self)

    @functools.cached_property
    def runtime(self) -> Runtime:
        return Runtime(self.settings, self.records, self.sender)

    @functools.cached_property
    def foresight(self) -> Foresight:
        return Foresight(self.runtime)

    @functools.cached_property
    def job_queue(self) -> "JobQueue":
        return JobQueue(app=self)

    @functools.cached_property
    def AsyncResult(self) -> Any:  # noqa: N802
        return self.subclass_with_self(JobHandle, reverse="AsyncResult")

    def task(self, *args: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
        # Celery's default would add our tasks to every other app in the process.
        return super().task(*args, **{"shared": False, **options})  # type: ignore[no-any-return]

    def send_task(self, name: str, args: Any = None, kwargs: Any = None, **options: Any) -> Any:
        """Send a task. Celery's own code calls this too, for a host's tasks in a chord or a group."""
        if is_ours(name) or (name in self.tasks and options.get("queue") in (None, *self.amqp.queues)):
            return super().send_task(name, args, kwargs, **options)
        return self.host_tasks.send(super().send_task, name, args, kwargs, options)

    def open_backend(self) -> Any:
        if folder := self.settings.store_folder:
            backend: Any = EmbeddedBackend(f"file://{folder / 'celery'}", app=self)
        else:
            backend = redis_backend(self, self.settings.store_url)
        backend.apply_chord = checking_header(backend.apply_chord, self.settings)
        return backend

    def _configure(self) -> dict[str, Any]:
        # The `celery` program has no hook for a command, but it loads the settings before it acts.
        context = click.get_current_context(silent=True)
        command = context and context.find_root().invoked_subcommand
        if context and command == "purge" and getattr(context.obj, "app", None) is self:
            raise SettingsError(NO_PURGE)
        ours = configuration(self.settings, self.conf)
        self.ignored_settings = ignored_settings(self.conf, ours)
        return ours


app = JobsApp()


class JobQueue(JobOperations):
    """The job records. The methods that take a lease raise `LeaseLostError` once it is no longer held."""

    def __init__(self, *, app: JobsApp = app) -> None:
        super().__init__(app.settings, app.records, app.sender.publish, app.runtime.forget, app.foresight)
        self._runtime = app.runtime

    def erase(self, *, tenant: str | None = None, user: str | None = None, dry_run: bool = False) -> Erased:
        """Remove a tenant's or a user's jobs, kept answers and names from every store."""
        return erase(self._runtime, tenant, user, dry_run=dry_run)
