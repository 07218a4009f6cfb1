// Package payhook verifies a webhook request against one or more secrets, and parses its event.
package payhook

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"example.com/payhook/webhook"
)

// ToleranceSeconds is the maximum absolute difference between a request's timestamp and the current time.
const ToleranceSeconds = 300

// Error is a verification failure. Its value is a stable error code.
type Error = webhook.Error

// The errors that Verify returns.
const (
	ErrMissingSecret           = webhook.ErrMissingSecret
	ErrMissingHeader           = webhook.ErrMissingHeader
	ErrMalformedHeader         = webhook.ErrMalformedHeader
	ErrSignatureMismatch       = webhook.ErrSignatureMismatch
	ErrStaleTimestamp          = webhook.ErrStaleTimestamp
	ErrFutureTimestamp         = webhook.ErrFutureTimestamp
	ErrMalformedEvent    Error = "malformed_event"
)

// Verify returns the event in body, the raw request body, if its signature matches one of secrets and its timestamp
// is within ToleranceSeconds. Blank secrets are ignored.
func Verify(body []byte, header http.Header, secrets ...string) (Event, error) {
	return VerifyAt(time.Now(), body, header, secrets...)
}

// VerifyAt is Verify with now as the current time.
func VerifyAt(now time.Time, body []byte, header http.Header, secrets ...string) (Event, error) {
	// Both headers sign the same payload. During a rotation, only the first has the new secret's signature.
	headerValue := header.Get(webhook.SignatureHeader)
	if headerValue == "" {
		headerValue = header.Get("X-PGW-Signature")
	}

	var err error = ErrMissingSecret
	for _, secret := range secrets {
		if strings.TrimSpace(secret) != "" && (err == ErrMissingSecret || err == ErrSignatureMismatch) {
			err = webhook.Verify(secret, headerValue, body, now, ToleranceSeconds*time.Second)
		}
	}
	if err != nil {
		return Event{}, err
	}

	var event Event
	if json.Unmarshal(body, &event) != nil || event.ID == "" || event.Type == "" || event.Data == nil {
		return Event{}, ErrMalformedEvent
	}
	return event, nil
}
