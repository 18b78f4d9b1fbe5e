"""Booting is dear, so the tests share one guest for as long as they leave it tidy."""

import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from rig.guest import need_guests
from rig.sandbox import need
from swap.machine import Machine


@pytest.fixture(scope="session")
def shared_machine(plain_prefix: Path) -> Iterator[Machine]:
    need_guests()
    need("gcc", "make", "socat", "systemd-socket-activate")
    with tempfile.TemporaryDirectory(prefix="bw-", dir="/var/tmp") as folder:
        guest = Machine(Path(folder), plain_prefix)
        yield guest
        guest.cut_power()


@pytest.fixture
def machine(shared_machine: Machine, request: pytest.FixtureRequest) -> Iterator[Machine]:
    """Every test ends by showing that it left no swap and no file."""
    if not shared_machine.is_on:
        shared_machine.boot()
        shared_machine.ok("rm -rf /var/lib/buildwarden")
    shared_machine.reset()
    failures = request.session.testsfailed
    yield shared_machine
    if request.session.testsfailed > failures:
        shared_machine.cut_power()
        return
    left = (shared_machine.swaps(), shared_machine.files())
    if any(left):
        shared_machine.cut_power()
        pytest.fail(f"left behind: {left}")
