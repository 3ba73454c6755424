"""Excel stores a number and a format, and openpyxl leaves it to us to put them together."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|([$£€¥])|\[[^\]]*\]|[_*].')
_DIGITS = re.compile(r"([#0?,]*[#0?]|)(?:\.([0#?]*))?(,*)(E[-+]0+)?", re.IGNORECASE)
_DATE_PART = re.compile(r'(?i)"[^"]*"|\\.|\[[^\]]*\]|am/pm|a/p|y+|m+|d+|h+|s+(?:\.0+)?|[_*].|.')
# Excel shows these two in the order of the computer's own region.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def bare(number_format: str) -> str:
    """Without its units, colours and padding."""
    return _LITERAL.sub("", number_format)


def exact_number(value: float, number_format: str) -> str:
    """With all its digits, as a percentage or fraction if shown as one, and with any unit."""
    pattern = number_format.partition(";")[0]
    codes, exact = bare(pattern), _decimal(value)
    if "%" in codes:
        return f"{(exact * 100).normalize():f}%"
    if re.search(r"[?#]/[?#\d]", codes):
        fraction = Fraction(exact).limit_denominator(1000)
        if abs(fraction - Fraction(exact)) < 1e-9:
            return str(fraction)
    digits = f"{exact.normalize():f}" if -10 < exact.adjusted() < 21 else f"{value:.15g}"
    if re.fullmatch("0+", codes):
        digits = digits.zfill(len(codes))
    return _with_units(digits, pattern)


def shown_number(value: float, number_format: str) -> str:
    """Rounded and grouped as the sheet shows it."""
    pattern = number_format.partition(";")[0]
    if re.search(r"\[[<>=]", pattern):  # which part applies depends on the value
        return exact_number(value, "")
    percent = "%" * ("%" in bare(pattern))
    found = _DIGITS.fullmatch(bare(pattern).replace("%", "").strip(" ()+-"))
    if not (found and found[0]):
        return exact_number(value, number_format)
    whole, places, scale, exponent = (each or "" for each in found.groups())
    amount = abs(_decimal(value)).scaleb(2 * len(percent) - 3 * len(scale))
    if exponent:
        return _with_units(f"{value:.{len(places)}E}", pattern)
    amount = amount.quantize(Decimal(1).scaleb(-len(places)), context=_ROUNDING)
    units, _, decimals = format(amount, ",f" if "," in whole else "f").partition(".")
    decimals = decimals.rstrip("0").ljust(places.count("0"), "0")
    digits = f"{units.zfill(whole.count('0'))}.{decimals}".rstrip(".")
    return "-" * (value < 0 < amount) + _with_units(digits + percent, pattern)


def shown_moment(value: date | time | timedelta, number_format: str) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        hours = f"{minutes // 60}:{minutes % 60:02}" if "h" in number_format.lower() else minutes
        span = f"{hours}:{seconds:02}" if "s" in number_format.lower() else f"{hours}"
        return "-" * (value < timedelta()) + span
    if isinstance(value, time):
        value = datetime.combine(date(1900, 1, 1), value)
    elif not isinstance(value, datetime):
        value = datetime.combine(value, time())
    pattern = _REGIONAL.get(number_format, number_format).partition(";")[0]
    parts = _DATE_PART.findall(pattern)
    codes = [(index, part.lower()) for index, part in enumerate(parts) if part[0] in "ymdhsYMDHS"]
    twelve = bool(re.search("(?i)am/pm|a/p", bare(pattern)))
    shown = {}
    for position, (index, code) in enumerate(codes):
        before, after = codes[position - 1 : position], codes[position + 1 : position + 2]
        is_minute = any(c[0] == "h" for _, c in before) or any(c[0] == "s" for _, c in after)
        shown[index] = _date_part(value, code, is_minute, twelve)
    return "".join(shown.get(n) or _between(part, value) for n, part in enumerate(parts)).strip()


def _date_part(moment: datetime, code: str, is_minute: bool, twelve: bool) -> str:
    match code[0], len(code):
        case "y", length:
            return f"{moment.year:04}"[-2 if length < 3 else 0 :]
        case "m" | "d", length if length > 2:
            word = MONTHS[moment.month - 1] if code[0] == "m" else _DAYS[moment.weekday()]
            return word[:3] if length == 3 else word
        case "s", _ if "." in code:
            return f"{moment:%S.%f}"[: 3 + code.count("0")]
    number = {
        "m": moment.minute if is_minute else moment.month,
        "d": moment.day,
        "h": (moment.hour % 12 or 12) if twelve else moment.hour,
        "s": moment.second,
    }[code[0]]
    return str(number).zfill(min(len(code), 2))


def _between(part: str, moment: datetime) -> str:
    if part.lower() in ("am/pm", "a/p"):
        return "AM" if moment.hour < 12 else "PM"
    return _LITERAL.sub(_literal, part)


def _decimal(value: float) -> Decimal:
    return Decimal(f"{value:.15g}") if isinstance(value, float) else Decimal(value)


def _literal(found: re.Match[str]) -> str:
    return "".join(filter(None, found.groups()))


def _with_units(digits: str, pattern: str) -> str:
    first_digit = re.search(r"[0#?]|General", _LITERAL.sub(lambda m: " " * len(m[0]), pattern))
    before = after = ""
    for literal in _LITERAL.finditer(pattern):
        if first_digit and literal.start() < first_digit.start():
            before += _literal(literal)
        else:
            after += _literal(literal)
    return f"{before.strip()}{digits} {after.strip()}".strip()
