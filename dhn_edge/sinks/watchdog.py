"""Telling systemd that the run has started, and that results still come."""

import logging
import os
import socket
import time

from dhn_edge.results import FrameResult

_LONGEST_INTERVAL = 1.0  # seconds


class Watchdog:
    """Speaks the protocol of sd_notify(3). It pings only as results arrive, so that a hang stops the pings."""

    def __init__(self, address: str):
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        timeout = os.environ.get("WATCHDOG_USEC", "")
        self._interval = min(_LONGEST_INTERVAL, int(timeout) / 4e6) if timeout.isdecimal() else _LONGEST_INTERVAL
        self._due = 0.0
        self._warned = False
        self._send("READY=1")

    def write(self, result: FrameResult) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + self._interval
            self._send("WATCHDOG=1")

    def close(self) -> None:
        self._send("STOPPING=1")
        self._socket.close()

    def _send(self, message: str) -> None:
        try:
            self._socket.sendto(message.encode(), self._address)
        except OSError as error:
            if not self._warned:
                logging.getLogger("dhn_edge").warning("Cannot reach systemd (%s); check NOTIFY_SOCKET", error)
            self._warned = True
