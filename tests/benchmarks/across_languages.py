"""Questions in one language, material in another: python -m tests.benchmarks.across_languages

XQuAD's questions in English, Spanish and Chinese are asked of its English paragraphs. Every second
article is the course, and the questions on the others are off topic. SATCHEL_SAMPLE_DATA is as for
`tests.benchmarks.retrieval`.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from statistics import mean

from tests.benchmarks.retrieval import (
    add_articles,
    fresh_app,
    material_of,
    questions_on,
    wait_indexed,
)

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def measure(app, articles, stride):
    asked, foreign = (questions_on(articles[start::2])[::stride] for start in (0, 1))
    material = material_of(app)
    first = mean(
        [hit.source for hit in app.topics.search("xquad", text, k=1)] == [source]
        for text, source in asked
    )
    sent = mean(source in [c.source for c in material.search(text)] for text, source in asked)
    silent = mean(not material.search(text) for text, _ in foreign)
    return (
        f"{len(asked)} questions: recall@1 {first:.3f}, right paragraph sent {sent:.3f}, "
        f"nothing sent off topic {silent:.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MULTILINGUAL, help="as in [retrieval] model")
    parser.add_argument("--stride", type=int, default=3, help="ask every so many questions")
    args = parser.parse_args()
    if not (data := os.environ.get("SATCHEL_SAMPLE_DATA")):
        sys.exit("Set SATCHEL_SAMPLE_DATA to the folder that holds retrieval/.")
    xquad = {
        language: json.loads(Path(data, "retrieval", f"xquad.{language}.json").read_bytes())["data"]
        for language in ("en", "es", "zh")
    }
    for vectors in (False, True):
        with fresh_app(vectors, args.model) as app:
            add_articles(app, xquad["en"][::2])
            wait_indexed(app, vectors)
            for language, articles in xquad.items():
                method = "vectors" if vectors else "text"
                print(f"{language} {method:8} {measure(app, articles, args.stride)}")


if __name__ == "__main__":
    main()
