"""The fields of Word that store no result, since Word draws them anew each time."""

import re

from satchel.documents.readers.omissions import FORMULA, FORMULA_MARK, Omissions
from satchel.documents.readers.trees import Element, attribute
from satchel.documents.readers.word.styles import is_on, value_at

_SYMBOL = re.compile(r'\s*SYMBOL\s+(0x[0-9A-Fa-f]{1,4}|[1-9]\d{0,4})\b(?:.*?\\f\s*"([^"]*)")?')


def field_text(start: Element, omissions: Omissions) -> str:
    """`start` is an empty `fldSimple`, or any `fldChar`."""
    instruction = attribute(start, "instr") or _instruction(start)
    if symbol := _SYMBOL.match(instruction):
        return omissions.legible(chr(int(symbol[1], 0)), symbol[2] or "")
    if re.match(r"(?i)\s*EQ\s", instruction):
        omissions.add(FORMULA, instruction)
        return FORMULA_MARK
    return _form_value(start)


def _instruction(mark: Element) -> str:
    """That of the field which `mark` begins, if the field stores no result."""
    if attribute(mark, "fldCharType") != "begin":
        return ""
    instruction = ""
    for sibling in next(mark.iterancestors()).itersiblings():
        if (end := sibling.find("{*}fldChar")) is not None:
            return (
                ""
                if attribute(end, "fldCharType") == "separate" and _shows_result(sibling)
                else instruction
            )
        instruction += sibling.findtext("{*}instrText") or ""
    return ""


def _shows_result(separator: Element) -> bool:
    after = separator.getnext()
    return after is not None and after.find("{*}fldChar") is None


def _form_value(mark: Element) -> str:
    """The state of a form's check box or drop-down list."""
    if (box := mark.find("{*}ffData/{*}checkBox")) is not None:
        state = "default" if box.find("{*}checked") is None else "checked"
        return "☒" if is_on(box, state) else "☐"
    entries = mark.findall("{*}ffData/{*}ddList/{*}listEntry")
    chosen = int(value_at(mark, "ffData/ddList/result") or 0)
    return "".join(attribute(entry, "val") or "" for entry in entries[chosen : chosen + 1])
