"""The labelled logs of tests/logs, and how a diagnosis is marked against its label."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple, Optional

LOGS = Path(__file__).resolve().parents[2] / "logs"


class Case(NamedTuple):
    name: str
    log: Path
    kinds: list[str]
    lines: list[str]
    retry: Optional[bool]
    env: dict[str, Optional[str]]

    def accepts_line(self, text: Optional[str]) -> bool:
        if text is None:
            return not self.lines
        return any(line in text for line in self.lines)

    def mistakes(self, answer: dict[str, Any]) -> dict[str, object]:
        """What `diagnose --json` gave, for each of kind, line, retry and env that is wrong."""
        cause = answer["cause"] or {"kind": "none", "text": None}
        env = answer["remedy"]["env"]
        marks = {
            "kind": (cause["kind"] in self.kinds, cause["kind"]),
            "line": (self.accepts_line(cause["text"]), cause["text"]),
            "retry": (self.retry in (None, answer["retry"]), answer["retry"]),
            "env": (self.env.items() <= env.items(), env),
        }
        return {aspect: given for aspect, (is_right, given) in marks.items() if not is_right}


def read_cases(folder: Path = LOGS) -> list[Case]:
    cases = []
    for path in sorted(folder.glob("*/case.json")):
        label = json.loads(path.read_text())
        cases.append(Case(path.parent.name, path.with_name("log.txt"), label["kind"],
                          label["cause"], label["retry"], label.get("env", {})))
    return cases


def diagnose(program: Path, log: Path) -> dict[str, Any]:
    output = subprocess.check_output([program, "diagnose", "--json", log])
    answer: dict[str, Any] = json.loads(output)
    return answer
