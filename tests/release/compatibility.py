"""A surface as text, and the rules by which one surface may follow another.

A surface is `{entry: {member: {trait: value}}}`. An entry is a function, class, command, route,
tool or file, and its members are its arguments, flags or fields. A dot in a member's name nests it.
"""

import re

# A caller may rely on these, so they stay as they are.
FIXED = ("position", "keyword", "repeatable")
# These are `|`-separated sets of what a caller may pass or look for, so they only grow.
ACCEPTED = ("takes", "values", "count")
LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def breaks(old, new):
    """Each way in which a program written for `old` could fail on `new`."""
    new = {_without_path_names(entry): members for entry, members in new.items()}
    found = []
    for entry, before in old.items():
        after = new.get(_without_path_names(entry))
        if after is None:
            found.append(f"{entry}: is gone")
            continue
        for name, traits in before.items():
            changes = _changes(traits, after[name]) if name in after else ["is gone"]
            found += [f"{entry}: {name} {change}" for change in changes]
        for name, traits in after.items():
            parent = name.rpartition(".")[0]
            if name not in before and "required" in traits and (not parent or parent in before):
                found.append(f"{entry}: {name} is new and required")
    return found


def _changes(old, new):
    if "required" in new and "required" not in old:
        yield "is now required"
    for trait in dict.fromkeys([*old, "default"]):
        before, after = old.get(trait), new.get(trait)
        if not _is_kept(trait, before, after) and (trait != "default" or "required" not in old):
            yield f"had {_shown(trait, before)}, and has {_shown(trait, after)}"


def _is_kept(trait, before, after):
    if trait in (*FIXED, "default"):
        return before == after
    if after is None:  # no longer restricted, or no longer described
        return True
    if trait in ACCEPTED:
        return set(before.split("|")) <= set(after.split("|"))
    if trait == "gives":
        return set(before.split("|")) >= set(after.split("|"))
    if trait in LOWER_LIMITS:
        return float(after) <= float(before)
    return trait not in UPPER_LIMITS or float(after) >= float(before)


def _without_path_names(entry):
    """The name in `/sessions/{id}` never travels."""
    return re.sub(r"\{\w+\}", "{}", entry)


def _shown(trait, value):
    if value is None:
        return f"no {trait}"
    return f"{trait}={value}" if value else trait


def as_text(surface):
    lines = []
    for entry, members in surface.items():
        lines.append(entry)
        for name, traits in members.items():
            shown = "; ".join(_shown(*each) for each in traits.items())
            lines.append(f"    {name}: {shown}" if shown else f"    {name}")
    return "\n".join(lines) + "\n"


def from_text(text):
    surface, members = {}, {}
    for line in text.splitlines():
        if line.startswith(" "):
            name, _, traits = line.strip().partition(": ")
            members[name] = dict(each.partition("=")[::2] for each in traits.split("; ") if each)
        else:
            members = surface[line] = {}
    return surface
