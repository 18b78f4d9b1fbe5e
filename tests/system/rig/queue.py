"""A sandbox's queue of detached runs, and the processes that serve it."""

import contextlib
import os
import signal
from pathlib import Path
from typing import Any, Optional

from rig.processes import state
from rig.sandbox import Sandbox, wait_for


def has_ended(pid: int) -> bool:
    try:
        return state(pid) == "Z"
    except OSError:
        return True


class Queue:
    def __init__(self, box: Sandbox) -> None:
        self.box = box
        # On a machine with systemd, the daemon is not to ask the real logind for anything.
        box.env["DBUS_SYSTEM_BUS_ADDRESS"] = f"unix:path={box.root}/no-bus"

    @property
    def socket(self) -> Path:
        return self.box.state / "daemon/socket"

    def tickets(self) -> list[str]:
        return sorted(os.listdir(self.box.state / "spool"))

    def submit(self, *words: str, **options: Any) -> str:
        return self.box.ok("buildwarden", "submit", *words, **options).stdout.removesuffix("\n")

    def submit_held(self, *options: str, name: str = "held") -> str:
        """A build that adds its shell's pid to NAME.starts, and goes on until release(NAME)."""
        script = f"echo $$ >>{name}.starts; until [ -e {name}.go ]; do sleep 0.05; done"
        return self.submit(*options, "--", "sh", "-c", script)

    def starts(self, name: str = "held") -> list[int]:
        path = self.box.work / f"{name}.starts"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def await_start(self, count: int = 1, name: str = "held") -> None:
        wait_for(lambda: len(self.starts(name)) >= count, f"start {count} of {name}")

    def release(self, name: str = "held") -> None:
        self.box.write(f"{name}.go", "")

    def wait(self, run: str) -> int:
        return self.box.run("buildwarden", "wait", run).returncode

    def _logged_pids(self, phrase: str) -> list[int]:
        log = self.box.state / "daemon/log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [int(line.split()[-1]) for line in lines if phrase in line]

    def daemons_started(self) -> list[int]:
        return self._logged_pids("listening as process")

    def daemon(self) -> Optional[int]:
        return next((pid for pid in self.daemons_started()[-1:] if not has_ended(pid)), None)

    def supervisor(self) -> int:
        """The latest to be started."""
        return self._logged_pids("started as process")[-1]

    def signal_daemon(self, number: int) -> None:
        pid = self.daemons_started()[-1]
        assert not has_ended(pid)
        os.kill(pid, number)
        wait_for(lambda: has_ended(pid), "the daemon to end")

    def crash(self, number: int = signal.SIGKILL) -> None:
        """Ends the daemon and the running build's supervisor, as a reboot would."""
        self.signal_daemon(number)
        supervisor = self.supervisor()
        os.kill(supervisor, number)
        wait_for(lambda: has_ended(supervisor), "the supervisor to end")

    def close(self) -> None:
        """Leaves no process behind, whatever state a failed test has left the queue in."""
        for ticket in sorted(self.box.state.glob("spool/*"), reverse=True):
            self.box.run("buildwarden", "cancel", ticket.name)
        for pid in self._logged_pids("started as process")[-2:]:
            wait_for(lambda: has_ended(pid), "the supervisor to end")
        if self.daemon():
            with contextlib.suppress(ProcessLookupError):
                self.signal_daemon(signal.SIGTERM)
