import argparse
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

from platformdirs import user_cache_path

from satchel_models.files import ModelFiles
from satchel_models.llama.cores import usable_cores
from tests.benchmarks.first_token.bench import Bench
from tests.benchmarks.first_token.cases import CASES
from tests.benchmarks.first_token.workload import Setup


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.first_token")
    parser.add_argument("--case", action="append", choices=CASES, help="repeatable; default: all")
    parser.add_argument("--window", type=int, default=4096, help="in tokens; at least 512")
    parser.add_argument("--model", default="smollm2-135m", help="a model's name or path")
    options = parser.parse_args()
    if options.window < 512:
        parser.error("--window must be at least 512")

    data = os.environ.get("SATCHEL_SAMPLE_DATA")
    if not data or not (xquad := Path(data, "retrieval", "xquad.en.json")).is_file():
        print("Skipped: set SATCHEL_SAMPLE_DATA to a folder with retrieval/xquad.en.json.")
        return
    folder = os.environ.get("SATCHEL_TEST_MODELS") or user_cache_path("satchel") / "test-models"
    os.environ["SATCHEL_MODELS_DIR"] = str(folder)  # for the embedding model
    model = ModelFiles(Path(folder)).pull(options.model, notice=print).resolve()
    server = shutil.which(os.environ.get("SATCHEL_LLAMA_SERVER") or "llama-server")

    print(f"{model.name}, window {options.window}, {usable_cores()} cores")
    started = time.monotonic()
    with closing(Bench(Setup(model, options.window, xquad), server)) as bench:
        for name in options.case or CASES:
            print(f"\n{CASES[name].__doc__}", flush=True)
            CASES[name](bench)
    print(f"\nFinished in {(time.monotonic() - started) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
