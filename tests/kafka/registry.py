"""A Schema Registry on loopback, with only the calls that a reader and a writer make."""

import io
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import fastavro
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    text_format,
    timestamp_pb2,
    wrappers_pb2,
)
from google.protobuf.message_factory import GetMessageClass
from google.type import date_pb2

_NO_LOOKUP = {"subject.name.strategy.type": "TOPIC"}


class MockRegistry:
    def __init__(self):
        self.answers = {}
        self.outage = None  # a status and a body, given to every request while it is set
        self.authorizations, self.paths = [], []
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                registry.authorizations.append(self.headers["Authorization"])
                path, _, query = unquote(self.path).partition("?")
                registry.paths.append(path)
                found = registry.answers.get(path)
                if found and found.get("schemaType") == "PROTOBUF" and "=serialized" not in query:
                    found = found | {"schema": 'syntax = "proto3";'}
                # The real one has no route for a number that is no 32-bit integer.
                is_routed = int(path.rpartition("/")[2]) < 2**31
                absent = 404, {"error_code": 40403 if is_routed else 404, "message": "Not found"}
                self.answer(*registry.outage or ((200, found) if found else absent))

            def do_POST(self):
                """Registers a schema, or looks it up. Each subject has one version."""
                subject = unquote(self.path.partition("?")[0].split("/")[2])
                schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                schema |= {"id": len(registry.answers) + 1, "subject": subject, "version": 1}
                schema = registry.answers.setdefault(f"/subjects/{subject}/versions/1", schema)
                registry.answers[f"/schemas/ids/{schema['id']}"] = schema
                self.answer(200, schema)

            def answer(self, status, body):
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

    def protobuf_serializer(self, kind, part="value"):
        """Confluent's own, for messages of this class."""
        write = ProtobufSerializer(kind, SchemaRegistryClient({"url": self.url}), _NO_LOOKUP)
        return lambda message: write(message, SerializationContext("protobuf", part))

    def json_serializer(self, part="value"):
        """Confluent's own, for any object."""
        schema = json.dumps({"title": "Row", "type": "object"})
        write = JSONSerializer(schema, SchemaRegistryClient({"url": self.url}), conf=_NO_LOOKUP)
        return lambda data: write(data, SerializationContext("json", part))


def avro_record(name, /, **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


_PLACES = """
name: "places.proto" syntax: "proto3" package: "crm"
message_type { name: "Address" field { name: "city" number: 1 type: TYPE_STRING } }
"""
_PEOPLE = """
name: "people.proto" syntax: "proto3" package: "crm"
dependency: ["places.proto", "google/type/date.proto"]
dependency: ["google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
enum_type { name: "Tier" value { name: "NONE" number: 0 } value { name: "GOLD" number: 1 } }
message_type { name: "Unused" }
message_type { name: "Events" nested_type {
  name: "Person"
  field { name: "id" number: 1 type: TYPE_INT64 }
  field { name: "name" number: 2 type: TYPE_STRING }
  field { name: "tags" number: 3 type: TYPE_STRING label: LABEL_REPEATED }
  field { name: "tier" number: 4 type_name: ".crm.Tier" }
  field { name: "labels" number: 5 type_name: "LabelsEntry" label: LABEL_REPEATED }
  field { name: "home" number: 6 type_name: ".crm.Address" }
  field { name: "born" number: 7 type_name: ".google.type.Date" }
  field { name: "seen" number: 8 type_name: ".google.protobuf.Timestamp" }
  field { name: "phone" number: 9 type_name: ".google.protobuf.StringValue" }
  field { name: "left" number: 10 type_name: ".google.protobuf.Timestamp" }
  nested_type { name: "LabelsEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING }
    field { name: "value" number: 2 type: TYPE_STRING } }
} }
"""


def person_class():
    """A nested message that is not its file's first, and has imports."""
    return message_class("crm.Events.Person", _PLACES, _PEOPLE)


def message_class(name, *files):
    """What protoc would make of these descriptors."""
    pool = descriptor_pool.DescriptorPool()
    for module in (timestamp_pb2, wrappers_pb2, date_pb2):
        pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    for text in files:
        pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
    return GetMessageClass(pool.FindMessageTypeByName(name))
