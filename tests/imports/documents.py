"""Small descriptions, written briefly."""

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
STRINGS = {"type": "array", "items": STRING}


def described(paths, schemas=None, version="3.0.3", **more):
    return {"openapi": version, "paths": paths, "components": {"schemas": schemas or {}}, **more}


def one(method="post", path="/things", schemas=None, version="3.0.3", **operation):
    """A description whose only operation is called op."""
    return described({path: {method: {"operationId": "op", **operation}}}, schemas, version)


def swagger(method="post", path="/things", **operation):
    return {"swagger": "2.0", "paths": {path: {method: {"operationId": "op", **operation}}}}


def body(schema, kind="application/json", required=True, **media):
    return {"required": required, "content": {kind: {"schema": schema, **media}}}


def parameter(name, location="query", schema=STRING, **more):
    return {"name": name, "in": location, "schema": schema, **more}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}
