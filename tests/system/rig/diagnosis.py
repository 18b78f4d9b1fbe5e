"""`buildwarden diagnose --json`, run in a sandbox."""

import json

from .sandbox import Json, Sandbox


def diagnose(box: Sandbox, *arguments: str, stdin: str = "") -> Json:
    answer: Json = json.loads(
        box.ok("buildwarden", "diagnose", "--json", *arguments, stdin=stdin).stdout)
    return answer
