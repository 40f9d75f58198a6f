"""A Schema Registry on loopback, with only the calls that a reader makes."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro


class MockRegistry:
    def __init__(self):
        self.answers = {}
        self.outage = None  # a status and a body, given to every request while it is set
        self.authorizations = []
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.authorizations.append(self.headers["Authorization"])
                found = registry.answers.get(self.path.partition("?")[0])
                absent = 404, {"error_code": 40403, "message": "Schema not found"}
                status, body = registry.outage or ((200, found) if found else absent)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def serializer(self, schema, *references):
        """Registers a schema, and gives a function that frames data in it."""
        number, named, listed = len(self.answers) + 1, {}, []
        for other in references:
            fastavro.parse_schema(other, named)
            reference = {"name": other["name"], "subject": other["name"], "version": 1}
            listed.append(reference)
            answer = reference | {"id": 1000 + number, "schema": json.dumps(other)}
            self.answers[f"/subjects/{other['name']}/versions/1"] = answer
        parsed = fastavro.parse_schema(schema, named)
        answer = {"schema": json.dumps(schema), "references": listed}
        self.answers[f"/schemas/ids/{number}"] = answer

        def serialize(data):
            body = io.BytesIO()
            fastavro.schemaless_writer(body, parsed, data)
            return b"\0" + number.to_bytes(4) + body.getvalue()

        return serialize


def avro_record(name, /, **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}
