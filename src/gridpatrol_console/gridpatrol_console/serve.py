"""Open the operator's console on some records."""

import gc
import socket
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

import uvicorn

from gridpatrol.errors import UsageError
from gridpatrol.storage.database import Records
from gridpatrol_console.app import make_app
from gridpatrol_console.context import Console
from gridpatrol_console.guard import LOOPBACK
from gridpatrol_console.users import Users


class _Server(uvicorn.Server):
    """A server that prints its address only once it answers requests and can shut down cleanly on Ctrl-C."""

    def __init__(self, config: uvicorn.Config, address: str, token: str | None) -> None:
        super().__init__(config)
        self._address, self._token = address, token

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            link = f"\nTo act on alerts, open {self._address}?token={self._token}" if self._token else ""
            print(f"The console is at {self._address}{link}", flush=True)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("records", metavar="DIR", help="an output folder, or a postgresql:// URL")
    parser.add_argument("--site", type=Path, metavar="FILE", help="for the map, the plan and teaching")
    parser.add_argument("--rules", default="dlt664", help="the rule set that the site's parts are checked against")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one (default: 8000)")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a name that browsers call it by"
    )
    parser.add_argument(
        "--users", type=Path, metavar="FILE", help="demand a login; 'gridpatrol add-user' makes the file"
    )
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"), help="serve HTTPS with these PEM files")
    parser.add_argument(
        "--plain-http", action="store_true", help="do without --tls, behind a proxy or VPN that encrypts"
    )


def run(args: Namespace) -> int:
    hosts = {*LOOPBACK, *(name.lower() for name in (args.host, *args.allow_host))}
    if hosts - set(LOOPBACK) and not args.users:
        raise UsageError(
            "beyond this computer, the console needs a login: give --users FILE, made by 'gridpatrol add-user'"
        )
    if args.host not in LOOPBACK and not (args.tls or args.plain_http):
        raise UsageError("passwords would cross the network readable: give --tls, or --plain-http where a VPN encrypts")
    if not 0 <= args.port < 2**16:
        raise UsageError("a port is a number from 0 to 65535")
    with closing(Records.open(args.records, create=False)) as records:
        console = Console(records, args.site, args.rules, args.users and Users(args.users))
        app = make_app(console, hosts)
        certificate, key = args.tls or (None, None)
        config = uvicorn.Config(
            app, log_level="warning", ssl_certfile=certificate, ssl_keyfile=key, server_header=False
        )
        config.load()
        # Exempt what is loaded so far from garbage collection. Scanning the libraries and the site would otherwise
        # delay every few pages.
        gc.freeze()
        family, name = (socket.AF_INET6, f"[{args.host}]") if ":" in args.host else (socket.AF_INET, args.host)
        with socket.create_server((args.host, args.port), family=family) as listening:
            listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            address = f"{[*args.allow_host, name][0]}:{listening.getsockname()[1]}"
            scheme = "https" if args.tls else "http"
            _Server(config, f"{scheme}://{address}/", None if args.users else console.token).run([listening])
    return 0
