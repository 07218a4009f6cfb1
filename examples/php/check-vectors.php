<?php

// Runs the verifier against the published test vectors.

declare(strict_types=1);

require __DIR__ . '/payhook.php';

$published = json_decode(file_get_contents(__DIR__ . '/../test-vectors.json'), true, flags: JSON_THROW_ON_ERROR);
$failures = [];

foreach ($published['vectors'] as $vector) {
    try {
        $event = Payhook\verify($vector['body'], $vector['headers'], $vector['secrets'], $vector['now']);
        $actual = ['id' => $event['id'], 'type' => $event['type']];
    } catch (Payhook\VerificationError $error) {
        $actual = ['error' => $error->reason];
    }
    if ($actual !== $vector['expect']) {
        $failures[] = sprintf('%s: expected %s, got %s', $vector['name'], json_encode($vector['expect']), json_encode($actual));
    }
}

if ([...Payhook\PAYMENT_EVENT_TYPES, 'webhook.test'] !== $published['event_types']) {
    $failures[] = 'The event types differ from the published list.';
}

if ($failures) {
    fwrite(STDERR, implode("\n", $failures) . "\n");
    exit(1);
}
echo count($published['vectors']), " vectors passed\n";
