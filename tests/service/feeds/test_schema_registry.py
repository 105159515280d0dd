"""Kafka messages in Schema Registry's wire format, with a registry that follows its API's docs."""

import base64
import io
import json
import threading
from datetime import UTC, date, datetime
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pytest

from prequent_builtin.feeds.kafka import Kafka
from tests.service.feeds.support import LINES, ROWS, is_fault_free, reached, read_on, status, take
from tests.service.support import LAWN, inside

USER_INFO = "key:hunter2/secret"


def record(name, **fields):
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": t} for n, t in fields.items()],
    }


ROW = record("Row", **{name: ["null", "string"] for name in ROWS.columns})
SALE = record(
    "Sale",
    at={"type": "long", "logicalType": "timestamp-millis"},
    day={"type": "int", "logicalType": "date"},
    price={"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2},
    weight="double",
    tag="bytes",
)
SOIL = {"type": "enum", "name": "garden.Soil", "symbols": ["clay", "sand"]}
ROUTES = {
    "/schemas/ids/1": {"schema": json.dumps(ROW)},
    "/schemas/ids/2": {"schema": '{"type": "object"}', "schemaType": "JSON"},
    "/schemas/ids/3": {"schema": 'syntax = "proto3";', "schemaType": "PROTOBUF"},
    "/schemas/ids/4": {"schema": json.dumps(SALE)},
    "/schemas/ids/5": {
        "schema": '["null", "Bed"]',
        "references": [{"name": "Bed", "subject": "beds/all", "version": 2}],
    },
    "/subjects/beds%2Fall/versions/2": {
        "schema": json.dumps(record("Bed", soil="garden.Soil", size="int")),
        "references": [{"name": "garden.Soil", "subject": "soil", "version": 1}],
    },
    "/subjects/soil/versions/1": {"schema": json.dumps(SOIL)},
}


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(path := self.path.partition("?")[0])
        code, body = 200, ROUTES.get(path)
        if (
            self.headers["Authorization"]
            != f"Basic {base64.b64encode(USER_INFO.encode()).decode()}"
        ):
            code, body = 401, {"error_code": 401, "message": "Unauthorized"}
        elif self.server.is_broken:
            code, body = 500, {"error_code": 50001, "message": "Error in the backend datastore"}
        elif body is None:
            code, body = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(code)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        server.asked, server.is_broken = [], False
        server.plain_url = f"http://127.0.0.1:{server.server_port}"
        server.url = server.plain_url.replace("//", "//key:hunter2%2Fsecret@")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def framed(schema_id, value):
    return b"\0" + schema_id.to_bytes(4, "big") + value


def avro(schema_id, schema, value):
    fastavro.schemaless_writer(stream := io.BytesIO(), schema, value)
    return framed(schema_id, stream.getvalue())


def as_avro(line):
    return avro(1, ROW, json.loads(line))


async def test_avro_and_json_give_the_model_of_the_same_rows(db, create, kafka, registry):
    forms = [as_avro, lambda line: framed(2, line), bytes]
    kafka.publish(*(forms[n % 3](line) for n, line in enumerate(LINES)))
    async with inside(db, feed=f"{kafka.setting} registry={registry.url}") as server:
        await server.client.create_model("lawn", **LAWN)
        assert await is_fault_free(server, create)
    assert registry.asked == ["/schemas/ids/1", "/schemas/ids/2"]


async def test_avro_waits_for_a_registry_that_answers(db, kafka, registry):
    kafka.publish(LINES[0], framed(2, LINES[1]), as_avro(LINES[2]), LINES[3])
    async with inside(db, feed=kafka.setting) as server:
        await server.client.create_model("lawn", **LAWN)
        feed = await status(server, lambda feed: feed.state == "failing" or feed.set_aside)
    assert (feed.rows, feed.set_aside, feed.positions) == (2, 0, {"lawn/0": 1})
    assert "offset 2 of partition 0" in feed.error and "registry=" in feed.error
    registry.is_broken = True
    async with inside(db, feed=f"{kafka.setting} registry={registry.url}") as server:
        await status(server, lambda feed: "HTTP 500 for schema 1" in (feed.error or ""))
        registry.is_broken = False
        assert (await reached(server, 4)).set_aside == 0


@pytest.mark.parametrize(
    ("schema_id", "words"), [(3, "is PROTOBUF, not Avro or JSON"), (9, "HTTP 404 for schema 9")]
)
def test_a_schema_that_cannot_be_used_stops_it_unless_skipped(kafka, registry, schema_id, words):
    kafka.publish(b"{}", framed(schema_id, b"\0\x08\x01"), b"[]")
    feed, positions = Kafka("lawn", kafka.brokers, registry=registry.url), {}
    with pytest.raises(LookupError, match=f"{words}.*add {schema_id} to skip_schemas="):
        take(feed, positions, 3)
    assert positions["lawn/0"].offset == 0
    feed.skip_schemas = f"77,{schema_id}"
    assert take(feed, positions, 2)[1] == b"[]"


async def test_only_broken_avro_is_set_aside(db, kafka, registry):
    good = as_avro(LINES[0])
    kafka.publish(good[:-1], good + b"x", framed(1, b"\x7f"), framed(2, b'{"rain'), good)
    async with inside(db, feed=f"{kafka.setting} registry={registry.url}") as server:
        await server.client.create_model("lawn", **LAWN)
        reasons = [kept.reason for kept in (await reached(server, 1)).latest_set_aside]
    assert ["not Avro of schema 1" in reason for reason in reasons] == [True, True, True, False]


def test_references_and_the_registry_of_a_config_file(kafka, registry, tmp_path):
    config = tmp_path / "config"
    config.write_text(f"schema.registry.url={registry.plain_url}/\n")
    kafka.publish(framed(5, bytes([2, 2, 14])))  # the second branch, the second symbol, and 7
    feed = Kafka("lawn", kafka.brokers, config=str(config))
    with pytest.raises(LookupError, match="HTTP 401"):
        take(feed, {}, 1)
    with config.open("a") as file:
        file.write(f"basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info={USER_INFO}\n")
    with feed.open("test", {}):
        assert json.loads(*read_on(feed, {}, 1)) == {"soil": "sand", "size": 7}


async def test_logical_types_become_times_and_numbers(db, kafka, registry):
    sales = [
        {
            "at": datetime.fromtimestamp(1_700_000_000 + 61.5 * n, UTC),
            "day": date(2024, 3, 1),
            "price": Decimal(n * 37 % 1000) / 100,
            "weight": n * 37 % 101 / 10 if n % 9 else float("nan"),
            "tag": bytes([250 + n % 2]),
        }
        for n in range(100)
    ]
    kafka.publish(*(avro(4, SALE, sale) for sale in sales))
    first = take(Kafka("lawn", kafka.brokers, registry=registry.url), {}, 2)[1]
    assert json.loads(first) == {
        "at": "2023-11-14T22:14:21.500000+00:00",
        "day": "2024-03-01",
        "price": "0.37",
        "weight": 3.7,
        "tag": "fb",
    }
    async with inside(db, feed=f"{kafka.setting} registry={registry.url}") as server:
        model = await server.client.create_model("lawn", warmup=100, forgetting="1d")
        feed = await status(server, lambda feed: feed.messages == 100)
        kinds = (await model.info()).kinds
    assert (feed.rows, kinds["price"], kinds["weight"]) == (100, "number", "number")
