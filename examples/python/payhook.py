"""Verifies Payhook's webhooks. It depends only on the standard library."""

import hashlib
import hmac
import json
import re
import time
from decimal import Decimal

TOLERANCE_SECONDS = 300

PAYMENT_EVENT_TYPES = (
    "payment.succeeded",
    "payment.failed",
    "payment.expired",
    "payment.refunded",
    "payment.paid",
    "payment.reversed",
    "payment.underpaid",
)


class VerificationError(Exception):
    """A failed verification. `code` is a stable error code, and `status` is the HTTP response status."""

    def __init__(self, code):
        super().__init__(code)
        self.code = code
        # A configuration error returns 500, which is retried for 72 hours. The third 400 stops the retries.
        self.status = 500 if code == "missing_secret" else 400


def verify(body, headers, secrets, now=None):
    """Returns the event in `body`, the raw request body.

    Raises VerificationError unless the signature matches one of `secrets` and the timestamp is within
    TOLERANCE_SECONDS of `now`.
    """
    # Iterating over a single string would treat each character as a secret.
    secrets = [secrets] if isinstance(secrets, str) else secrets
    keys = [secret.strip().encode() for secret in secrets if secret and secret.strip()]
    if not keys:
        raise VerificationError("missing_secret")

    timestamp, signatures = _parse_signature_header(headers)
    signed_payload = f"{timestamp}.".encode() + body
    digests = [hmac.digest(key, signed_payload, hashlib.sha256) for key in keys]
    if not any(hmac.compare_digest(digest, signature) for digest in digests for signature in signatures):
        raise VerificationError("signature_mismatch")

    age_seconds = (time.time() if now is None else now) - int(timestamp)
    if abs(age_seconds) > TOLERANCE_SECONDS:
        raise VerificationError("stale_timestamp" if age_seconds > 0 else "future_timestamp")
    return _parse_event(body)


def _parse_signature_header(headers):
    lowercase_headers = {name.lower(): value for name, value in headers.items()}
    # Both headers sign the same payload. During a rotation, only the first has the new secret's signature.
    header = lowercase_headers.get("x-paygate-signature") or lowercase_headers.get("x-pgw-signature")
    if not header:
        raise VerificationError("missing_header")

    fields = [field.strip() for field in header.split(",")]
    timestamps = [field[2:] for field in fields if field.startswith("t=")]
    signatures = [bytes.fromhex(field[3:]) for field in fields if re.fullmatch("v1=[0-9a-fA-F]{64}", field)]
    if len(timestamps) != 1 or not re.fullmatch("[0-9]{1,15}", timestamps[0]) or not signatures:
        raise VerificationError("malformed_header")
    return timestamps[0], signatures


def _parse_event(body):
    try:
        event = json.loads(body, parse_float=Decimal)
    except ValueError as error:
        raise VerificationError("malformed_event") from error
    match event:
        case {"id": str(), "event_id": str(), "type": str(), "occurred_at": str(), "data": dict()}:
            return event
    raise VerificationError("malformed_event")
