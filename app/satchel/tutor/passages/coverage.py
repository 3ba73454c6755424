"""Whether a topic covers a question, which is a different matter from what matches it best."""

from collections.abc import Callable, Mapping, Sequence

from satchel.search import Hit
from satchel.search.ranking import MOSTLY
from satchel.tutor.passages.intent import Intent

WITNESSES = 3  # the best hits, of which one must be about the question
PERVASIVE = 0.25  # of the passages: a word in that many says what the whole topic is about
LEAST_HOLDERS = 3
LEAST_COVERAGE, HALF = 0.25, 0.5
FAR, NEAR, CLOSE = 0.25, 0.35, 0.5  # cosines

Holders = Callable[[Sequence[str]], tuple[Mapping[str, int], int]]


def covers(hits: Sequence[Hit], intent: Intent, holders: Holders) -> bool:
    """`holders` gives the number of passages that hold each word, and the number of all.

    People ask in their own words, so a real question often has little in common with its passage.
    It is then known by what ranking discounts: the words that are all over the topic.
    """
    best = hits[:WITNESSES]
    coverage = max((hit.coverage for hit in best), default=0)
    cosine = max((hit.cosine for hit in best if hit.cosine is not None), default=None)
    if not best or coverage >= MOSTLY or (cosine or 0) >= CLOSE:
        return bool(best)
    counts, total = holders(intent.subject)
    known = {word for word, count in counts.items() if count}
    # A short word is a number, or one of the characters that all Chinese texts share.
    familiar = any(
        len(word) > 2 and count >= max(PERVASIVE * total, LEAST_HOLDERS)
        for word, count in counts.items()
    )
    strangers = intent.names - known
    if len(strangers) > len(intent.names) / 2 and not (familiar and intent.is_personal):
        return False
    if any(hit.relevant for hit in best):
        return True
    partly = coverage >= LEAST_COVERAGE and len(known) >= len(counts) / 2
    if not intent.is_personal:
        near = cosine is None or cosine >= NEAR or coverage >= HALF
        return familiar and partly and near and not strangers
    if cosine is None or FAR <= cosine < NEAR:
        return familiar or partly
    return cosine >= NEAR or coverage >= HALF
