"""The pinned releases: their data, and their code from this repository's history."""

import io
import json
import os
import subprocess
import tarfile
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


@dataclass(frozen=True)
class Source:
    """A commit's code, on disk."""

    folder: Path

    @classmethod
    def extract(cls, commit, folder):
        """None where history lacks the commit, as in a shallow clone or a source archive."""
        try:
            done = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True)
        except FileNotFoundError:
            return None
        if done.returncode:
            return None
        _untar(done.stdout, folder)
        return cls(folder)

    @property
    def project(self):
        return tomllib.loads((self.folder / "pyproject.toml").read_text("utf-8"))

    @property
    def env(self):
        """Puts this code ahead of the installed Satchel and of the working folder."""
        packages = self.project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
        parents = (str((self.folder / package).parent) for package in packages)
        return {"PYTHONPATH": os.pathsep.join(parents), "PYTHONSAFEPATH": "1"}


@dataclass(frozen=True)
class Release:
    folder: Path

    @cached_property
    def facts(self):
        return json.loads((self.folder / "release.json").read_text("utf-8"))

    @cached_property
    def expected(self):
        return json.loads((self.folder / "expected.json").read_text("utf-8"))

    def unpack(self, folder, server_url, provider_url):
        """Copy out what the release stored, with our addresses for those that it was using."""
        _untar((self.folder / "stored.tar.xz").read_bytes(), folder)
        ours = {self.facts["server_url"]: server_url, self.facts["provider_url"]: provider_url}
        for path in [*folder.glob("*/accounts.json"), *folder.rglob("*.toml")]:
            text = path.read_text("utf-8")
            for old, new in ours.items():
                text = text.replace(f'"{old}"', f'"{new}"')
            path.write_text(text, "utf-8")
        return folder


def _untar(data, folder):
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.11.4
        archive.extractall(folder)


RELEASES = [Release(path.parent) for path in sorted(HERE.glob("v*/release.json"))]
