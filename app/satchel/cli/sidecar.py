"""`satchel serve` and `satchel demo`."""

from __future__ import annotations

import os
import re
import sys
from argparse import ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from satchel import ConfigError
from satchel.cli.arguments import Commands, between, command
from satchel.cli.output import print_json, say
from satchel.cli.stdin import PASSPHRASE, claim_stdin

if TYPE_CHECKING:
    from socket import socket

    from satchel.api.guard import Access

DEFAULT_PORT = 8701
TOKEN_VARIABLE = "SATCHEL_API_TOKEN"
MAX_TOKEN_CHARS = 1024


def register(commands: Commands) -> None:
    serve = command(commands, "serve", _serve, "offer the library over HTTP, with the tutor page")
    serve.add_argument("--host", default="127.0.0.1", help="address to bind (default: %(default)s)")
    serve.add_argument(
        "--port",
        type=between(0, 65535),
        default=DEFAULT_PORT,
        help="0 picks a free one (default: %(default)s)",
    )
    serve.add_argument(
        "--allow-host",
        action="append",
        default=[],
        type=_host_name,
        metavar="NAME",
        help="let clients call it by this name, such as host.docker.internal; may be repeated",
    )
    serve.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        type=_origin,
        metavar="ORIGIN",
        help="let this page call the API, such as tauri://localhost; may be repeated",
    )
    serve.add_argument(
        "--exit-with-stdin", action="store_true", help="stop when standard input is closed"
    )
    demo = command(commands, "demo", _demo, "open the tutor page on a server and two devices")
    demo.add_argument(
        "--port",
        type=between(0, 65535),
        default=0,
        help="default: the last one used, or a free one",
    )
    demo.add_argument("--model", metavar="NAME", help="the local model (default: as configured)")
    demo.add_argument("--no-browser", action="store_true", help="only print the page's address")


def _serve(args: Namespace) -> None:
    from satchel import Satchel
    from satchel.api.app import create_api
    from satchel.api.guard import Access
    from satchel.base.http import listen, run_until_told

    access = Access(_token(), args.host, tuple(args.allow_origin), tuple(args.allow_host))
    passphrase = os.environ.get(PASSPHRASE) or None  # without it, the page asks
    lifeline = claim_stdin().fileno() if args.exit_with_stdin else None
    with (
        listen(args.host, args.port) as listener,
        Satchel(args.home, passphrase=passphrase, allow_closed=True) as app,
    ):
        api = create_api(app, access)
        _announce(listener, access)
        run_until_told(api, listener, lifeline)


def _demo(args: Namespace) -> None:
    import threading
    import webbrowser
    from urllib.parse import quote

    from satchel.api.guard import Access
    from satchel.base.http import run_until_told, url_of
    from satchel.base.places import home_dir
    from satchel.base.settings import load_config
    from satchel.demo.settings import derive
    from satchel.demo.stage import own_port, staged
    from satchel_models.llama.library import missing_extra

    home, access = home_dir(args.home), Access(_token())
    settings = derive(load_config(home / "config.toml"), args.model)
    folder = home / "demo"
    with (
        own_port(folder, access.host, args.port) as listener,
        staged(folder, settings, access, listener.getsockname()[1]) as api,
    ):
        _announce(listener, access)
        if settings.cloud_model is None:
            say("No cloud provider with a key is configured, so the proxy runs on a local model.")
        if problem := missing_extra():
            say(problem)
        if not args.no_browser:
            page = f"{url_of(listener)}/#token={quote(access.token, safe='')}"
            threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
        run_until_told(api, listener)


def _token() -> str:
    import secrets

    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(32)
    if len(token) > MAX_TOKEN_CHARS or not all("!" <= char <= "~" for char in token):
        raise ConfigError(
            f"{TOKEN_VARIABLE} takes up to {MAX_TOKEN_CHARS:,} ASCII characters, without spaces."
        )
    return token


def _announce(listener: socket, access: Access) -> None:
    """One line for a parent process, and one for a person. A token that was given is not echoed."""
    from satchel.base.http import url_of

    url, made = url_of(listener), not os.environ.get(TOKEN_VARIABLE)
    print_json(
        {"url": url, "port": listener.getsockname()[1], **({"token": access.token} if made else {})}
    )
    sys.stdout.flush()
    page = f"{url}/#token={access.token}" if made else f"{url}/ with the token in ${TOKEN_VARIABLE}"
    say(f"Satchel's page: {page}\nCtrl-C stops it.")


def _host_name(text: str) -> str:
    """As it stands in a Host header, less the port and an IPv6 address's brackets."""
    from ipaddress import ip_address

    if re.fullmatch(r"[\w.-]{1,253}", text, re.ASCII):
        return text.lower()
    try:
        return str(ip_address(text.removeprefix("[").removesuffix("]")))
    except ValueError:
        raise ArgumentTypeError(
            "must be one name or address, without a scheme or a port, such as host.docker.internal"
        ) from None


def _origin(text: str) -> str:
    scheme, _, place = text.rstrip("/").partition("://")
    if not (scheme and place) or "/" in place or "*" in text:
        raise ArgumentTypeError("must be one origin, such as http://localhost:5173")
    return f"{scheme}://{place}".lower()
