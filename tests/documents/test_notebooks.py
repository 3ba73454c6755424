"""What a Jupyter notebook yields."""

import json

from tests.documents.citing import cited, refusal


def notebook(*cells):
    return json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": cells})


def markdown(*lines):
    return {"cell_type": "markdown", "metadata": {}, "source": lines}


def code(source, *outputs):
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": outputs}


def shown(**forms):
    data = {kind.replace("_", "/"): form for kind, form in forms.items()}
    return {"output_type": "display_data", "metadata": {}, "data": data}


def printed(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def test_prose_code_and_output_stay_together_under_the_cell_where_they_begin():
    cells = (
        markdown("# Loops\n", "It costs $n^2$."),
        code("for n in (1, 2):\n    print(n)", printed(["1\n", "2\n"])),
        markdown("## Errors"),
        code("1 / 0", {"output_type": "error", "ename": "ZeroDivisionError", "evalue": "by zero"}),
    )
    assert cited("a.ipynb", notebook(*cells)).passages == [
        (
            "cell 1, Loops",
            "Loops\n\nIt costs $n^2$.\n\nfor n in (1, 2):\n    print(n)\n\nOutput:\n1\n2",
        ),
        ("cell 3, Loops > Errors", "Errors\n\n1 / 0\n\nOutput:\nZeroDivisionError: by zero"),
    ]


def test_an_output_is_read_in_the_form_that_says_most():
    outputs = (
        printed("10%\r50%\r\x1b[32m100%\x1b[0m\r\n"),
        shown(text_html="<table><tr><th>a<th>b<tr><td>1<td>2</table>", text_plain="   a  b"),
        shown(text_latex="$x^2$", text_plain="<IPython.core.display.Math object>"),
        shown(text_plain="<class 'int'>"),
        shown(image_png="iVBORw0KGgo=", text_plain="<Figure size 640x480>"),
    )
    assert cited("a.ipynb", notebook(code("go()", *outputs))) == (
        [("cell 1", "go()\n\nOutput:\n100%\na | b\n1 | 2\n$x^2$\n<class 'int'>")],
        [("cell 1", "1 output that is not text was left out")],
    )


def test_a_long_output_is_cut_and_says_so():
    read = cited("a.ipynb", notebook(code("train()", printed("loss 0.123\n" * 1000))))
    assert read.text.endswith(" […]")
    assert 4900 < len(read.text) < 5100
    assert read.warnings == [("cell 1", "1 long output was cut after 5,000 characters")]


def test_a_notebook_of_the_former_version_is_read():
    cells = [
        {"cell_type": "heading", "level": 1, "source": "Sums", "metadata": {}},
        {
            "cell_type": "code",
            "input": "1 + 1",
            "outputs": [],
            "language": "python",
            "metadata": {},
        },
    ]
    old = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": cells}]}
    assert cited("a.ipynb", json.dumps(old)).passages == [("cell 1, Sums", "Sums\n\n1 + 1")]


def test_a_web_page_that_was_saved_as_a_notebook_is_refused():
    assert "not a notebook" in str(refusal("a.ipynb", "<!DOCTYPE html><title>GitHub</title>"))
