"""A Flask receiver. It stores each payment event in an inbox table, for a background job to process."""

import os
import sqlite3
from contextlib import closing

from flask import Flask, request

from payhook import PAYMENT_EVENT_TYPES, VerificationError, verify

SECRETS = [os.environ.get("WEBHOOK_SECRET"), os.environ.get("WEBHOOK_OLD_SECRET")]
DATABASE_PATH = os.environ.get("WEBHOOK_STORE", "inbox.db")

app = Flask(__name__)
app.config["MAX_CONTENT_LENGTH"] = 1024 * 1024
app.logger.setLevel("INFO")


@app.post("/webhooks")
def handle_webhook():
    # The signature covers the exact bytes, so this reads get_data() and not get_json().
    body = request.get_data()
    event = verify(body, request.headers, SECRETS)

    # Return 200 for webhook.test and unknown types too, because an error status causes retries.
    outcome = store_event(event, body) if event["type"] in PAYMENT_EVENT_TYPES else "ignored"
    app.logger.info("%s %s %s", event["id"], event["type"], outcome)
    return {"outcome": outcome}


@app.errorhandler(VerificationError)
def handle_verification_error(error):
    app.logger.warning("rejected: %s", error.code)
    return {"error": error.code}, error.status


def store_event(event, body):
    """Commits before the response is sent, because Payhook does not retry after a 200. An exception becomes a 500."""
    with closing(sqlite3.connect(DATABASE_PATH)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS inbox (id TEXT PRIMARY KEY, body TEXT NOT NULL, handled_at TEXT)")
        row = (event["id"], body.decode())
        row_count = db.execute("INSERT INTO inbox (id, body) VALUES (?, ?) ON CONFLICT DO NOTHING", row).rowcount
    return "accepted" if row_count else "duplicate"
