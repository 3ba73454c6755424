"""Builds dist/satchel, a folder that runs with no Python and no compiler. See docs/bundle.md."""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WORK, BUNDLE = ROOT / "build", ROOT / "dist" / "satchel"
CONSTRAINTS = ROOT / ".ci" / "constraints.txt"
PYTHON = WORK / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--extra",
        action="append",
        default=[],
        choices=("vectors", "ocr", "postgres"),
        help="include this extra besides `local` and `lock`; may be repeated",
    )
    parser.add_argument("--model", metavar="NAME", help="put this model beside the program")
    args = parser.parse_args()

    venv.create(WORK / "venv", clear=True, with_pip=True, symlinks=os.name != "nt")
    satchel = f"{ROOT}[{','.join(['local', 'lock', *args.extra])}]"
    pip("install", "--no-compile", "-c", CONSTRAINTS, portable_llama(), satchel, "pyinstaller")
    folders = "--workpath", WORK, "--distpath", BUNDLE.parent
    run(PYTHON, "-m", "PyInstaller", "--noconfirm", "--clean", *folders, HERE / "satchel.spec")
    if args.model:
        add_model(args.model)
    print(f"Built {BUNDLE}")


def add_model(name: str) -> None:
    folder = BUNDLE / "models"
    folder.mkdir()
    if (own := Path(name).expanduser()).is_file():
        shutil.copyfile(own, folder / own.name)
    else:
        pull = "--home", WORK / "home", "models", "pull", name
        run(BUNDLE / "satchel", *pull, SATCHEL_MODELS_DIR=str(folder))


def portable_llama() -> Path:
    """A wheel of llama-cpp-python, compiled only if its version or its recipe has changed."""
    (pin,) = re.findall(r"llama-cpp-python==\S+", CONSTRAINTS.read_text("utf-8"))
    recipe = HERE / "portable.cmake"
    folder = WORK / f"llama-{hashlib.sha256(pin.encode() + recipe.read_bytes()).hexdigest()[:8]}"
    if not any(folder.glob("*.whl")):
        # pip's cache knows a wheel by its source alone, and may hold one for this processor.
        afresh = "--no-cache-dir", "--no-binary", "llama-cpp-python", "--no-deps"
        hook = f"CMAKE_PROJECT_llama_cpp_INCLUDE={recipe.as_posix()}"
        pip("wheel", *afresh, "--wheel-dir", folder, pin, SKBUILD_CMAKE_DEFINE=hook)
    return next(folder.glob("*.whl"))


def pip(*arguments: str | Path, **variables: str) -> None:
    run(PYTHON, "-m", "pip", *arguments, **variables)


def run(*command: str | Path, **variables: str) -> None:
    if subprocess.call(command, env=os.environ | variables):
        sys.exit(f"The bundle was not built, as this failed: {' '.join(map(str, command))}")


if __name__ == "__main__":
    main()
