"""Each case's target, and its report."""

from statistics import mean, median


def idle(bench):
    """No material, idle work finished"""
    ours = _times("Satchel", bench.satchel(material=None, idle=True))
    _against("A", bench.stock(with_material=False), ours, target=25)
    _against_server(bench, ours, with_material=False, target=2)


def no_pause(bench):
    """No material, no pause between turns"""
    ours = _times("Satchel", bench.satchel(material=None, idle=False))
    _against("A", bench.stock(with_material=False), ours, target=8)


def material(bench):
    """New material each turn, idle work finished"""
    _with_material(bench, "top three")


def tutor(bench):
    """The same in a lesson, with the tutor's own retrieval, vectors included"""
    _with_material(bench, "topic")


def _with_material(bench, material):
    ours = _times("Satchel", bench.satchel(material=material, idle=True))
    _against("A", bench.stock(with_material=True), ours, target=6)
    _against_server(bench, ours, with_material=True, target=3)


def restart(bench):
    """First turn after a restart: imports, opening the store and model load included"""
    ours = _times("Satchel", bench.satchel_restarts())
    _against("A", bench.stock_restart(), ours, target=15)


def decode(bench):
    """Decoding speed, against llama-cpp-python on every core at its better attention"""
    for depth in 0.05, 0.75:
        rates = {name: median(rounds) for name, rounds in bench.decoding(depth).items()}
        for name, rate in rates.items():
            _row(name, f"{rate:.1f} tokens/s with {depth:.0%} of the window in use")
        _verdict("Satchel / best stock", rates.pop("Satchel") / max(rates.values()), 0.95, "x")


def prompt(bench):
    """What the prompt holds, over many scripted turns"""
    percent = 100 / bench.setup.window
    for material in None, "top three", "topic":
        label = material or "no material"
        naive = bench.naive_prompts(with_material=bool(material))
        naive_sizes, naive_held = zip(*naive, strict=True)
        sizes, held = zip(*bench.satchel_prompts(material=material), strict=True)
        _row(f"naive fill, {label}", f"{mean(naive_sizes) * percent:.1f}%")
        _verdict(f"Satchel fill, {label}", mean(sizes) * percent, 50, "%")
        _row("  emptiest turn", f"{min(sizes) * percent:.1f}% of {len(sizes)} turns")
        if material:
            _row("naive, right passage", f"{100 * mean(naive_held):.1f}%")
            _verdict("Satchel, right passage", 100 * mean(held), 100 * mean(naive_held) - 2, "%")


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (idle, no_pause, material, tutor, restart, decode, prompt)
}


def _against_server(bench, ours, *, with_material, target):
    if bench.server:
        _against("B", bench.llama_server(with_material=with_material), ours, target=target)
    else:
        _row("baseline B", "skipped: put llama-server on PATH, or in SATCHEL_LLAMA_SERVER")


def _against(baseline, seconds, ours, *, target):
    _verdict(f"faster than {baseline}", _times(f"baseline {baseline}", seconds) / ours, target, "x")


def _times(name, seconds):
    _row(name, f"mean {mean(seconds):.3f} s, worst {max(seconds):.3f} s, turns {len(seconds)}")
    return mean(seconds)


def _verdict(name, value, target, unit):
    outcome = "met" if value >= target else "MISSED"
    _row(name, f"{value:.2f}{unit} (target {target:.3g}{unit}: {outcome})")


def _row(name, text):
    print(f"  {name:<28}{text}", flush=True)
