"""Two promises: a program written for a release keeps working, and what it stored opens whole.

Each folder `vX_Y_Z` pins one release, and is never changed once that release is out:

    release.json     its commit
    surface.txt      its public names, flags, routes, tools and settings
    stored.tar.xz    what `story.py` stored with it: homes, a server, a backup and exports
    expected.json    what it read back from those
    test_program.py  a program written for it

To pin a new release, add what it newly stores to `story.py` and `reading.py`, and run
`python -m tests.release.record COMMIT`. The tests find the new folder by themselves. Put a
program that uses the new features beside the data.

Only `internals.py` may import what is not public.
"""
