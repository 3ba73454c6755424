"""Writes docs/commands.md from the command line's parser: `python -m tests.cli.reference`.

It reads the parser's actions, since argparse's own help differs by Python version and terminal.
"""

import argparse
import re
from pathlib import Path

from satchel.cli import build_parser

PAGE = Path(__file__).parents[2] / "docs" / "commands.md"
REGENERATE = "python -m tests.cli.reference"
EVERYWHERE = {"--help", "--home"}  # told once, at the top

INTRODUCTION = f"""\
# Command reference

<!-- Generated. Edit app/satchel/cli, then run: {REGENERATE} -->

This page lists every `satchel` command with its arguments. [The command line](cli.md) is the guide
to using them. Brackets mark what is optional, and `...` marks what may be repeated.

Every command also takes `--help`, and `--home DIR` to choose [the home folder](settings.md).
`--json`, where a command has it, prints the result as JSON. `satchel --version` prints the version.
"""


def render(parser):
    commands = _children(parser)
    lines = [INTRODUCTION, "| Command | Purpose |", "| --- | --- |"]
    for name, command in commands.items():
        lines.append(f"| [`{name}`](#satchel-{name}) | {command.description} |")
    for name, command in commands.items():
        lines += ["", f"## satchel {name}", "", *_section(command, f"satchel {name}")]
    return "\n".join(lines) + "\n"


def stale_sections(written, wanted):
    """The headings under which two versions of the page differ."""
    old, new = _sections(written), _sections(wanted)
    return [heading for heading in old | new if old.get(heading) != new.get(heading)]


def _sections(page):
    _, *pieces = re.split(r"^#+ (.*)\n", page, flags=re.MULTILINE)
    return dict(zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))


def _section(parser, name):
    """The options that all of a group's verbs take are listed once, before the verbs."""
    if not (verbs := _children(parser)):
        return _entry(parser, name)
    first, *others = ([a for a in _arguments(v) if a.option_strings] for v in verbs.values())
    shared = [a for a in first if others and all(_told(a) in map(_told, each) for each in others)]
    lines = _entry(parser, name) if any(a.option_strings for a in _arguments(parser)) else []
    if shared:
        usage = " ".join(map(_usage, shared))
        lines += [f"- Each of these commands also takes `{usage}`.", *_explained(shared)]
    for verb, command in verbs.items():
        lines += _entry(command, f"{name} {verb}", omitted=set(map(_told, shared)))
    return lines


def _entry(parser, name, omitted=frozenset()):
    own = [action for action in _arguments(parser) if _told(action) not in omitted]
    usage = " ".join([name, *map(_usage, own)])
    return [f"- **`{usage}`**: {parser.description}", *_explained(own)]


def _explained(actions):
    """An argument with no help text shows only in the usage."""
    told = (_told(action) for action in actions if action.help and action.dest != "json")
    return [f"  - `{spelling}`: {meaning}" for spelling, meaning in told]


def _children(parser):
    groups = (a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    return {name: child for group in groups for name, child in group.choices.items()}


def _arguments(parser):
    """Positional ones first, and `--json` last."""
    shown = (a for a in parser._actions if not EVERYWHERE.intersection(a.option_strings))
    shown = (a for a in shown if not isinstance(a, argparse._SubParsersAction))
    return sorted(shown, key=lambda action: (bool(action.option_strings), action.dest == "json"))


def _told(action):
    spelling = ", ".join(action.option_strings) or _placeholder(action)
    return spelling, (action.help or "") % vars(action)


def _usage(action):
    if not action.option_strings:
        return _values(action)
    written = f"{action.option_strings[-1]} {_values(action)}".strip()
    once = written if action.required else f"[{written}]"
    return f"{once}..." if isinstance(action, argparse._AppendAction) else once


def _values(action):
    if isinstance(action.metavar, tuple):
        return " ".join(action.metavar)
    one = _placeholder(action)
    if isinstance(action.nargs, int):
        return " ".join([one] * action.nargs)
    return {None: one, "?": f"[{one}]", "*": f"[{one}...]", "+": f"{one}..."}[action.nargs]


def _placeholder(action):
    return action.metavar or "|".join(action.choices or [action.dest.upper()])


if __name__ == "__main__":
    PAGE.write_text(render(build_parser()), encoding="utf-8", newline="\n")
