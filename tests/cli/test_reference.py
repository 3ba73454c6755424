from satchel.cli import build_parser
from tests.cli import reference


def test_the_command_reference_matches_the_parser():
    written, wanted = reference.PAGE.read_text("utf-8"), reference.render(build_parser())
    stale = ", ".join(reference.stale_sections(written, wanted))
    assert not stale, f"docs/commands.md is out of date for: {stale}. Run: {reference.REGENERATE}"


def test_a_new_option_makes_its_own_command_stale_and_no_other():
    parser = build_parser()
    before = reference.render(parser)
    (commands,) = parser._subparsers._group_actions
    commands.choices["backup"].add_argument("--level", default=6, help="default: %(default)s")
    after = reference.render(parser)
    assert reference.stale_sections(before, after) == ["satchel backup"]
    assert "satchel backup FILE [--level LEVEL] [--json]" in after
    assert "`--level`: default: 6" in after
