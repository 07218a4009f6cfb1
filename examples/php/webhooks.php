<?php

// A PHP receiver. It stores each payment event in an inbox table, for a background job to process.

declare(strict_types=1);

// With display_errors enabled, PHP responds to an uncaught error with 200, and the event would be lost.
http_response_code(500);

require __DIR__ . '/payhook.php';

// The signature covers the exact bytes, so this reads php://input and not $_POST.
$body = file_get_contents('php://input');
try {
    $event = Payhook\verify($body, getallheaders(), [getenv('WEBHOOK_SECRET'), getenv('WEBHOOK_OLD_SECRET')]);
} catch (Payhook\VerificationError $error) {
    error_log("rejected: $error->reason");
    sendJson($error->status, ['error' => $error->reason]);
}

// Return 200 for webhook.test and unknown types too, because an error status causes retries.
$outcome = in_array($event['type'], Payhook\PAYMENT_EVENT_TYPES, true) ? storeEvent($event, $body) : 'ignored';
error_log("{$event['id']} {$event['type']} $outcome");
sendJson(200, ['outcome' => $outcome]);

/** Commits before the response is sent, because Payhook does not retry after a 200. */
function storeEvent(array $event, string $body): string
{
    // In production, store this file outside the document root.
    $db = new PDO('sqlite:' . (getenv('WEBHOOK_STORE') ?: 'inbox.db'));
    $db->exec('CREATE TABLE IF NOT EXISTS inbox (id TEXT PRIMARY KEY, body TEXT NOT NULL, handled_at TEXT)');
    $insert = $db->prepare('INSERT INTO inbox (id, body) VALUES (?, ?) ON CONFLICT DO NOTHING');
    $insert->execute([$event['id'], $body]);
    return $insert->rowCount() ? 'accepted' : 'duplicate';
}

function sendJson(int $status, array $body): never
{
    http_response_code($status);
    header('Content-Type: application/json');
    exit(json_encode($body));
}
