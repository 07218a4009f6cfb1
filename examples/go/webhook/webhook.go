// Package webhook verifies the signature of a Payhook webhook. It depends only on the standard library.
package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// SignatureHeader is the name of the request header whose value Verify takes.
const SignatureHeader = "X-Paygate-Signature"

// KnownEventTypes lists the built-in event types. A custom catalogue can define others.
var KnownEventTypes = []string{
	"payment.succeeded", "payment.failed", "payment.expired", "payment.refunded", "payment.paid", "payment.reversed",
	"payment.underpaid", "webhook.test",
}

// Error is a verification failure. Its value is a stable error code.
type Error string

func (e Error) Error() string { return string(e) }

// The errors that Verify returns.
const (
	ErrMissingSecret     Error = "missing_secret"
	ErrMissingHeader     Error = "missing_header"
	ErrMalformedHeader   Error = "malformed_header"
	ErrSignatureMismatch Error = "signature_mismatch"
	ErrStaleTimestamp    Error = "stale_timestamp"
	ErrFutureTimestamp   Error = "future_timestamp"
)

// Verify returns nil if header, the value of SignatureHeader, signs the raw request body with secret, at a time within
// tolerance of now.
func Verify(secret, header string, body []byte, now time.Time, tolerance time.Duration) error {
	if secret = strings.TrimSpace(secret); secret == "" {
		return ErrMissingSecret
	}
	parsedHeader, err := parseSignatureHeader(header)
	if err != nil {
		return err
	}
	switch ageSeconds, limit := now.Unix()-parsedHeader.unixSeconds, int64(tolerance/time.Second); {
	case !parsedHeader.matchesSecret(body, secret):
		return ErrSignatureMismatch
	case ageSeconds > limit:
		return ErrStaleTimestamp
	case ageSeconds < -limit:
		return ErrFutureTimestamp
	}
	return nil
}

type signatureHeader struct {
	timestamp   string // unparsed, because it is part of the signed payload
	unixSeconds int64
	signatures  [][]byte
}

var timestampPattern = regexp.MustCompile(`^[0-9]{1,15}$`)

func parseSignatureHeader(headerValue string) (signatureHeader, error) {
	if headerValue == "" {
		return signatureHeader{}, ErrMissingHeader
	}

	var timestamps []string
	var signatures [][]byte
	for _, field := range strings.Split(headerValue, ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(field), "="); name {
		case "t":
			timestamps = append(timestamps, value)
		case "v1":
			if signature, err := hex.DecodeString(value); err == nil && len(signature) == sha256.Size {
				signatures = append(signatures, signature)
			}
		}
	}
	if len(timestamps) != 1 || !timestampPattern.MatchString(timestamps[0]) || len(signatures) == 0 {
		return signatureHeader{}, ErrMalformedHeader
	}
	unixSeconds, _ := strconv.ParseInt(timestamps[0], 10, 64) // 15 digits always fit in an int64
	return signatureHeader{timestamps[0], unixSeconds, signatures}, nil
}

func (h signatureHeader) matchesSecret(body []byte, secret string) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(h.timestamp + "."))
	mac.Write(body)
	expected := mac.Sum(nil)
	for _, signature := range h.signatures {
		if hmac.Equal(expected, signature) {
			return true
		}
	}
	return false
}
