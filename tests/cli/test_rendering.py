import io

import pytest
from rich.console import Console

from satchel.cli.rendering import render


def lines(text, seams=(), width=60):
    console = Console(file=io.StringIO(), width=width)
    console.print(render(text, seams))
    return [line.strip() for line in console.file.getvalue().strip().splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        r"$$ x + y = 5 \\ x - y = 1 $$",
        r"\( a*b*c \) and $\{x\}_1 + \{y\}_2$",
        "\\[\nx\n=\n- y\n\\]",
        "x + y = 5\nx - y = 1",
        "2*3*4 costs $5 and $10",
    ],
)
def test_formulas_and_lines_are_shown_as_written(text):
    assert lines(text) == text.splitlines()


def test_a_table_loses_no_cell_and_no_end_of_one():
    table = "| a | b |\n|-|-|\n| $P(A|B)$ | `x|y` | extra |"
    assert lines(table)[-1].split() == ["$P(A|B)$", "x|y", "extra"]
    assert "".join(lines(f"| a |\n|-|\n| {'z' * 50} |", width=20)).count("z") == 50


def test_emphasis_ends_beside_chinese_punctuation():
    assert lines("**注意：**这是重点。") == ["注意：这是重点。"]


def test_a_seam_splits_no_formula():
    assert lines("So $a + b = c$", [(7, "local")]) == ["So $a + b = c$ [→ local]"]
