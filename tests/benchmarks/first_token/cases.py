"""Each case's target, and its report."""

from statistics import mean, median

from tests.support.link import NetworkLink

ROUNDS = 3
LARGE_MODEL_BYTES = 500e6
TYPING_SECONDS = 3


def idle(bench):
    """No material, idle work finished"""
    ours = _times("Satchel", bench.satchel(material=None, idle=True))
    _against("A", bench.stock(with_material=False), ours, target=25)
    _against_server(bench, ours, with_material=False, target=2)


def no_pause(bench):
    """No material, no pause between turns"""
    seconds, stock = bench.satchel(material=None, idle=False), bench.stock(with_material=False)
    _against("A", stock, _times("Satchel", seconds), target=8)
    _verdict("the worst turn against A", mean(stock) / max(seconds), 8, "x")


def material(bench):
    """New material each turn, idle work finished"""
    _with_material(bench, "top three")


def tutor(bench):
    """The same in a lesson, with the tutor's own retrieval, vectors included"""
    _with_material(bench, "topic")


def draft(bench):
    """The same in a lesson, with the draft known three seconds before Enter"""
    _with_material(bench, "topic", typing=TYPING_SECONDS, targets=(50, 50))


def _with_material(bench, material, typing=0, targets=(6, 3)):
    ours = _times("Satchel", bench.satchel(material=material, idle=True, typing=typing))
    _against("A", bench.stock(with_material=True), ours, target=targets[0])
    _against_server(bench, ours, with_material=True, target=targets[1])


def standby(bench):
    """The link to the proxy fails, with standby on"""
    turns = {}
    with bench.outages("always") as device:
        device.online()  # which reads the whole window
        costs = [device.online() for _ in range(ROUNDS)]
        for when in device.before_the_question, device.in_mid_reply:
            for fail in NetworkLink.cut, NetworkLink.silence:
                for _ in range(ROUNDS):
                    turns.setdefault(fail, []).append(when(fail))
                    device.online()
    _cost(costs)
    cut, silent = turns.values()
    after_cut = _times("link cut", [turn.first_token for turn in cut[:ROUNDS]])
    _against("A", bench.stock_cold()[1:], after_cut, target=50)
    _fill("the emptiest prompt", cut[:ROUNDS], bench)
    later = _times("link silent", [turn.first_token for turn in silent[:ROUNDS]]) - after_cut
    _row(
        "later than after a cut", f"{later:.2f} s (at most 2: {'met' if later <= 2 else 'MISSED'})"
    )
    for name, broken in ("cut", cut[ROUNDS:]), ("silent", silent[ROUNDS:]):
        _times(f"pause, {name} in mid-reply", [turn.longest_pause for turn in broken])
        _row("  words taken back", sum(turn.words_taken_back for turn in broken))


def no_standby(bench):
    """The link to the proxy is cut, and the model is not loaded"""
    turns = []
    for round in range(ROUNDS):
        with bench.outages("never") as device:
            device.online()
            costs = [device.online() for _ in range(ROUNDS)]
            turns.append(device.before_the_question(NetworkLink.cut))
            if round == 0:
                _fill("the next turn's prompt", [device.after_reading()], bench)
    with bench.outages("never") as device:
        device.online()
        broken = device.in_mid_reply(NetworkLink.cut)
    _cost(costs)
    ours = _times("link cut", [turn.first_token for turn in turns])
    _row("  its prompt", f"{mean(turn.prompt_tokens for turn in turns):.0f} tokens")
    is_large = bench.setup.model.stat().st_size > LARGE_MODEL_BYTES
    _against("A", [sum(bench.stock_cold())], ours, target=15 if is_large else 5)
    _times("pause, cut in mid-reply", [broken.longest_pause])
    _row("  words taken back", broken.words_taken_back)


def restart(bench):
    """First turn after a restart: imports, opening the store and model load included"""
    ours = _times("Satchel", bench.satchel_restarts())
    _against("A", [sum(bench.stock_cold())], ours, target=25)


def decode(bench):
    """Decoding speed, against llama-cpp-python on every core at its better attention"""
    for depth in 0.05, 0.75:
        rates = {name: median(rounds) for name, rounds in bench.decoding(depth).items()}
        for name, rate in rates.items():
            _row(name, f"{rate:.1f} tokens/s with {depth:.0%} of the window in use")
        _verdict("Satchel / best stock", rates.pop("Satchel") / max(rates.values()), 0.98, "x")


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


_CASES = idle, no_pause, material, tutor, draft, restart, standby, no_standby, decode, prompt
CASES = {case.__name__.replace("_", "-"): case for case in _CASES}


def _cost(costs):
    cpu, memory = mean(cost.cpu_seconds for cost in costs), max(cost.megabytes for cost in costs)
    _row("a turn through the proxy", f"{cpu:.2f} s of CPU, {memory:.0f} MB in memory")


def _fill(name, turns, bench):
    _verdict(name, 100 * min(turn.prompt_tokens for turn in turns) / bench.setup.window, 50, "%")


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
