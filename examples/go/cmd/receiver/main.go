// A Go receiver. It stores each payment event in an inbox directory, for a background job to process.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"example.com/payhook"
)

func main() {
	eventInbox := inbox(getEnv("WEBHOOK_STORE", "inbox"))
	http.Handle("/webhooks", newWebhookHandler(eventInbox, os.Getenv("WEBHOOK_SECRET"), os.Getenv("WEBHOOK_OLD_SECRET")))

	listener, err := net.Listen("tcp", "127.0.0.1:"+getEnv("PORT", "3000"))
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("Listening on http://%s/webhooks", listener.Addr())
	server := http.Server{ReadTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

func newWebhookHandler(eventInbox inbox, secrets ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The signature covers the exact bytes, so read them before decoding.
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			writeJSON(w, http.StatusBadRequest, "error", "unreadable_body")
			return
		}
		event, err := payhook.Verify(body, r.Header, secrets...)
		if err != nil {
			writeVerificationError(w, err)
			return
		}

		// Return 200 for webhook.test and unknown types too, because an error status causes retries.
		outcome := "ignored"
		if event.Type.Known() && event.Type != payhook.WebhookTest {
			if outcome, err = eventInbox.storeEvent(event.ID, body); err != nil {
				log.Printf("%s was not stored: %v", event.ID, err)
				writeJSON(w, http.StatusInternalServerError, "error", "not_stored")
				return
			}
		}
		log.Println(event.ID, event.Type, outcome)
		writeJSON(w, http.StatusOK, "outcome", outcome)
	}
}

func writeVerificationError(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	// A configuration error returns 500, which is retried for 72 hours. The third 400 stops the retries.
	if errors.Is(err, payhook.ErrMissingSecret) {
		status = http.StatusInternalServerError
	}
	log.Printf("rejected: %v", err)
	writeJSON(w, status, "error", err.Error())
}

func writeJSON(w http.ResponseWriter, status int, field, value string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	json.NewEncoder(w).Encode(map[string]string{field: value})
}

func getEnv(name, defaultValue string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return defaultValue
}
