"""The manual pages agree with the program."""

import re

from rig.sandbox import SOURCE, Sandbox


def test_the_page_has_every_subcommand_and_run_option(box: Sandbox) -> None:
    page = (box.prefix / "share/man/man1/buildwarden.1").read_text().replace("\\-", "-")
    subcommands = re.findall(r"^  (\w+)  ", box.ok("buildwarden", "--help").stdout, re.MULTILINE)
    options = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", box.ok("buildwarden", "run", "--help").stdout,
                         re.MULTILINE)
    assert "doctor" in subcommands and "--quiet" in options
    assert [name for name in subcommands + options if f"\\fB{name}\\fR" not in page] == []


def test_the_example_rule_passes_its_check(box: Sandbox) -> None:
    example = (SOURCE / "docs/man/buildwarden-rules.5.scd").read_text().split("```")[1]
    box.ok("buildwarden", "rules", "check", str(box.write("example.json", example)))
