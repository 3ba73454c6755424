"""What a backend is asked, and the form that its reply must take."""

from satchel.prompt.layout import tagged
from satchel.prompt.material import Chunk
from satchel_models.backend import PromptMessage

_FORMAT = """\
Reply with a JSON list and nothing else. Each question is an object with these keys:
"quote": the sentence of the passage that supports the answer, copied exactly.
"kind": "choice", "term", "number" or "text". Use a mix of kinds.
"question": the question. It must not contain its answer, or mention the passage.
"answers": a list of right answers.
- For "choice", give the one right answer, and add "wrong": a list of three plausible wrong ones.
- For "term", give a name or term of up to four words from the passage, and any other form of it.
- For "number", give a figure from the passage, in digits, with its unit.
- For "text", give the answer as one short sentence, in two or three different wordings that keep \
to the passage's words."""

# Every part is bounded, so that a model that repeats itself still closes its question.
GRAMMAR = r"""
root     ::= "[" question (", " question){0,9} "]"
question ::= "{\"quote\": " long ", \"kind\": " (choice | typed | text) "}"
choice   ::= "\"choice\"" asked short "], \"wrong\": [" short (", " short){2} "]"
typed    ::= ("\"term\"" | "\"number\"") asked short (", " short){0,2} "]"
text     ::= "\"text\"" asked long (", " long){1,2} "]"
asked    ::= ", \"question\": " long ", \"answers\": ["
short    ::= "\"" char{1,100} "\""
long     ::= "\"" char{1,300} "\""
char     ::= [^"\\\x00-\x1f] | "\\" ["\\]
"""


def writing_prompt(
    chunk: Chunk, count: int, instructions: str, step: str | None
) -> list[PromptMessage]:
    """The format is stated here, because a user may replace the instructions."""
    task = f"Write {count} question{'s' * (count != 1)} on the passage"
    parts = [
        tagged("reference_material", chunk.text),
        tagged("ctx", f"step: {step}" if step else ""),
        f"{task}, to test the step in the ctx block." if step else f"{task}.",
    ]
    return [
        PromptMessage("system", f"{instructions}\n\n{_FORMAT}".strip()),
        PromptMessage("user", "\n\n".join(filter(None, parts))),
    ]
