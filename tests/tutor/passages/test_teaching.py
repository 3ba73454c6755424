import os
from pathlib import Path

import pytest

from satchel.documents import read_file
from satchel.tutor.passages.teaching import teaching_passages
from tests.support.libraries import library_of

LENSES = """
# Lenses

## Learning objectives

- Define the focal length of a converging lens.
- Describe how a prism splits white light.

## Bending light

A converging lens brings parallel rays to a point. Its distance from the lens is the focal length.

## Colours

Glass slows violet more than red, so white light leaves a prism as a spectrum.

### Rainbows

Each raindrop does the same.

## Exercises

What is the focal length of a converging lens that is cut in half?

Describe how a second prism changes the white light that the first prism splits.
"""
LENTES = """
# Objetivos

1. Definir la distancia focal de una lente convergente.
2. Describir un prisma.

# Lentes

Una lente reúne los rayos en un punto, que está a la distancia focal.
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    topics = {
        "en": {"lenses": LENSES},
        "es": {"lentes": LENTES},
        "bare": {"aims": "- Define work."},
    }
    with library_of(tmp_path_factory.mktemp("teaching"), **topics) as opened:
        yield opened


def headings(library, step, topic="en", count=3):
    chunks = teaching_passages(library, topic, step, count)
    return [chunk.location.rpartition(" > ")[2] for chunk in chunks]


@pytest.mark.parametrize(
    ("topic", "step", "heading"),
    [
        ("en", "Define the focal length of a converging lens.", "Bending light"),
        ("en", "Describe how a prism splits white light", "Colours"),
        ("en", "Say what a prism does to white light", "Colours"),
        ("es", "Definir la distancia focal de una lente convergente", "Lentes"),
    ],
)
def test_a_step_gets_what_teaches_it_and_no_objectives_or_exercises(library, topic, step, heading):
    assert headings(library, step, topic) == [heading]


def test_a_step_that_is_a_heading_gets_its_section_in_order(library):
    assert headings(library, "colours.") == ["Colours", "Rainbows"]
    assert headings(library, "Lenses", count=2) == ["Bending light", "Colours"]


def test_a_list_is_better_than_nothing_and_a_foreign_step_gets_nothing(library):
    assert headings(library, "Define work.", "bare") == [""]
    assert headings(library, "Conjugate verbs") == headings(library, "Define work", "absent") == []


def test_the_objectives_of_a_real_textbook_get_their_explanations(tmp_path):
    if not (data := os.environ.get("SATCHEL_SAMPLE_DATA")):
        pytest.skip("SATCHEL_SAMPLE_DATA is not set")
    passages = read_file(Path(data, "documents", "physics_newton2.md"))
    taught = {
        "Define net force, external force, and system.": "acts from outside the system",
        "Understand Newton's second law of motion.": "directly proportional to",
        "Apply Newton's second law to determine the weight of an object.": "called its weight",
    }
    with library_of(tmp_path, physics={"chapter": passages}) as library:
        for step, phrase in taught.items():
            texts = [chunk.text for chunk in teaching_passages(library, "physics", step, 3)]
            assert any(phrase in text for text in texts), step
            assert passages[0].text not in texts
