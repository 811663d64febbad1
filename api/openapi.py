"""The OpenAPI description of the operation table."""

from __future__ import annotations

from functools import cache
from typing import Any

from msgspec import json

from ..client.connection import JSON_LINES
from ..client.installation import version
from ..service.uploads import UploadAnswer
from .operations.table import operations
from .responses import ErrorAnswer


@cache
def openapi_document() -> dict[str, Any]:
    table = operations().values()
    types = [ErrorAnswer, UploadAnswer]
    types += [kind for operation in table for kind in (operation.request, operation.answer)]
    schemas, components = json.schema_components(types, ref_template="#/components/schemas/{name}")
    # JSON Schema's patterns are JavaScript's, which spell Python's \Z as $.
    components = json.decode(json.encode(components).replace(rb'\\Z"', b'$"'))
    schema_of = dict(zip(types, schemas, strict=True))

    def route(name: str, description: str, request: object, answer: object, media_type: str) -> dict[str, Any]:
        answered = {"description": "The answer.", "content": {media_type: {"schema": schema_of[answer]}}}
        failed = {"description": "An error.", "content": {"application/json": {"schema": schema_of[ErrorAnswer]}}}
        responses = {"200": answered, "default": failed}
        body = {"required": True, "content": request}
        return {"post": {"operationId": name, "description": description, "requestBody": body, "responses": responses}}

    paths = {
        f"/v1/{operation.name}": route(
            operation.name,
            operation.description,
            {"application/json": {"schema": schema_of[operation.request]}},
            operation.answer,
            JSON_LINES if operation.streams else "application/json",
        )
        for operation in table
    }
    purpose = "Stores a file for an operation that names it by its id."
    paths["/v1/uploads"] = route("upload", purpose, {"application/octet-stream": {}}, UploadAnswer, "application/json")
    paths["/readyz"] = {"get": {"operationId": "ready", "responses": {"200": {"description": "It can answer."}}}}
    paths["/healthz"] = {"get": {"operationId": "health", "responses": {"200": {"description": "The server is up."}}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Anchorline", "version": version()},
        "paths": paths,
        "security": [{"token": []}, {}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }
