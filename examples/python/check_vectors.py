"""Runs the verifier against the published test vectors."""

import json
import sys
from pathlib import Path

from payhook import PAYMENT_EVENT_TYPES, VerificationError, verify

published = json.loads((Path(__file__).resolve().parent.parent / "test-vectors.json").read_bytes())
failures = []

for vector in published["vectors"]:
    try:
        event = verify(vector["body"].encode(), vector["headers"], vector["secrets"], vector["now"])
        actual = {"id": event["id"], "type": event["type"]}
    except VerificationError as error:
        actual = {"error": error.code}
    if actual != vector["expect"]:
        failures.append(f"{vector['name']}: expected {vector['expect']}, got {actual}")

if [*PAYMENT_EVENT_TYPES, "webhook.test"] != published["event_types"]:
    failures.append("The event types differ from the published list.")

if failures:
    sys.exit("\n".join(failures))
print(f"{len(published['vectors'])} vectors passed")
