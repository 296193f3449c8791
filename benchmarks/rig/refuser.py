"""The least that refusing a request can cost."""


def refuse(environ, start_response):
    environ["wsgi.input"].read()
    start_response("503 Service Unavailable", [])
    return [b"{}"]
