"""Opening the accordions, tabs and hidden answers that a learner would click on."""

import re
from collections.abc import Iterator

from satchel.documents.blocks import unwrap
from satchel.documents.readers.trees import Element, name, text_of
from satchel.documents.readers.web.chrome import is_chrome, is_named_chrome, mostly_links

_HIDING_STYLE = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_PANEL_NAMES = re.compile(
    r"(?i)accordion|collaps|panel|(?<![a-z])tabs?(?![a-z])|tab(?:pane|content)|answer|solution|hint"
    r"|spoiler|faq|toggle|reveal|expand|slide|carousel|explanation|(?:foot|end|rear)note"
)
_POPUP_NAMES = re.compile(r"(?i)cookie|consent|modal|dropdown|menu")
_POINTERS = ("aria-controls", "data-target", "data-bs-target", "data-tab", "href", "onclick")
_CONTROLS = (
    "//button | //*[@aria-controls or @aria-expanded or @data-target or @data-bs-target"
    " or @data-tab or @onclick or @role='tab' or @role='button'] | //a[starts-with(@href, '#')]"
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def is_hidden(element: Element) -> bool:
    return "hidden" in element.attrib or bool(_HIDING_STYLE.search(element.get("style", "")))


def open_panels(page: Element) -> None:
    """Show each panel, and turn the control that opens it into the panel's title."""
    by_id = {element.get("id"): element for element in page.xpath("//*[@id]")}
    for control in page.xpath(_CONTROLS):
        named = (by_id[key] for key in _pointers(control) if key in by_id)
        panel = next((each for each in named if _is_opened_by(control, each)), None)
        if panel is None:
            panel = _panel_after(control)
        if panel is not None and _holds_lesson(panel) and panel not in control.iterancestors():
            _show(panel)
            _entitle(panel, control)
    for element in page.xpath("//*[@hidden or @style or @aria-hidden]"):
        closed = is_hidden(element) or element.get("aria-hidden") == "true"
        if closed and _looks_like_panel(element) and _holds_lesson(element):
            _show(element)


def _pointers(control: Element) -> Iterator[str]:
    """The words in the attributes where a control names its panel's id."""
    for key in _POINTERS:
        value = control.get(key, "")
        if key != "href" or value.startswith(("#", "javascript:")):
            yield from re.findall(r"[^\s#'\"(),;]+", value)


def _is_opened_by(control: Element, panel: Element) -> bool:
    """A plain link or script may point at anything, such as a section or a text box."""
    return is_hidden(panel) or _is_toggle(control)


def _is_toggle(control: Element) -> bool:
    keys = ("aria-controls", "aria-expanded", "data-toggle", "data-bs-toggle")
    return any(key in control.attrib for key in keys) or _is_tab(control)


def _is_tab(control: Element) -> bool:
    roles = (control.get(key) for key in ("role", "data-toggle", "data-bs-toggle"))
    return not {"tab", "pill"}.isdisjoint(roles) or "tablink" in control.get("class", "")


def _panel_after(control: Element) -> Element | None:
    """The panel of a control that names none follows the control, or the heading that it fills."""
    if name(control) == "a" and not _is_toggle(control):
        return None
    for holder in (control, *control.xpath("parent::*[not(*[2])]")):
        if (after := holder.getnext()) is not None and name(after) != "button":
            named = re.search("accordion|collaps", control.get("class", ""))
            if is_hidden(after) or named or "aria-expanded" in control.attrib:
                return after
    return None


def _looks_like_panel(element: Element) -> bool:
    if name(element) in ("html", "body", "main"):
        return True  # hidden until its scripts have run
    if element.get("role") in ("tabpanel", "region") or element.get("hidden") == "until-found":
        return True
    if "aria-labelledby" in element.attrib:
        return True
    parents = element.xpath("parent::*[not(self::body or self::main)]")
    inside_details = any(name(parent) == "details" for parent in parents)
    return inside_details or any(_PANEL_NAMES.search(_names(each)) for each in (element, *parents))


def _holds_lesson(panel: Element) -> bool:
    if is_chrome(panel) or is_named_chrome(panel) or _POPUP_NAMES.search(_names(panel)):
        return False
    return bool(text_of(panel).strip() or panel.xpath(".//img")) and not mostly_links(panel)


def _names(element: Element) -> str:
    return " ".join(element.get(key, "") for key in ("class", "id", "epub:type", "role"))


def _show(panel: Element) -> None:
    panel.attrib.pop("hidden", "")
    panel.attrib.pop("aria-hidden", "")
    panel.set("style", _HIDING_STYLE.sub("", panel.get("style", "")))


def _entitle(panel: Element, control: Element) -> None:
    in_place = any(
        holder.getnext() is panel for holder in (control, *control.iterancestors(*_HEADINGS))
    )
    if _is_tab(control) and not in_place:  # tabs stand in a row, far from their panels
        title = unwrap(text_of(control))
        control.clear(keep_tail=True)
        if not unwrap(text_of(panel)).startswith(title):
            panel.insert(0, line := panel.makeelement("p"))
            line.text, line.tail, panel.text = title, panel.text, None
    elif name(control) == "button":
        inline = next(control.iterancestors("p", *_HEADINGS), None) is not None
        control.tag = "span" if inline or (control.tail or "").strip() else "div"
        for header in control.xpath("ancestor::header[1][not(.//a)]"):
            header.tag = "div"  # not the site's banner
