package payhook_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"testing"
	"time"

	"example.com/payhook"
	"example.com/payhook/webhook"
)

type verificationResult struct{ ID, Type, Error string }

func TestPublishedVectors(t *testing.T) {
	var published struct {
		EventTypes []payhook.EventType `json:"event_types"`
		Vectors    []struct {
			Name, Body string
			Headers    map[string]string
			Secrets    []string
			Now        int64
			Expect     verificationResult
		}
	}
	content, err := os.ReadFile("../test-vectors.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(content, &published); err != nil {
		t.Fatal(err)
	}

	for _, vector := range published.Vectors {
		header := http.Header{}
		for name, value := range vector.Headers {
			header.Set(name, value)
		}
		event, err := payhook.VerifyAt(time.Unix(vector.Now, 0), []byte(vector.Body), header, vector.Secrets...)
		actual := verificationResult{ID: event.ID, Type: string(event.Type)}
		if err != nil {
			actual.Error = err.Error()
		}
		if actual != vector.Expect {
			t.Errorf("%s: expected %+v, got %+v", vector.Name, vector.Expect, actual)
		}
	}
	if !reflect.DeepEqual(payhook.KnownEventTypes, published.EventTypes) ||
		fmt.Sprint(webhook.KnownEventTypes) != fmt.Sprint(published.EventTypes) {
		t.Error("The event types differ from the published list.")
	}
	if !t.Failed() {
		t.Logf("%d vectors passed", len(published.Vectors))
	}
}
