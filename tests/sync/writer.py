"""A device process for tests to kill: it appends and syncs, and prints each stored message.

Usage: python -m tests.sync.writer HOME LABEL [MAX_FILE_BYTES]
"""

import itertools
import sys

from satchel import Satchel, SatchelError


def main(home, label, max_file_bytes=None):
    with Satchel(home) as app:
        if max_file_bytes:
            import resource

            resource.setrlimit(resource.RLIMIT_FSIZE, (int(max_file_bytes),) * 2)
        for n in itertools.count():
            try:
                app.session("chat").append("user", f"{label}-{n}")
                print(f"{label}-{n}", flush=True)
                app.sync.now()
            except SatchelError as error:
                sys.exit(f"refused: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
