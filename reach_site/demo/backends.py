"""Small order, CRM, identity, ticket, HR and deployment services, in memory, on loopback."""

import itertools
import json
import re
import sys
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from reach_site.demo import analyst, model

Record = dict[str, Any]
Answer = tuple[int, Any]

CUSTOMERS = {
    f"C{number}": {
        "id": f"C{number}",
        "name": f"Sample customer {number}",
        "tier": ("gold", "silver", "standard")[number % 3],
        "email": f"customer{number}@example.com",
        "phone": f"(202) 555-01{number:02}",
    }
    for number in range(1, 7)
}
ORDERS = {
    f"A{1000 + number}": {
        "order_no": f"A{1000 + number}",
        "status": ("paid", "shipped", "delivered")[number % 3],
        "customer": f"C{number % 6 + 1}",
        "items": [{"sku": f"SKU-{number % 7}", "qty": number % 4 + 1, "cost_price": 12.5}],
        "total": 49 * (number % 4 + 1),
        "contact_phone": f"(202) 555-01{number % 6 + 1:02}",
    }
    for number in range(1, 41)
}
ACCOUNT_REQUESTS: Counter[str] = Counter()
TROUBLED_TICKETS = {"OPS-99"}
TICKET_NUMBERS = itertools.count(101)


def find(records: dict[str, Record], name: str) -> Answer:
    return (200, records[name]) if name in records else (404, {"error": f"{name} was not found"})


def search_orders(given: Record) -> Answer:
    wanted = given.items()
    return 200, [order for order in ORDERS.values() if all(order.get(k) == v for k, v in wanted)]


def create_order(given: Record) -> Answer:
    if given["customer"] not in CUSTOMERS:
        return 422, {"problems": [{"field": "customer", "why": "no such customer"}]}
    number, item = f"A{1001 + len(ORDERS)}", {"sku": given["sku"], "qty": given.get("qty", 1)}
    ORDERS[number] = {
        "order_no": number,
        "status": "paid",
        "customer": given["customer"],
        "items": [item],
    }
    return 201, ORDERS[number]


def refund_order(given: Record, number: str) -> Answer:
    if number in ORDERS:
        ORDERS[number] |= {"status": "refunded", "refunded": given["amount"]}
    return find(ORDERS, number)


def create_account(given: Record) -> Answer:
    """Busy for each name's first two requests."""
    ACCOUNT_REQUESTS[given["name"]] += 1
    if ACCOUNT_REQUESTS[given["name"]] <= 2:
        return 503, {"error": "the directory is busy"}
    return 201, {"login": given["name"].lower().replace(" ", ".")}


def create_ticket(given: Record) -> Answer:
    return 201, {"key": f"OPS-{next(TICKET_NUMBERS)}", **given}


def update_ticket(given: Record, key: str) -> Answer:
    """Fails once for one ticket, in a way that does not tell whether the write was made."""
    if key in TROUBLED_TICKETS:
        TROUBLED_TICKETS.remove(key)
        return 500, {"error": "the connection to the database was lost"}
    return 200, {"key": key, **given}


ROUTES: dict[str, Any] = {
    "POST /model/chat/completions": model.complete,
    "GET /(?:orders|crm|office)": lambda given: (200, {"status": "ok"}),
    "GET /orders/orders": search_orders,
    "POST /orders/orders": create_order,
    "GET /orders/orders/([^/]+)": lambda given, number: find(ORDERS, number),
    "POST /orders/orders/([^/]+)/refund": refund_order,
    "GET /crm/customers/([^/]+)": lambda given, name: find(CUSTOMERS, name),
    "POST /office/accounts": create_account,
    "POST /office/accounts/([^/]+)/disable": lambda given, login: (200, {"login": login}),
    "POST /office/tickets": create_ticket,
    "POST /office/tickets/([^/]+)": update_ticket,
    "POST /office/(?:hr/messages|deployments)": lambda given: (201, given),
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        given = json.loads(body) if body else dict(parse_qsl(url.query))
        status, data = 404, {"error": "no such route"}
        if url.path == "/analyst/chat/completions":
            status, data = analyst.answer(given, self.headers)
        for pattern, serve in ROUTES.items():
            if found := re.fullmatch(pattern, f"{self.command} {url.path}"):
                status, data = serve(given, *map(unquote, found.groups()))
        # As a real service would, writes take longer than reads.
        time.sleep(0.06 if body else 0.015)
        content = json.dumps(data).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET  # noqa: N815


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
