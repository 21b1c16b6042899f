"""The OpenAPI document. It takes a second to build, so that waits until it is first asked for."""

import inspect
import re
from collections.abc import Iterable
from functools import reduce
from importlib.metadata import version
from operator import or_
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from fastapi import APIRouter, Body, Path, Query
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ConfigDict, Field, create_model
from starlette.responses import Response

from rota_api.http import errors
from rota_api.http.route import Route
from rota_api.views import View

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_SECURITY: dict[str, list[dict[str, list[str]]]] = {
    "member": [{"member": []}],
    "operator": [{"operator": []}],
    "anyone": [],
}


class Fault(View):
    field: str
    """A dotted path from the top of the body."""
    message: str


class Problem(View):
    title: str
    status: int
    code: str
    detail: str
    errors: list[Fault] | None = None


def document(routes: Iterable[Route]) -> dict[str, Any]:
    router = APIRouter()
    for route in routes:
        _describe(router, route)
    spec = get_openapi(
        title="Rota",
        version=version("rota"),
        summary="Runs AI agents unattended: on a schedule, on a webhook, or when an email arrives.",
        routes=router.routes,
        separate_input_output_schemas=False,
    )
    for path in spec["paths"].values():
        for operation in path.values():
            refusal = operation["responses"]["default"]
            refusal["content"] = {errors.MEDIA_TYPE: refusal["content"]["application/json"]}
    bearer = {"type": "http", "scheme": "bearer"}
    spec["components"]["securitySchemes"] = {"member": bearer, "operator": bearer}
    return spec


def _describe(router: APIRouter, route: Route) -> None:
    """Add a stand-in whose signature tells FastAPI what the route takes and gives."""
    hints: dict[str, Any] = dict.fromkeys(
        re.findall(r"{(\w+)}", route.path), Annotated[str, Path()]
    )
    name = re.sub(r"\W+", "_", f"{route.method.lower()}{route.path}").strip("_")
    if route.query:
        hints["query"] = Annotated[route.query, Query()]
    if route.takes:
        hints["body"] = Annotated[_body(route, name), Body()]

    async def stand_in() -> None: ...

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [inspect.Parameter(k, keyword, annotation=hint) for k, hint in hints.items()]
    stand_in.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    answers = _choices(get_type_hints(route.function)["return"])
    extra: dict[str, Any] = {"security": _SECURITY[route.who]}
    if "content" in route.parameters:
        extra["requestBody"] = {"required": True, "content": _BINARY}
    if Response in answers:
        other = {"text/event-stream": {}} if len(answers) > 1 else _BINARY
        extra["responses"] = {"200": {"content": other}}
    router.add_api_route(
        f"/v1{route.path}",
        stand_in,
        methods=[route.method],
        status_code=route.status,
        operation_id=name,
        summary=f"{route.method} /v1{route.path}",
        description=inspect.getdoc(route.function),
        tags=[route.path.split("/")[1]],
        response_model=answers[0] if issubclass(answers[0], BaseModel) else None,
        responses={"default": {"model": Problem, "description": "A refusal."}},
        openapi_extra=extra,
    )


def _body(route: Route, name: str) -> Any:
    """Each shape of the first model, with the fields of the others."""
    shapes, *others = route.takes
    choices, bodies = _choices(shapes), []
    for shape in choices:
        fields: dict[str, Any] = {}
        for model in (shape, *others):
            for key, field in model.model_fields.items():
                said = field.asdict()["attributes"]
                if route.is_edit:  # What is left out stays as it is, so no default applies.
                    said |= {"default": None, "default_factory": None}
                fields[key] = (field.rebuild_annotation(), Field(**said))
        title = name.title().replace("_", "") + (shape.__name__ if len(choices) > 1 else "")
        config = ConfigDict(extra=shape.model_config.get("extra"))
        bodies.append(create_model(title, __config__=config, **fields))
    return reduce(or_, bodies)


def _choices(hint: Any) -> tuple[Any, ...]:
    if get_origin(hint) is Annotated:
        return _choices(get_args(hint)[0])
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
