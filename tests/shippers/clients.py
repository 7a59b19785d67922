"""Sends events with one of the Python libraries: clients.py CLIENT ORIGIN TOKEN."""

import logging
import sys
from urllib.parse import urlsplit

import elasticsearch
import elasticsearch.helpers
import logging_loki
from humiolib.HumioClient import HumioClient, HumioIngestClient
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from splunk_handler import SplunkHandler

ISO = "2026-03-04T05:06:07Z"
SECONDS = 1772600767


def with_elasticsearch(origin, token):
    client = elasticsearch.Elasticsearch(origin, basic_auth=("kerf", token), http_compress=True)
    assert client.ping()
    actions = [
        {"_index": "web", "@timestamp": ISO, "user": {"name": "Zoë"}},
        {"_op_type": "delete", "_index": "web", "_id": "1"},
        {"_op_type": "create", "_index": "db", "@timestamp": ISO, "n": 2},
    ]
    stored, errors = elasticsearch.helpers.bulk(client, actions, raise_on_error=False)
    assert (stored, [error["delete"]["status"] for error in errors]) == (2, [400]), errors
    by_key = elasticsearch.Elasticsearch(origin, api_key=("id", token))
    assert by_key.index(index="web", document={"@timestamp": ISO, "n": 3})["result"] == "created"


def with_humiolib(origin, token):
    client = HumioIngestClient(base_url=origin, ingest_token=token)
    event = {"timestamp": SECONDS * 1000, "attributes": {"user": {"name": "Zoë"}}}
    client.ingest_json_data([{"tags": {"host": "web1"}, "events": [event]}])
    client.ingest_messages([f"{ISO} ERROR card declined"], fields={"zone": "eu"})
    by_name = HumioClient(base_url=origin, repository="humiolib", user_token=token)
    assert by_name.get_status()["status"] == "OK"
    by_name.ingest_json_data([{"events": [{"timestamp": ISO, "rawstring": "by name"}]}])


def with_opentelemetry(origin, token):
    headers = {"Authorization": f"Bearer {token}"}
    exporter = OTLPLogExporter(f"{origin}/v1/logs", headers=headers, compression=Compression.Gzip)
    provider = LoggerProvider(resource=Resource.create({"service.name": "shop"}))
    provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
    logger = provider.get_logger("checkout", "1.2")
    logger.emit(
        timestamp=SECONDS * 10**9,
        severity_number=SeverityNumber.ERROR,
        body="card declined",
        attributes={"amount": 1.5, "retry": False, "items": ["a", "b"], "balance": -3},
    )
    logger.emit(observed_timestamp=(SECONDS + 1) * 10**9, body={"user": {"name": "Zoë"}})
    provider.shutdown()


def with_splunk_handler(origin, token):
    address = urlsplit(origin)
    handler = SplunkHandler(
        address.hostname, address.port, token, "web", protocol="http", allow_overrides=True
    )
    logger = logger_with(handler)
    logger.error("ERROR card declined user=Zoë", extra={"_time": SECONDS + 0.25, "_host": "web1"})
    logger.error('{"n": 2}', extra={"_time": SECONDS + 1})
    handler.force_flush()


def with_logging_loki(origin, token):
    url = f"{origin}/loki/api/v1/push"
    handler = logging_loki.LokiHandler(url, {"job": "web"}, auth=("kerf", token), version="1")
    # The library takes no time but the present, which must win over the one in the line.
    logger_with(handler).error(f"{ISO} declined user=Zoë", extra={"tags": {"zone": "eu"}})


def logger_with(handler):
    logger = logging.getLogger("shop")
    logger.addHandler(handler)
    return logger


globals()[f"with_{sys.argv[1]}"](*sys.argv[2:])
