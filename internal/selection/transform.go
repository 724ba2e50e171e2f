package selection

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/itchyny/gojq"

	"github.com/redrive-sqs/redrive/bypass"
	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
	"github.com/redrive-sqs/redrive/transport"
)

// maxBodyBytes is above the largest message size, since resetting an envelope may still shrink the body.
const maxBodyBytes = 2 * transport.MaxBatchBytes

var (
	editableFields = []string{"body", "attributes", "group", "to"}
	fixedFields    = []string{"id", "shape", "job", "reason", "error", "origin", "sent_at", "failed_at", "age", "redrives"}
)

// Transform edits messages with a jq program that takes the view and gives it back.
type Transform struct {
	program *program
	now     time.Time
}

// Edit is a message after a transform. SQS may still refuse it.
type Edit struct {
	Message transport.Message
	// To is the new destination, or "" when it is unchanged. It may come from
	// the body, and is then no more trusted than an origin.
	To string
	// Changed is true when Message or the destination differs.
	Changed bool
}

// CompileTransform compiles a jq program over the message view.
func CompileTransform(program string, now time.Time) (*Transform, error) {
	p, err := compile("transform", cause.TransformFailed, program, keepsBody)
	if err != nil {
		return nil, err
	}
	return &Transform{program: p, now: now}, nil
}

// Apply runs the program on v, which it does not modify. Whatever the program
// leaves alone keeps its bytes. A body that it sets to a string is sent as that
// text, unless the body was a JSON string. The bypass header is always kept:
// only clear_bypass removes it.
func (t *Transform) Apply(ctx context.Context, v *message.View) (Edit, *cause.Fault) {
	input := v.JQWithoutBody(t.now)
	var document *jsonscan.Document
	if t.program.needsBody {
		input["body"] = v.Message.Body
		if v.JSON {
			document = jsonscan.NewDocument(v.Message.Body)
			input["body"] = document.Root
		}
	}
	result, fault := t.program.one(ctx, input)
	if fault != nil {
		return Edit{}, fault
	}
	edit, err := t.edit(v, input, document, result)
	if err != nil {
		return Edit{}, &cause.Fault{Cause: cause.TransformInvalid, Detail: "transform " + err.Error()}
	}
	return edit, nil
}

func (t *Transform) edit(v *message.View, input map[string]any, document *jsonscan.Document, result any) (Edit, error) {
	output, err := asView(result, input)
	if err != nil {
		return Edit{}, err
	}
	was, m := v.Message, v.Message
	if t.program.needsBody {
		m.Body, err = editedBody(output["body"], document)
		if err != nil {
			return Edit{}, err
		}
	}
	m.Headers, err = editedHeaders(output["attributes"], was.Headers)
	if err != nil {
		return Edit{}, err
	}
	m.Group, err = text(output["group"])
	if err != nil && output["group"] != nil {
		return Edit{}, fmt.Errorf("set .group to %w", err)
	}
	to, _ := output["to"].(string)
	if output["to"] == v.To {
		to = ""
	} else if to == "" {
		return Edit{}, errors.New("left .to empty, or made it no string; give a queue's name, URL or ARN")
	}
	changed := to != "" || m.Body != was.Body || m.Group != was.Group || !maps.Equal(m.Headers, was.Headers)
	if !changed {
		m = was
	}
	return Edit{Message: m, To: to, Changed: changed}, nil
}

// asView checks that result is the view, with only its editable fields changed.
// An edit elsewhere is a mistake, such as .data.x for .body.data.x, and to
// ignore it would send the message unrepaired.
func asView(result any, input map[string]any) (map[string]any, error) {
	output, ok := result.(map[string]any)
	if !ok || output["id"] == nil {
		return nil, fmt.Errorf("gave %s that is not the message view; edit the view in place, as in .body.x = 1", kindOf(result))
	}
	const editable = "it may change only .body, .attributes, .group and .to"
	for _, field := range fixedFields {
		if gojq.Compare(output[field], input[field]) != 0 {
			return nil, fmt.Errorf("changed .%s; %s", field, editable)
		}
	}
	for field := range output {
		if !slices.Contains(fixedFields, field) && !slices.Contains(editableFields, field) {
			return nil, errors.New("added a field to the view; " + editable)
		}
	}
	return output, nil
}

// editedBody encodes the new body. document is the old body, or nil if that was not JSON.
func editedBody(body any, document *jsonscan.Document) (string, error) {
	var old any = ""
	if document != nil {
		old = document.Root
	}
	_, wasString := old.(string)
	if s, ok := body.(string); ok && (document == nil || !wasString) {
		return s, nil
	}
	if body == nil && old != nil {
		return "", errors.New("removed .body or set it to null; check that the fields it reads are in this message")
	}
	encode := jsonscan.Encode
	if document != nil {
		encode = document.Encode
	}
	encoded, err := encode(body, maxBodyBytes)
	if errors.Is(err, jsonscan.ErrTooLong) {
		return "", errors.New("made the body larger than any queue takes")
	} else if err != nil {
		return "", fmt.Errorf("gave a body with %w", err)
	}
	return encoded, nil
}

func editedHeaders(attributes any, old transport.Headers) (transport.Headers, error) {
	values, ok := attributes.(map[string]any)
	if !ok && attributes != nil {
		return nil, fmt.Errorf("set .attributes to %s; give an object of names and values", kindOf(attributes))
	}
	headers := make(transport.Headers, len(values))
	for name, value := range values {
		h, err := editedHeader(value, old[name])
		if err != nil {
			return nil, err
		}
		headers[name] = h
	}
	if h, ok := old[bypass.Header]; ok {
		headers[bypass.Header] = h
	}
	return headers, nil
}

// editedHeader keeps the type of an attribute that existed. A new one is a
// String or a Number, as its value is.
func editedHeader(value any, old transport.Header) (transport.Header, error) {
	s, err := text(value)
	if err != nil {
		return transport.Header{}, fmt.Errorf("set an attribute to %w, or remove it with del", err)
	}
	_, isString := value.(string)
	switch {
	case old.Type == "" && isString:
		return transport.Header{Type: "String", Value: s}, nil
	case old.Type == "":
		return transport.Header{Type: "Number", Value: s}, nil
	case old.Binary():
		raw, err := base64.StdEncoding.DecodeString(s)
		if err != nil {
			return transport.Header{}, errors.New("set a Binary attribute to text that is not base64; pass it through @base64")
		}
		s = string(raw)
	}
	return transport.Header{Type: old.Type, Value: s}, nil
}

// text returns a string as it is, and a number as JSON writes it.
func text(value any) (string, error) {
	if s, ok := value.(string); ok {
		return s, nil
	}
	if gojq.TypeOf(value) != "number" {
		return "", fmt.Errorf("%s; give a string or a number", kindOf(value))
	}
	s, err := jsonscan.Encode(value, maxBodyBytes)
	if err != nil {
		return "", fmt.Errorf("%w; give a string or a number", err)
	}
	return s, nil
}
