<?php

// Verifies Payhook's webhooks. It requires PHP 8.1 and no packages.

declare(strict_types=1);

namespace Payhook;

const TOLERANCE_SECONDS = 300;

const PAYMENT_EVENT_TYPES = [
    'payment.succeeded',
    'payment.failed',
    'payment.expired',
    'payment.refunded',
    'payment.paid',
    'payment.reversed',
    'payment.underpaid',
];

/** A failed verification. `reason` is a stable error code, and `status` is the HTTP response status. */
final class VerificationError extends \RuntimeException
{
    public readonly int $status;

    public function __construct(public readonly string $reason)
    {
        parent::__construct($reason);
        // A configuration error returns 500, which is retried for 72 hours. The third 400 stops the retries.
        $this->status = $reason === 'missing_secret' ? 500 : 400;
    }
}

/**
 * Returns the event in `$body`, the raw request body, if its signature matches one of `$secrets` and its
 * timestamp is within TOLERANCE_SECONDS of `$now`.
 *
 * @param array<string, string> $headers
 * @param list<string|false|null> $secrets Unset and blank values are ignored.
 */
function verify(string $body, array $headers, #[\SensitiveParameter] array $secrets, ?int $now = null): array
{
    $keys = array_diff(array_map(fn ($secret) => trim((string) $secret), $secrets), ['']);
    if (!$keys) {
        throw new VerificationError('missing_secret');
    }

    [$timestamp, $signatures] = parseSignatureHeader($headers);
    $hasMatch = false;
    foreach ($keys as $key) {
        $expected = hash_hmac('sha256', "$timestamp.$body", $key);
        foreach ($signatures as $signature) {
            $hasMatch = $hasMatch || hash_equals($expected, strtolower($signature));
        }
    }
    if (!$hasMatch) {
        throw new VerificationError('signature_mismatch');
    }

    $ageSeconds = ($now ?? time()) - (int) $timestamp;
    if (abs($ageSeconds) > TOLERANCE_SECONDS) {
        throw new VerificationError($ageSeconds > 0 ? 'stale_timestamp' : 'future_timestamp');
    }
    return parseEvent($body);
}

/** @return array{string, string[]} The timestamp and the signatures. */
function parseSignatureHeader(array $headers): array
{
    $lowercaseHeaders = array_change_key_case($headers);
    // Both headers sign the same payload. During a rotation, only the first has the new secret's signature.
    $header = ($lowercaseHeaders['x-paygate-signature'] ?? '') ?: ($lowercaseHeaders['x-pgw-signature'] ?? '');
    if ($header === '') {
        throw new VerificationError('missing_header');
    }

    $fields = array_map('trim', explode(',', $header));
    $timestamps = array_values(preg_filter('/^t=/', '', $fields));
    $signatures = preg_filter('/^v1=([0-9a-fA-F]{64})$/', '$1', $fields);
    if (count($timestamps) !== 1 || !preg_match('/^[0-9]{1,15}$/', $timestamps[0]) || !$signatures) {
        throw new VerificationError('malformed_header');
    }
    return [$timestamps[0], $signatures];
}

function parseEvent(string $body): array
{
    // JSON allows a lone surrogate, as in a string truncated inside an emoji, but json_decode rejects it.
    $json = preg_replace_callback(
        '/\\\\(?:ud[89ab]..\\\\ud[c-f]..|(ud[89a-f]..)|.)/i',
        fn ($escape) => isset($escape[1]) ? '\ufffd' : $escape[0],
        $body,
    );
    $event = json_decode($json, true, flags: JSON_BIGINT_AS_STRING);
    $missingFields = array_filter(['id', 'event_id', 'type', 'occurred_at'], fn ($name) => !is_string($event[$name] ?? null));
    if ($missingFields || !is_array($event['data'] ?? null)) {
        throw new VerificationError('malformed_event');
    }
    return $event;
}
