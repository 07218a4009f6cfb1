package main

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
)

// An inbox is a directory with one file per event. It replaces a database table, because Go includes no SQL driver.
// Truncate a file after processing its event, but do not delete it: the file name is the deduplication key.
type inbox string

// storeEvent syncs body to disk before the response is sent, because Payhook does not retry after a 200.
func (directory inbox) storeEvent(id string, body []byte) (outcome string, err error) {
	if err := os.MkdirAll(string(directory), 0o700); err != nil {
		return "", err
	}
	tempFile, err := os.CreateTemp(string(directory), "*.tmp")
	if err != nil {
		return "", err
	}
	defer os.Remove(tempFile.Name())
	defer tempFile.Close()
	if _, err := tempFile.Write(body); err != nil {
		return "", err
	}
	if err := tempFile.Sync(); err != nil {
		return "", err
	}

	// Link is atomic and fails if the name exists, like an insert with a unique key.
	err = os.Link(tempFile.Name(), filepath.Join(string(directory), url.PathEscape(id)+".json"))
	if errors.Is(err, fs.ErrExist) {
		return "duplicate", nil
	}
	return "accepted", err
}
