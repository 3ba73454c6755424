"""In the terminal, a refusal names the option that mends it."""

from tests.documents.makers import lines, pdf


def test_a_locked_pdf_is_pointed_to_the_password_option(run, tmp_path):
    locked, notes = tmp_path / "a.pdf", tmp_path / "b.md"
    locked.write_bytes(pdf(lines("Secret."), password="key"))
    notes.write_text("Levers.")
    for files in ([locked], [locked, notes]):
        status, _, said = run("topics", "add", "physics", *map(str, files), "--no-wait")
        assert status == 1
        assert "(--password)" in said


def test_a_question_file_of_unclear_encoding_is_pointed_to_the_encoding_option(run, tmp_path):
    (tmp_path / "a.gift").write_bytes("é è à {T}\n".encode() + b"\xe9")
    run("topics", "add", "physics", "--sample", "--no-wait")
    assert "(--encoding)" in run("quiz", "add", "physics", str(tmp_path / "a.gift"))[2]
