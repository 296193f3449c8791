"""Describes a typed query for the API's documentation."""

from drf_spectacular.utils import OpenApiParameter

from executor.api.rest.shapes import Query


def parameters_of(query: type[Query]) -> list[OpenApiParameter]:
    parameters = []
    for name, schema in query.model_json_schema()["properties"].items():
        description = schema.pop("description", "")
        given = schema["anyOf"][0] if "anyOf" in schema else schema
        parameters.append(OpenApiParameter(name, given, description=description))
    return parameters
