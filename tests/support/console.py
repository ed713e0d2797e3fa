"""The console's routes, as its pages call them."""

import http.client
import json
from urllib.parse import urlencode

from support import PATIENCE_SECONDS
from support.rights import password_of

API = "/console/api"
HEADER = "X-Weir-Console"


def exchange_with_headers(admin, method, path, body=None):
    """The response, whose `reply` is its body."""
    if admin.tls:
        connection = http.client.HTTPSConnection(admin.host, admin.port, context=admin.tls)
    else:
        connection = http.client.HTTPConnection(admin.host, admin.port, PATIENCE_SECONDS)
    connection.request(method, path, body and json.dumps(body), admin.headers)
    with connection.getresponse() as response:
        response.reply = response.read()
    connection.close()
    return response


def signed_in_by(admin, response):
    assert response.status == 200, response.reply
    cookie = response.getheader("Set-Cookie")
    visitor = admin.with_header("Cookie", f"other=1; {cookie.partition(';')[0]}")
    visitor = visitor.with_header(HEADER, json.loads(response.reply)["token"])
    visitor.attributes = set(cookie.split("; ")[1:])
    return visitor


def sign_in(admin, user):
    caller = admin.as_user(user, password_of(user))
    return signed_in_by(admin, exchange_with_headers(caller, "POST", f"{API}/session"))


def kafka(visitor, api, **body):
    return visitor.call("POST", f"{API}/kafka/{api}", body)


def records_path(topic, end, start=0, limit=100, search=""):
    query = {"partition": 0, "from": start, "to": end, "limit": limit, "search": search}
    return f"{API}/records/{topic}?{urlencode(query)}"


def search(visitor, topic, end, start=0, text=""):
    found = []
    while start < end:
        page = visitor.get(records_path(topic, end, start, search=text))
        found, start = found + page["records"], page["next"]
    return found


def as_text(text):
    return {"format": "text", "text": text}
