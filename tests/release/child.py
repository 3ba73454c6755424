"""Runs whichever Satchel is on the path, for `processes.Driver`. Pickles go over stdio."""

import contextlib
import io
import pickle
import runpy
import sys
import traceback
from dataclasses import fields, is_dataclass
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from satchel import Satchel


class Root:
    def open(self, home, background=False):
        return Satchel(home, background=background)

    def run(self, *args, input=""):
        """As `python -m satchel` does, without the wait for a new interpreter."""
        out, err, status = io.StringIO(), io.StringIO(), 0
        stdin = io.TextIOWrapper(io.BytesIO(input.encode()), "utf-8")
        with mock.patch.multiple(
            sys, argv=["satchel", *map(str, args)], stdin=stdin, stdout=out, stderr=err
        ):
            try:
                runpy.run_module("satchel", run_name="__main__")
            except SystemExit as leaving:
                status = leaving.code or 0
        return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue())

    def add_user(self, db, name, *flags):
        """The token is made up, since it may be committed."""
        with mock.patch("secrets.token_urlsafe", return_value=f"made-up-for-{name}"):
            done = self.run("server", "add-user", name, "--db", db, *flags)
        assert done.status == 0, done.err
        return done.out.strip()

    def imported_files(self):
        modules = list(sys.modules.items())
        return [module.__file__ for name, module in modules if name.startswith("satchel")]


def detached(value):
    """A result without Satchel's classes, which the other side may not have."""
    if is_dataclass(value):
        return SimpleNamespace(**{f.name: detached(getattr(value, f.name)) for f in fields(value)})
    if isinstance(value, list | tuple):
        return [detached(each) for each in value]
    if isinstance(value, dict):
        return {key: detached(each) for key, each in value.items()}
    if isinstance(value, str | int | float | datetime | Path | SimpleNamespace | None):
        return value
    raise TypeError


def main():
    requests, answers, held = sys.stdin.buffer, sys.stdout.buffer, [Root()]
    while True:
        number, name, args, options = pickle.load(requests)
        try:
            result = getattr(held[number], name) if name else held[number](*args, **options)
        except Exception:
            answer = "error", traceback.format_exc()
        else:
            try:
                answer = "value", detached(result)
            except TypeError:
                answer = "object", len(held)
                held.append(result)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    with contextlib.suppress(EOFError):
        main()
