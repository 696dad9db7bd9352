"""Which tests `--quick` runs, and the order of a full run. No test needs a mark for either."""

import gc
import sys

import pytest

SERVER_FIXTURES = {"model", "_redis", "rabbitmq", "postgresql", "browser"}
# Parameters by which a fixture such as `library_url` asks for a server only once it runs.
SERVER_PARAMETERS = ("redis", "rabbitmq", "amqp", "postgresql")
NEEDS_A_PROCESS = "starts a process, so it is left to the full run"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests that need no server or subprocess")


def pytest_configure(config):
    if config.getoption("quick"):
        config.pluginmanager.register(ProcessGuard())


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        # RabbitMQ is slow to start, so its tests run in one process and share it.
        if "rabbitmq" in item.name or "rabbitmq" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("rabbitmq"))
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)
    elif hasattr(config, "workerinput"):
        # Long tests go first, so that the processes end together.
        items.sort(key=lambda item: (not item.get_closest_marker("timeout"), _is_quick(item)))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # The collector need not walk the imported libraries again and again.
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def _is_quick(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return not (
        SERVER_FIXTURES.intersection(item.fixturenames)
        or any(isinstance(value, str) and value in SERVER_PARAMETERS for value in parameters)
        or item.get_closest_marker("timeout")
    )


class ProcessGuard:
    """Stops and skips a test that starts a program although its fixtures do not say so."""

    def __init__(self):
        self._is_testing = self._has_stopped = False
        sys.addaudithook(self._audit)

    def _audit(self, event, _arguments):
        # A plain fork is cheap, and stopping a test at one can leave its threads running for ever.
        if self._is_testing and event == "subprocess.Popen":
            self._has_stopped = True
            pytest.skip(NEEDS_A_PROCESS)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self):
        self._is_testing, self._has_stopped = True, False
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self):
        try:
            return (yield)
        finally:
            # The skip may have been raised in another thread, or wrapped in another exception.
            if self._has_stopped:
                pytest.skip(NEEDS_A_PROCESS)

    def pytest_runtest_teardown(self):
        self._is_testing = False
