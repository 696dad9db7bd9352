"""Closing connections that stall. uvicorn has a limit only for the silence that follows a response."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

CHECKS = 10
"""How often a connection is looked at within its limit."""
READER_PATIENCE = 15
"""How many times as long a response may lie unread. A slow reader shows only when large buffers empty."""


def closing_stalled(seconds: float) -> type[asyncio.Protocol]:
    """Make a protocol that waits this long for a request's whole header, and for each part of its body."""

    class Connection(H11Protocol):
        _silent_checks = _unread_checks = _unsent = 0

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._timer = self.loop.call_later(seconds / CHECKS, self._check)

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def data_received(self, data: bytes) -> None:
            was_in_header = self.conn.their_state is h11.IDLE
            super().data_received(data)
            if not (was_in_header and self.conn.their_state is h11.IDLE):
                self._silent_checks = 0

        def on_response_complete(self) -> None:
            self._silent_checks = 0
            super().on_response_complete()

        def _check(self) -> None:
            unsent = self.transport.get_write_buffer_size()
            is_held_up = unsent or self.flow.read_paused or self.conn.they_are_waiting_for_100_continue
            is_their_turn = self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not is_held_up
            self._silent_checks = self._silent_checks + 1 if is_their_turn else 0
            self._unread_checks = self._unread_checks + 1 if 0 < unsent == self._unsent else 0
            self._unsent = unsent
            if self._silent_checks > CHECKS or self._unread_checks > CHECKS * READER_PATIENCE:
                self.transport.abort()
            else:
                self._timer = self.loop.call_later(seconds / CHECKS, self._check)

    return Connection
