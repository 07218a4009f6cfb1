package payhook

import (
	"encoding/json"
	"time"
)

// EventType is the type of an event. A custom catalogue can define types other than the constants below.
type EventType string

// The built-in event types. They are distinct names, not aliases.
const (
	PaymentSucceeded EventType = "payment.succeeded"
	PaymentFailed    EventType = "payment.failed"
	PaymentExpired   EventType = "payment.expired"
	PaymentRefunded  EventType = "payment.refunded"
	PaymentPaid      EventType = "payment.paid"
	PaymentReversed  EventType = "payment.reversed"
	PaymentUnderpaid EventType = "payment.underpaid"
	WebhookTest      EventType = "webhook.test"
)

// KnownEventTypes lists the built-in event types.
var KnownEventTypes = []EventType{
	PaymentSucceeded, PaymentFailed, PaymentExpired, PaymentRefunded, PaymentPaid, PaymentReversed, PaymentUnderpaid,
	WebhookTest,
}

// Known reports whether t is one of KnownEventTypes.
func (t EventType) Known() bool {
	for _, knownType := range KnownEventTypes {
		if t == knownType {
			return true
		}
	}
	return false
}

// Event is the body of a webhook.
type Event struct {
	// ID is the deduplication key. It is identical in every attempt and replay.
	ID         string    `json:"id"`
	Type       EventType `json:"type"`
	OccurredAt time.Time `json:"occurred_at"`
	// Data is unparsed, so that no number is rounded. Unmarshal it into your own struct.
	Data json.RawMessage `json:"data"`
}
