"""Has the reader of `.txt` files report as that of a scan does."""

from satchel.documents.readers import text

WARNING = ("page 2", "a <b>picture</b> was left out.")


def slow_reader(monkeypatch, held=None):
    """Returns the files read so far. With `held`, each waits for it after its first page."""
    files, read = [], text.read

    def reporting(file):
        files.append(file.data)
        file.progress(1, 2)
        if held:
            held.wait(120)
        file.warn(*WARNING)
        file.progress(2, 2)
        return read(file)

    monkeypatch.setattr(text, "read", reporting)
    return files
