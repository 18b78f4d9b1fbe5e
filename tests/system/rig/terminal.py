"""Terminals to run a command on: a bare pseudo-terminal, and tmux for what a person would see."""

import contextlib
import fcntl
import os
import select
import struct
import termios
from typing import Iterator, Mapping, Optional

from rig.sandbox import Sandbox, need, wait_for


class Pty:
    """The command leads a session of its own, as it does under `ssh -t`."""

    def __init__(self, box: Sandbox, *command: str, columns: int = 80,
                 env: Optional[Mapping[str, str]] = None) -> None:
        self.master, slave = os.openpty()
        self.output = b""
        self.resize(columns)
        self.process = box.start(*command, env={"TERM": "xterm", **(env or {})}, stdin=slave,
                                 stdout=slave, stderr=slave, start_new_session=True,
                                 preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        os.close(slave)

    def resize(self, columns: int) -> None:
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def _read(self) -> bytes:
        """All that has been shown so far."""
        with contextlib.suppress(OSError):
            while select.select([self.master], [], [], 0)[0]:
                self.output += os.read(self.master, 65536)
        return self.output

    def expect(self, text: str) -> None:
        wait_for(lambda: text.encode() in self._read(), f"{text!r} on the terminal")

    def hang_up(self) -> None:
        os.close(self.master)

    def finish(self) -> int:
        def has_ended() -> bool:
            ended = self.process.poll() is not None
            self._read()
            return ended
        wait_for(has_ended, "the command to end")
        self.hang_up()
        return self.process.returncode


class Tmux:
    """An interactive bash, with job control."""

    def __init__(self, box: Sandbox) -> None:
        self._box = box

    def control(self, *words: str) -> str:
        socket = str(self._box.root / "tmux")
        return self._box.ok("tmux", "-S", socket, "-f", "/dev/null", *words).stdout

    def press(self, key: str) -> None:
        self.control("send-keys", key)

    def enter(self, line: str) -> None:
        self.control("send-keys", "-l", line, ";", "send-keys", "Enter")

    def rows(self) -> list[str]:
        """The screen and what has scrolled off it."""
        return self.control("capture-pane", "-p", "-S", "-").rstrip().splitlines()

    def expect(self, start: str) -> None:
        wait_for(lambda: any(row.startswith(start) for row in self.rows()), f"a row of {start!r}")


@contextlib.contextmanager
def tmux(box: Sandbox, columns: int = 80) -> Iterator[Tmux]:
    need("tmux")
    window = Tmux(box)
    window.control("new-session", "-d", "-x", str(columns), "-y", "24",
                   "env", "PS1=$ ", "HISTFILE=", f"PATH={box.env['PATH']}", "bash", "--norc")
    try:
        window.expect("$")
        yield window
    finally:
        window.control("kill-server")
