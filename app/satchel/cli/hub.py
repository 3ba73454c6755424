"""`satchel hub`, `hub invite` and `join`."""

import sys
from argparse import Namespace
from pathlib import Path

from satchel.cli.arguments import Commands, between, command, open_app
from satchel.cli.output import local_time, print_json, print_outcome, say

DEFAULT_PORT = 8700


def register(commands: Commands) -> None:
    hub = command(commands, "hub", _run, "serve a classroom from this computer")
    hub.add_argument("--host", default="0.0.0.0", help="address to bind (default: all)")
    hub.add_argument(
        "--port",
        type=between(0, 65535),
        default=DEFAULT_PORT,
        help="0 picks a free one (default: %(default)s)",
    )
    hub.add_argument(
        "--config", type=Path, metavar="FILE", help="in place of the home's config.toml"
    )
    verbs = hub.add_subparsers(metavar="COMMAND")
    invite = command(verbs, "invite", _invite, "print a code with which a device joins", json=True)
    invite.add_argument("name", help="the account, new or not")
    invite.add_argument("--teacher", action="store_true", help="let it publish and invite")
    locate = command(verbs, "locate", _locate, "tell this device its hub's new address", json=True)
    locate.add_argument("url", help="as `satchel hub` prints it")

    join = command(commands, "join", _join, "sign in to a hub with a join code", json=True)
    join.add_argument("code", nargs="+", help="from `satchel hub invite`")
    join.add_argument("--url", help="the hub's address (default: find it on the network)")
    join.add_argument("--moved", action="store_true", help="this hub replaces the server in use")


def _run(args: Namespace) -> None:
    from satchel.base.places import home_dir
    from satchel.hub.addresses import is_on_this_computer
    from satchel.server.hub import hub_setup, run_hub

    home = home_dir(args.home)
    config, left_out = hub_setup(home, args.config)
    upstreams = ", ".join(config.order) or "none, so it only syncs, and devices answer themselves"
    started = False

    def tell(url: str) -> None:
        nonlocal started
        alone = ", which only this computer can reach" if is_on_this_computer(url) else ""
        if started:
            say(f"The hub has moved to {url}{alone}.")
            return
        started = True
        print_json({"url": url})
        sys.stdout.flush()
        say(f"Satchel hub on {url}{alone}. Upstreams: {upstreams}.")
        for obstacle in left_out:
            say(f"It lends no local model. {obstacle} Then start the hub again.")
        say("Make a join code with `satchel hub invite NAME`. Ctrl-C stops the hub.")

    run_hub(home, config, args.host, args.port, tell)


def _invite(args: Namespace) -> None:
    from satchel.base.places import home_dir
    from satchel.client.hub import invite_here, invites_at_home

    if invites_at_home(home := home_dir(args.home)):
        invitation = invite_here(home, args.name, args.teacher)
    else:
        with open_app(args) as app:
            invitation = app.hub.invite(args.name, args.teacher)
    if args.json:
        print_json(invitation)
        return
    _draw(invitation.code)
    print(invitation.code, flush=True)
    say(
        f"One device can join as {invitation.name} with `satchel join CODE`. "
        f"The code expires on {local_time(invitation.expires_at):%Y-%m-%d at %H:%M}."
    )


def _draw(code: str) -> None:
    """Dark on light whatever the terminal's colours are, since not every scanner can invert."""
    from rich.console import Console

    from satchel.client.hub import qr_code

    console = Console(stderr=True, highlight=False, soft_wrap=True)
    rows = [list(row) for row in qr_code(code).matrix_iter(border=4)]
    if console.options.ascii_only:
        lines = ["".join("##" if dark else "  " for dark in row) for row in rows]
    else:
        pairs = zip(rows[::2], [*rows[1::2], rows[0]], strict=True)
        lines = ["".join(" ▄▀█"[2 * a + b] for a, b in zip(*two, strict=True)) for two in pairs]
    console.print("\n".join(lines), style="black on bright_white")


def _locate(args: Namespace) -> None:
    with open_app(args) as app:
        hub = app.hub.locate(args.url)
    print_outcome(args, hub, "The hub is there, and this device will sync with it.")


def _join(args: Namespace) -> None:
    with open_app(args, allow_closed=True) as app:
        app.join(" ".join(args.code), args.url, moved=args.moved)
        status = app.status()
    hint = "`satchel chat` syncs as it runs; `satchel sync` does it now."
    print_outcome(args, status, f"Joined the hub at {status.server} as {status.account}. {hint}")
