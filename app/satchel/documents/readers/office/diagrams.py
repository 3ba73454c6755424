"""The SmartArt and charts of Office files, which keep their text in parts of their own."""

from collections import defaultdict
from collections.abc import Iterator

from satchel.documents.blocks import Block, table_blocks, unwrap
from satchel.documents.readers import notation, symbols
from satchel.documents.readers.office.maths import equation_text
from satchel.documents.readers.trees import Element, name

_MAX_INDENT = 8


def smartart_blocks(data: Element) -> Iterator[Block]:
    """A diagram's data part as the outline that its author typed. Its points lie in any order."""
    points = {point.get("modelId"): point for point in data.iterfind("{*}ptLst/{*}pt")}
    links = [
        link for link in data.iterfind("{*}cxnLst/{*}cxn") if link.get("type", "parOf") == "parOf"
    ]
    children: defaultdict[str | None, list[str | None]] = defaultdict(list)
    for link in sorted(links, key=lambda link: int(link.get("srcOrd", 0))):
        # The arrows to and from a point may have labels.
        children[link.get("srcId")] += filter(
            None, map(link.get, ("parTransId", "destId", "sibTransId"))
        )
    roots = sorted(points, key=lambda key: points[key].get("type") != "doc")
    pending = [(key, 0) for key in reversed(roots)]
    while pending:
        key, depth = pending.pop()
        if (point := points.pop(key, None)) is None or point.get("type") == "pres":
            continue
        if text := drawing_text(point):
            yield Block(f"{'  ' * min(depth, _MAX_INDENT)}- {text}", "item")
        pending += [(child, depth + bool(text)) for child in reversed(children[key])]


def chart_blocks(chart: Element) -> Iterator[Block]:
    """A chart's titles, and the values that it was last drawn from as a table."""
    for title in chart.iter("{*}title"):
        if text := drawing_text(title) or " ".join(_cached(title).values()):
            yield Block(text)
    tables: defaultdict[tuple[tuple[int, str], ...], list[Element]] = defaultdict(list)
    for series in chart.iter("{*}ser"):
        tables[tuple(_cached(series, "cat", "xVal").items())].append(series)
    for categories, shared in tables.items():
        labels = dict(categories)
        columns = [_cached(series, "val", "yVal") for series in shared]
        rows = [["", *(" ".join(_cached(series, "tx").values()) for series in shared)]]
        for index in sorted(set(labels).union(*columns)):
            rows.append([labels.get(index, str(index + 1)), *(c.get(index, "") for c in columns)])
        yield from table_blocks(
            [[[Block(cell)] for cell in row] for row in rows], headed=any(rows[0])
        )


def drawing_text(shape: Element) -> str:
    """The DrawingML paragraphs in an element, on one line and without what is struck out."""
    lines = ("".join(map(_run, paragraph)) for paragraph in shape.iter("{*}p"))
    return unwrap(notation.spaced(" ".join(lines)))


def struck_runs(part: Element) -> int:
    """How many runs `drawing_text` leaves out, for the reader's warning."""
    return sum(map(_is_struck, part.iter("{*}r")))


def _is_struck(run: Element) -> bool:
    return any(own.get("strike", "noStrike") != "noStrike" for own in run.iterfind("{*}rPr"))


def _run(run: Element) -> str:
    if name(run) == "br":
        return " "
    if (equation := run.find(".//{*}oMath")) is not None:
        return equation_text(equation)
    if _is_struck(run):
        return ""
    text = run.findtext("{*}t") or ""
    if (properties := run.find("{*}rPr")) is None:
        return text
    fonts = {name(font): font.get("typeface", "") for font in properties}
    text = symbols.in_font(text, fonts.get("latin", ""))
    text = symbols.PRIVATE_CODE.sub(
        lambda code: symbols.in_font(code[0], fonts.get("sym", "")), text
    )
    height = float(properties.get("baseline", "0").rstrip("%"))
    return (
        notation.raised_in_prose(text) if height > 0 else notation.lowered(text) if height else text
    )


def _cached(parent: Element, *tags: str) -> dict[int, str]:
    """The values in the named children, or in all, by their index."""
    values: dict[int, str] = {}
    for source in (child for child in parent if name(child) in tags or not tags):
        form = source.findtext(".//{*}formatCode") or ""
        for value in source.iter("{*}v"):
            index = int(next(value.iterancestors()).get("idx", 0))
            values[index] = f"{_shown(value.text or '', form)} {values.get(index, '')}".strip()
    return values


def _shown(value: str, form: str) -> str:
    """A cached number is a float's full digits, and a date is a count of days."""
    from openpyxl.styles.numbers import is_date_format
    from openpyxl.utils.datetime import from_excel

    try:
        if form and is_date_format(form):
            return str(from_excel(float(value))).removesuffix(" 00:00:00")
        if form.endswith("%"):
            return f"{float(value) * 100:.12g}%"
        return f"{float(value):.15g}" if form else value
    except (ValueError, OverflowError):
        return value
