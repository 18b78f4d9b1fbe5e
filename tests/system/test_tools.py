"""Other tools under the governor, each in a limit that kills it bare."""

import contextlib
import socket
from typing import Callable

from rig import hungry
from rig.limit import Limit
from rig.sandbox import Sandbox, need, wait_for

Cap = Callable[[int], Limit]


def test_pip_never_sees_a_failure(box: Sandbox, cap: Cap) -> None:
    """If it did, it would delete the finished objects."""
    hungry.write_project(box, 200)
    box.write("setup.cfg", "[build_ext]\nparallel = 3\n")
    install = ["python3", "-m", "pip", "install", "--no-build-isolation", "--no-index",
               "--target", "site", "."]
    hungry.check_rescued(box, cap, 400, install, lambda: hungry.remove_products(box.work))
    assert len(list(box.work.glob("site/part*.so"))) == 3


def test_an_lto_link_that_is_killed_is_run_again_and_returns_its_tokens(box: Sandbox) -> None:
    hungry.write_project(box, 10, flags="-flto -frandom-seed=1")
    box.write("tools/as", '#!/bin/sh\nmkdir killed 2>/dev/null && kill -KILL $$\nexec as "$@"\n')
    box.write("link.mk", "linked: part0.o part1.o part2.o main.o\n"
              "\t+gcc -Btools/ -flto=jobserver -flto-partition=max $^ -o $@\n")
    box.ok("make")
    result = box.ok("buildwarden", "-q", "--", "make", "-j3", "-f", "link.mk")
    run = box.show()
    assert (run["attempt_count"], run["attempts"][0]["oom_kills"], result.stderr) == (1, 1, "")
    assert list((box.root / "tmp").iterdir()) == []
    box.ok("./linked")


def test_jobs_that_distcc_sends_away_are_not_held(box: Sandbox) -> None:
    need("distcc", "distccd")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def worker_listens() -> bool:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True
        return False

    hungry.write_project(box, 10, files=6)
    box.become_ordinary_user()
    box.env.update(DISTCC_HOSTS=f"127.0.0.1:{port}/8", DISTCC_FALLBACK="0")
    worker = box.start("distccd", "--daemon", "--no-detach", "--listen", "127.0.0.1", "--port",
                       str(port), "--allow", "127.0.0.1", "--log-file", "worker.log")
    try:
        wait_for(worker_listens, "distccd")
        box.ok("buildwarden", "--memory", "1M", "--", "make", "-j7", "CC=distcc gcc")
    finally:
        worker.terminate()
        worker.wait()
    assert box.show()["attempts"][0]["holds"] == 0
    box.ok("./app")
