"""Finds a tool and calls it, with nothing but the standard library.

./reach up --demo
REACH_KEY=$(./reach key support_bot) python3 examples/plain_rest.py
"""

import json
import os
import uuid
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ.get("REACH_URL", "http://127.0.0.1:8080")
AUTHORIZATION = {"Authorization": f"Bearer {os.environ['REACH_KEY']}"}


def api(path, body=None):
    content = json.dumps(body).encode() if body else None
    try:
        with urlopen(Request(f"{URL}/api/v1/{path}", content, AUTHORIZATION)) as response:
            return json.load(response)
    except HTTPError as failure:
        # A call that fails answers with the same envelope.
        return json.load(failure)


[best] = api("tools?q=look+up+an+order+by+its+number&limit=1")["results"]
print("Best tool:", best["tool_id"])

found = api("tools/order_query/call", {"arguments": {"order_no": "A1001"}})
print(found["summary"])

missing = api("tools/order_query/call", {"arguments": {"order_no": "A9999"}})
print("Hint:", missing["error"]["hint"])

# With a key, a write can be sent again and still run once.
order = {"arguments": {"customer": "C2", "sku": "SKU-3"}, "idempotency_key": str(uuid.uuid4())}
for _ in range(2):
    print(api("tools/order_create/call", order)["summary"])
