"""The memory's verbs, with the arguments and results that they have over MCP."""

from typing import Any

from satchel.api.routes import App, group
from satchel.memory import wording
from satchel.memory.records import to_wire
from satchel.memory.verbs import Verb, Verbs, arguments_schema, offered

routes = group("memory", "/memory")


def _add_route(name: str, verb: Verb) -> None:
    def call(app: App, arguments: dict[str, Any] | None = None) -> Any:
        verbs = Verbs(app.memory, read_only=False, workspace=True)
        return to_wire(verbs.call(name, arguments or {}))

    body = {"content": {"application/json": {"schema": arguments_schema(verb)}}}
    routes.add_api_route(
        f"/{name}",
        call,
        methods=["POST"],
        name=f"memory_{name}",
        description=wording.VERBS[name],
        openapi_extra={"requestBody": body},
    )


for _name, _verb in offered("--workspace").items():
    _add_route(_name, _verb)
