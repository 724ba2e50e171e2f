// Package babel recognises and resets a BabelQueue envelope that is already
// scanned. Package envelope is its public API.
package babel

import (
	"errors"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// Envelope holds the fields read from a body. A field that it lacks is empty.
type Envelope struct {
	Job, TraceID string
	// ID, Queue, Lang and CreatedAt are from meta.
	ID, Queue, Lang string
	CreatedAt       jsonscan.Value
	// Claimed is true when the body has a numeric meta.schema_version beside one
	// of ownKeys. Other JSON has schema versions too, so that alone is not enough.
	Claimed bool
}

// ownKeys are the top-level keys that set an envelope apart.
var ownKeys = []string{"job", "urn", "trace_id", "dead_letter"}

// What keeps a body from being an envelope.
var (
	errNoVersion = errors.New("meta.schema_version is missing")
	errVersion   = errors.New("meta.schema_version is not 1")
	errJob       = errors.New("job is missing or is no string")
	errTraceID   = errors.New("trace_id is missing or is no string")
	errData      = errors.New("data is missing")
)

// Read takes the results of [jsonscan.Object] for body. Its error, which quotes
// nothing, says why the body is no envelope.
func Read(body string, root jsonscan.Members, scanErr error) (Envelope, error) {
	if scanErr != nil {
		// gjson reads as far as it can, and so finds the claim of a body that was cut short.
		cut := gjson.Parse(body)
		claimed := cut.IsObject() && cut.Get("meta.schema_version").Type == gjson.Number &&
			slices.ContainsFunc(ownKeys, func(key string) bool { return cut.Get(key).Exists() })
		return Envelope{Claimed: claimed}, scanErr
	}
	meta := root.Get("meta").Members(make(jsonscan.Members, 0, 8))
	version := meta.Get("schema_version")
	e := Envelope{
		Job:       root.Get("job").Text(),
		TraceID:   root.Get("trace_id").Text(),
		ID:        meta.Get("id").Text(),
		Queue:     meta.Get("queue").Text(),
		Lang:      meta.Get("lang").Text(),
		CreatedAt: meta.Get("created_at"),
		Claimed:   isNumber(version) && slices.ContainsFunc(ownKeys, func(key string) bool { return root.Get(key) != "" }),
	}
	if e.Job == "" {
		e.Job = root.Get("urn").Text()
	}
	switch data := root.Get("data"); {
	case version == "":
		return e, errNoVersion
	case !isOne(version):
		return e, errVersion
	case e.Job == "":
		return e, errJob
	case e.TraceID == "":
		return e, errTraceID
	case data == "" || data == "null":
		return e, errData
	}
	return e, nil
}

func isNumber(v jsonscan.Value) bool { return v != "" && (v[0] == '-' || ('0' <= v[0] && v[0] <= '9')) }

func isOne(v jsonscan.Value) bool {
	if v == "1" {
		return true
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return err == nil && f == 1
}

// Reset removes every dead_letter of root from body, and sets every attempts to 0.
func Reset(body string, root jsonscan.Members) string {
	return root.Splice(body, func(i int) jsonscan.Value {
		switch root[i].Key {
		case "dead_letter":
			return ""
		case "attempts":
			return "0"
		}
		return root[i].Value
	})
}
