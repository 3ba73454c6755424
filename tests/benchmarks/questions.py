"""What the question writers yield: python -m tests.benchmarks.questions [SAMPLE_SIZE]

SATCHEL_SAMPLE_DATA names a folder with documents/, syllabi/ and XQuAD (Artetxe, Ruder and
Yogatama, 2019) in retrieval/. Without it, only the sample course is measured. With a size, that
many questions are printed to be judged, drawn evenly from the kinds of material.
"""

import json
import os
import random
import sys
from collections import Counter
from contextlib import suppress
from importlib.resources import files
from itertools import cycle
from pathlib import Path
from time import process_time

from satchel.documents import UnreadableFile, find_files, read_file, split_text
from satchel.prompt.material import Chunk
from satchel.search.analysis import words
from satchel.tutor.writing import by_rule, read_written

LANGUAGES = ("en", "es", "zh")
# The other documents are filler text or tests of a file format, so their questions are not judged.
JUDGED = {"sample course", "physics_newton2.md", "wikipedia_page.html", "childrens_literature.epub"}


def chunks_of(passages, source):
    return [Chunk(f"{source} {n}", p.text, source, p.heading) for n, p in enumerate(passages)]


def articles(data, language):
    path = data / "retrieval" / f"xquad.{language}.json"
    return json.loads(path.read_text(encoding="utf-8"))["data"]


def materials(data):
    course = sorted(Path(str(files("satchel.tutor") / "sample_course")).glob("*.md"))
    yield "sample course", chunks_of((p for path in course for p in read_file(path)), "course")
    if not data:
        return
    for path in find_files([data / "documents", data / "syllabi"]):
        with suppress(UnreadableFile):
            name = f"syllabus {path.stem}" if path.parent.name == "syllabi" else path.name
            yield name, chunks_of(read_file(path), name)
    for language in LANGUAGES:
        chunks = []
        for article in articles(data, language):
            passages = (p for each in article["paragraphs"] for p in split_text(each["context"]))
            chunks += chunks_of(passages, article["title"])
        yield f"XQuAD {language}", chunks


def timed(work, *arguments):
    start = process_time()
    return work(*arguments), process_time() - start


def report_yield(name, chunks):
    found, seconds = timed(by_rule, chunks)
    kinds = dict(Counter(each.kind for each in found).most_common())
    print(f"{name:26}{len(chunks):5} passages{len(found):5} questions{seconds:6.2f} s  {kinds}")
    return found


def report_speed(chunks):
    for count in (1000, 4000):
        many = [
            Chunk(str(n), c.text, c.source, c.location) for n, c in zip(range(count), cycle(chunks))
        ]
        _, seconds = timed(by_rule, many)
        _, baseline = timed(list, (words(each.text) for each in many))
        print(f"{count} passages: {seconds:.2f} s, {seconds / baseline:.1f} times splitting them")


def report_support(data, language):
    """People's questions stand in for a backend's: as they are, and made wrong in two ways."""
    paragraphs = [each for article in articles(data, language) for each in article["paragraphs"]]
    chance, kept, total = random.Random(0), Counter(), 0
    for paragraph, following in zip(paragraphs, [*paragraphs[1:], paragraphs[0]], strict=True):
        answers = {each["question"]: each["answers"][0]["text"] for each in paragraph["qas"]}
        for question, answer in answers.items():
            others = [each for each in answers.values() if each != answer]
            cases = {
                "right": (answer, paragraph),
                "another question's answer": (chance.choice(others or [""]), paragraph),
                "another paragraph": (answer, following),
            }
            total += bool(others)
            for case, (given, passage) in cases.items() if others else ():
                reply = json.dumps({"question": question, "answer": given})
                kept[case] += len(read_written(reply, Chunk("", passage["context"])))
    shares = ", ".join(f"{case} {count / total:.1%}" for case, count in kept.items())
    print(f"XQuAD {language}, kept of {total}: {shares}")


def show_sample(found, size):
    groups = {}
    for name, questions in found.items():
        if name in JUDGED or name.startswith(("XQuAD", "syllabus")):
            groups.setdefault("syllabi" if name.startswith("syllabus") else name, []).extend(
                questions
            )
    chance = random.Random(1)
    for name, questions in groups.items():
        for each in chance.sample(questions, min(len(questions), size // len(groups))):
            print(f"{name}: {each.prompt} {each.choices or ''} => {each.answers}")


def main():
    folder = os.environ.get("SATCHEL_SAMPLE_DATA")
    data = Path(folder) if folder else None
    material = dict(materials(data))
    found = {name: report_yield(name, chunks) for name, chunks in material.items()}
    everything = [chunk for chunks in material.values() for chunk in chunks]
    report_speed(random.Random(0).sample(everything, len(everything)))
    for language in LANGUAGES if data else ():
        report_support(data, language)
    if sys.argv[1:]:
        show_sample(found, int(sys.argv[1]))


if __name__ == "__main__":
    main()
