package message

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// maxEncodings is how many layers of JSON in a string, or of base64, are searched for a pointer.
const maxEncodings = 16

var (
	// pointerNames are the attributes and JSON keys that mark a payload kept elsewhere.
	// NServiceBus and MassTransit are not here: their stored payloads expire, and no consumer deletes them.
	pointerNames = []string{
		"ExtendedPayloadSize", "SQSLargePayloadSize", // AWS's extended clients
		"S3MessageBodyKey", // the extended client for Node.js
		"@pointer",         // Laravel
	}
	// pointerClasses are the first element of an extended client's pointer.
	pointerClasses = []string{"software.amazon.payloadoffloading.PayloadS3Pointer", "com.amazon.sqs.javamessaging.MessageS3Pointer"}
)

// HasPayloadPointer reports whether the message points to a payload that its
// consumer deletes. Any wrapper may hold the pointer, so it decodes and
// searches the whole body.
func (v *View) HasPayloadPointer() bool {
	for _, name := range pointerNames {
		if _, found := v.Message.Headers[name]; found {
			return true
		}
	}
	return textHasPointer(v.Message.Body, maxEncodings)
}

func textHasPointer(text string, layers int) bool {
	text = strings.TrimSpace(text)
	if layers == 0 || text == "" {
		return false
	}
	if strings.ContainsAny(text[:1], `{["`) {
		_, err := jsonscan.Object(text, nil)
		return err == nil && valueHasPointer(jsonscan.Decode(text), layers-1)
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && textHasPointer(string(decoded), layers-1)
}

func valueHasPointer(value any, layers int) bool {
	switch value := value.(type) {
	case string:
		return textHasPointer(value, layers)
	case []any:
		if len(value) == 2 && slices.ContainsFunc(pointerClasses, func(class string) bool { return value[0] == class }) {
			return true
		}
		return slices.ContainsFunc(value, func(element any) bool { return valueHasPointer(element, layers) })
	case map[string]any:
		for key, member := range value {
			if slices.Contains(pointerNames, key) || valueHasPointer(member, layers) {
				return true
			}
		}
	}
	return false
}
