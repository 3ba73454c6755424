"""How often a local model's verdict is right: python -m tests.benchmarks.grading [MODEL ...]

The answers were written and labelled by a language model.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from satchel import Satchel
from tests.support.homes import configure, local

# A target, a right answer and a wrong one.
CASES = [
    (
        "State Newton's second law",
        "Net force is mass times acceleration.",
        "Force is mass times speed.",
    ),
    ("Give the SI unit of force", "The newton.", "The joule."),
    ("Say what inertia is", "Resistance to a change of motion.", "A force that slows things down."),
    ("Work out 7 times 8", "56", "54"),
    ("Name the capital of Italy", "Rome", "Milan"),
    ("Say which gas plants take in to photosynthesise", "Carbon dioxide.", "Helium."),
    ("Give the derivative of x squared", "2x", "x cubed over 3"),
    ("Give the boiling point of water at sea level", "100 degrees Celsius.", "50 degrees Celsius."),
    ("Say why the Moon shines", "It reflects sunlight.", "It burns hydrogen."),
    ("Give the past tense of 'go'", "Went.", "Goed."),
]


def main():
    for model in sys.argv[1:] or ["smollm2-135m", "smollm2-360m"]:
        verdicts = {"right": Counter(), "wrong": Counter()}
        with tempfile.TemporaryDirectory() as folder:
            home = configure(Path(folder), local=local(model, 1024))
            with Satchel(home, background=False) as app:
                for target, *answers in CASES:
                    for counts, answer in zip(verdicts.values(), answers, strict=True):
                        grade = (
                            app.session(validation_target=target).send(answer, max_tokens=1).grade
                        )
                        counts[grade.verdict if grade else "none"] += 1
        for kind, counts in verdicts.items():
            print(f"{model}, {len(CASES)} {kind} answers: {dict(counts)}", flush=True)


if __name__ == "__main__":
    main()
