"""What PyInstaller cannot find by following imports. build.py runs this in a new environment."""

import shutil
import subprocess
import sysconfig
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

SITE = Path(sysconfig.get_path("platlib"))
# These import their own modules by name, or from compiled code.
WHOLE = ["satchel", "satchel_models", "satchel_sync", "chardet", "playa", "zeroconf"]
WITH_DATA = ["satchel", "chardet", "nbformat", "odfdo", "pint", "playa", "pptx", "rapidocr"]
BUILD_TOOLS = {"altgraph", "pip", "pyinstaller-hooks-contrib", "setuptools"}
UNUSED = ["hf_xet", "pip", "pkg_resources", "readline", "setuptools", "tkinter"]


def data():
    for package in filter(find_spec, WITH_DATA):
        yield from collect_data_files(package)
    # Alembic reads migrations as files.
    yield from collect_data_files("satchel", include_py_files=True, includes=["**/versions/*.py"])
    for each in distributions():  # versions, entry points and licences
        if each.name not in BUILD_TOOLS:
            yield from copy_metadata(each.name)


def modules():
    yield "llama_cpp"  # which Satchel imports by name
    for package in WHOLE:
        yield from collect_submodules(package)
    yield from (file.name.partition(".")[0] for file in SITE.glob("*__mypyc.*"))


def system_licences(binaries):
    """Python's, and on Debian or Ubuntu those of the system's libraries that were taken along."""
    for folder in (sysconfig.get_path("stdlib"), sysconfig.get_config_var("installed_base")):
        if (licence := Path(folder, "LICENSE.txt")).exists():
            yield "licenses/Python.txt", str(licence), "DATA"
    if shutil.which("dpkg-query"):
        taken = [Path(source) for _, source, kind in binaries if kind == "BINARY"]
        patterns = [f"*/{file.resolve().name}" for file in taken if SITE not in file.parents]
        owners = subprocess.run(["dpkg-query", "-S", *patterns], capture_output=True, text=True)
        for package in {line.partition(":")[0] for line in owners.stdout.splitlines()}:
            if (licence := Path("/usr/share/doc", package, "copyright")).exists():
                yield f"licenses/{package}.txt", str(licence), "DATA"


found = Analysis(
    ["launcher.py"],
    binaries=collect_dynamic_libs("llama_cpp"),
    datas=list(data()),
    hiddenimports=list(modules()),
    excludes=UNUSED,
)
# A part of glibc, which must be of the same release as the rest of it.
binaries = [each for each in found.binaries if not each[0].startswith("libmvec.")]
program = EXE(PYZ(found.pure), found.scripts, exclude_binaries=True, name="satchel")
COLLECT(program, binaries, found.datas, list(system_licences(binaries)), name="satchel")
