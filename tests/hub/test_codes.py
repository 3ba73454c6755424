import pytest

from satchel import InvalidInput
from satchel.hub.addresses import check_hub_url
from satchel.hub.card import make_hub
from satchel.hub.codes import ALPHABET, LENGTH, JoinCode

CODE = "GNG7-TJ91-24HT-YN5E-FMV3-Q10E-QW5Q"


@pytest.mark.parametrize(
    "typed",
    [
        CODE.lower(),
        CODE.replace("-", ""),
        f"  “{CODE.replace('-', ' – ')}”.\r\n",
        CODE.replace("0", "o").replace("1", "l"),
        CODE.replace("1", "I").replace("-", "\xa0"),
        "".join(chr(ord(char) + 0xFEE0) for char in CODE),
    ],
)
def test_a_code_is_read_as_people_type_it(typed):
    assert JoinCode.read(typed).shown() == CODE


def test_every_wrong_character_and_every_swap_is_called_a_typing_error():
    text = JoinCode.read(CODE).text
    slips = {text[:at] + char + text[at + 1 :] for at in range(LENGTH) for char in ALPHABET}
    slips |= {
        text[:a] + text[b] + text[a + 1 : b] + text[a] + text[b + 1 :]
        for b in range(LENGTH)
        for a in range(b)
    }
    for slip in slips - {text}:
        with pytest.raises(InvalidInput, match="a character is wrong"):
            JoinCode.read(slip)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("", "it has 0 letters"),
        (CODE[:-1], "it has 27 letters"),
        (CODE.replace("V", "U"), "the character 'U'"),
        (CODE.replace("T", "Т"), "the character 'Т'"),
        (CODE * 10, "text of 28"),
        (None, "text of 28"),
    ],
)
def test_what_is_no_code_is_refused_with_its_cause(typed, cause):
    with pytest.raises(InvalidInput, match=cause):
        JoinCode.read(typed)


def test_a_code_pins_only_its_own_hubs_certificate(tmp_path):
    ours, theirs = (make_hub(tmp_path / name).certificate for name in "ab")
    codes = {JoinCode.read(JoinCode.new(ours).shown()) for _ in range(200)}
    assert len(codes) == 200
    assert all(code.pins(ours) and not code.pins(theirs) for code in codes)


@pytest.mark.parametrize(
    "typed", ["10.0.0.5", " 10.0.0.5:8700/", "http://10.0.0.5", "HTTPS://10.0.0.5:8700/docs"]
)
def test_an_address_is_read_as_people_type_it(typed):
    assert check_hub_url(typed) == "https://10.0.0.5:8700"


@pytest.mark.parametrize("typed", ["", "ftp://hub", "hub:port", "me:secret@hub", "a b", 7])
def test_what_is_no_address_is_refused_with_an_example(typed):
    with pytest.raises(InvalidInput, match="looks like https://"):
        check_hub_url(typed)
