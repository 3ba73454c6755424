"""How well free text is marked offline: python -m tests.benchmarks.marking [--time]

SATCHEL_SAMPLE_DATA names a folder whose `marking/` holds scientsbank.json and beetle.json, the
training sets of SemEval-2013 Task 7 (Dzikovska and others; CC BY-SA). The run refits the weights of
`satchel.tutor.marking.likeness` and prints them. With --time it only times marks.
"""

import json
import os
import random
import statistics
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

from satchel.base.places import models_dir
from satchel.search.analysis import words
from satchel.tutor.exercises import exercise
from satchel.tutor.marking import judge, likeness
from satchel.tutor.marking.free_text import Evidence, evidence
from satchel.tutor.marking.likeness import Scale
from satchel_models.embedder import DEFAULT_MODEL, Embedder

SETS = ("scientsbank", "beetle")
FOLDS = 5
# The share of each set's wrong answers that may pass in fitting. The target is 5%.
ALLOWED_WITH_VECTORS = 0.035
ALLOWED_BY_WORDS = 0.02


@dataclass(frozen=True)
class Case:
    source: str
    question: int
    right: bool
    found: Evidence

    def without_vectors(self):
        bare = [replace(each, meaning=None, cosine=None) for each in self.found.likenesses]
        return replace(self, found=replace(self.found, likenesses=bare))


def questions(folder, source):
    return json.loads((Path(folder) / "marking" / f"{source}.json").read_text("utf-8"))


def cases(folder, source, embedder, most_accepted=None, step=1):
    listed = questions(folder, source)
    course = {w for q in listed for text in (q["question"], *q["accepted"]) for w in words(text)}
    for number, each in enumerate(listed):
        asked = exercise(each["question"], each["accepted"][:most_accepted], kind="text")
        for text, label in each["answers"][::step]:
            found = evidence(asked, text.strip(), course.__contains__, embedder)
            yield Case(source, number, label == "correct", found)


def fit(training, allowed):
    """Weights by logistic regression, and then the lowest pass mark that every set allows."""
    import numpy as np

    even = Scale(1, 1, 1, 0)
    pairs = [(near[1], case.right) for case in training if (near := case.found.nearest(even))]
    x = np.array([[1, each.coverage, each.order, each.meaning or 0] for each, _ in pairs])
    y = np.array([right for _, right in pairs])
    weights = np.zeros(4)
    for _ in range(15):  # Newton's method, with a slight pull towards zero
        p = 1 / (1 + np.exp(-x @ weights))
        weights -= np.linalg.solve((x.T * p * (1 - p)) @ x + np.eye(4), x.T @ (p - y) + weights)
    scale = Scale(*(round(float(each), 2) for each in weights[1:]), pass_mark=0)
    marks = []
    for source in {case.source for case in training}:
        wrong = [case.found for case in training if case.source == source and not case.right]
        by_rule = sum(bool(each.settled) and each.settled.verdict == "correct" for each in wrong)
        scores = sorted((near[0] for each in wrong if (near := each.nearest(scale))), reverse=True)
        marks.append(scores[max(0, int(allowed * len(wrong)) - by_rule)])
    return replace(scale, pass_mark=round(max(marks), 2))


def fit_both(training):
    bare = [case.without_vectors() for case in training]
    return fit(training, ALLOWED_WITH_VECTORS), fit(bare, ALLOWED_BY_WORDS)


def shares(marked):
    """Wrong answers passed, right ones failed, right ones passed, and all that are pending."""
    right = [verdict for case, verdict in marked if case.right]
    wrong = [verdict for case, verdict in marked if not case.right]
    return (
        (wrong.count("correct") + wrong.count("partial")) / len(wrong),
        right.count("incorrect") / len(right),
        right.count("correct") / len(right),
        (right + wrong).count("pending") / len(marked),
    )


def report(method, trials):
    """`trials` holds each case with the two scales that are to mark it."""
    for vectors in (True, False):
        for source in SETS:
            marked = [
                (case, (case if vectors else case.without_vectors()).found.verdict(*scales))
                for case, scales in trials
                if case.source == source
            ]
            if marked:
                figures = " | ".join(f"{each:.1%}" for each in shares(marked))
                print(f"| {method} | {'yes' if vectors else 'no'} | {source} | {figures} |")


def quality(folder, embedder):
    every = [case for source in SETS for case in cases(folder, source, embedder)]
    shipped = (likeness.WITH_VECTORS, likeness.BY_WORDS)
    print("Refitted:", *fit_both(every), "Shipped:", *shipped, sep="\n")
    print("| Fitted to | Vectors | Set | Wrong passed | Right failed | Right passed | Pending |")
    folds = [fit_both([c for c in every if c.question % FOLDS != k]) for k in range(FOLDS)]
    report("other questions", [(case, folds[case.question % FOLDS]) for case in every])
    others = {source: fit_both([c for c in every if c.source != source]) for source in SETS}
    report("the other set", [(case, others[case.source]) for case in every])
    report("all (shipped)", [(case, shipped) for case in every])
    single = cases(folder, "beetle", embedder, most_accepted=1)
    report("all, with one accepted answer", [(case, shipped) for case in single])


def speed(folder, embedder):
    def seconds(asked, answer):
        start = time.process_time()
        judge(asked, answer, embedder=embedder)
        return time.process_time() - start

    distance = exercise("How far is it?", ["1.5 km"])
    print(f"The same unit: {seconds(distance, '1.5 km'):.4f} s of CPU")
    print(f"The first conversion, which loads pint: {seconds(distance, '1500 m'):.2f} s")
    print(f"A later conversion: {seconds(distance, '150000 cm'):.4f} s")
    listed = [each for source in SETS for each in questions(folder, source)]
    pick = random.Random(0)
    first, *later = [
        seconds(exercise(q["question"], q["accepted"], kind="text"), pick.choice(q["answers"])[0])
        for q in listed
    ]
    print(f"The first free text, which loads the embedder: {first:.2f} s")
    print(f"Later ones: median {statistics.median(later):.3f} s, slowest {max(later):.3f} s")


def main():
    if not (folder := os.environ.get("SATCHEL_SAMPLE_DATA")):
        sys.exit("Set SATCHEL_SAMPLE_DATA to the folder that holds marking/.")
    embedder = Embedder(DEFAULT_MODEL, models_dir())
    embedder.fetch()
    (speed if "--time" in sys.argv else quality)(folder, embedder)


if __name__ == "__main__":
    main()
