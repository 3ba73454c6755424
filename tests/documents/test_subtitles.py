"""What SRT and WebVTT files yield."""

import pytest

from tests.documents.citing import cited, refusal


def srt(*captions, every=2):
    return "".join(
        f"{n + 1}\n00:{n * every // 60:02}:{n * every % 60:02},000 --> "
        f"00:{(n * every + 2) // 60:02}:{(n * every + 2) % 60:02},000\n{text}\n\n"
        for n, text in enumerate(captions)
    )


def test_a_passage_is_cited_by_the_time_at_which_it_begins():
    passages = cited("a.srt", srt(*(f"This is second {2 * n}." for n in range(200)))).passages
    assert len(passages) > 3
    for location, text in passages:
        minutes, seconds = map(int, location.removeprefix("at ").split(":"))
        assert text.startswith(f"This is second {60 * minutes + seconds}.")


def test_a_silence_ends_the_passage():
    late = "2\n01:02:03,900 --> 01:02:05,000\nBack again.\n"
    assert cited("a.srt", srt("Mass is\nnot weight.") + late).passages == [
        ("at 0:00", "Mass is not weight."),
        ("at 1:02:03", "Back again."),
    ]


def test_only_what_is_said_is_kept_of_webvtt():
    text = (
        "WEBVTT - Forces\n\nSTYLE\n::cue { color: red }\n\nintro\n"
        "00:01.000 --> 00:02.000 align:start\n<v.loud Ada>The <b>answer</b> is\n42\n\n"
        "NOTE check\nthis\n\nsecond cue\n00:02.000 --> 00:03.000\nif x &lt; 3 &amp; y > 2,\n\n"
        "00:03.000 --> 00:04.000\nor\n7\n\n00:04.000 --> 00:05.000\n8"
    )
    assert cited("a.vtt", text).text == "Ada: The answer is 42 if x < 3 & y > 2, or 7 8"


def test_tags_are_told_from_maths():
    marked = '{\\an8}<font color="red">10<sup>3</sup></font> is <s>not</s> <i>big</i>'
    assert cited("a.srt", srt(marked, "if a <b and b> c")).text == "10³ is big if a <b and b> c"


@pytest.mark.parametrize(
    "captions",
    [
        ["a force is", "a force is\na push", "a push\nor a pull"],
        ["a force", "a force is a", "a force is a push", "or a", "or a pull"],
        ["a force is a", "force is a push", "a push or a pull"],
    ],
    ids=["by lines", "growing", "by words"],
)
def test_rolling_captions_say_each_thing_once(captions):
    assert cited("a.srt", srt(*captions)).text == "a force is a push or a pull"


def test_automatic_captions_with_timed_words_say_each_thing_once():
    text = (
        "WEBVTT\nKind: captions\n\n00:00:00.000 --> 00:00:02.000 align:start position:0%\n \n"
        "a<00:00:00.500><c> force</c><00:00:01.000><c> is</c>\n\n"
        "00:00:02.000 --> 00:00:02.010\na force is\n \n\n"
        "00:00:02.010 --> 00:00:04.000\na force is\na<00:00:03.000><c> push</c>\n\n"
    )
    assert cited("a.vtt", text).text == "a force is a push"


def test_what_a_speaker_repeats_is_kept():
    said = ["Say it.", "Bonjour.", "Bonjour.", "Good.", "Next.", "Merci."]
    assert cited("a.srt", srt(*said)).text == " ".join(said)
    assert cited("a.srt", srt("Again.", "Again.", every=6)).text == "Again. Again."


@pytest.mark.parametrize(
    "between",
    ["\r\n\r\n2\r\n00:00:02,000", "\n2\n00:00:02.000", "\n\n\n0:00:02,0", "\n\n2\n00:02,0"],
)
def test_a_file_that_was_edited_by_hand_loses_nothing(between):
    text = f"1\n00:00:00,000 --> 00:00:02,000\nOne,{between} --> 00:00:04,000\ntwo."
    assert cited("a.srt", text).text == "One, two."


def test_text_without_times_is_refused_or_kept():
    assert "no timed captions" in str(refusal("a.srt", "Just a transcript."))
    assert cited("a.srt", "Welcome.\n\n" + srt("Mass.")).text == "Welcome. Mass."
