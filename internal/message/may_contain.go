package message

import (
	"strings"

	"github.com/redrive-sqs/redrive/transport"
)

// MayContain is false only if [View.Contains] would be. It parses nothing, so a search can rule
// out most messages at a small part of the cost of their views.
func MayContain(m transport.Message, text string) bool {
	if strings.Contains(m.Body, text) || mayBeEncoded(m.Body) {
		return true
	}
	for _, h := range m.Headers {
		if h.Binary() || strings.Contains(h.Value, text) || strings.Contains(h.Value, `\`) {
			return true
		}
	}
	return false
}

// mayBeEncoded is true for every body that has an escape, or that a [decoder] could decode a part of.
func mayBeEncoded(body string) bool {
	if strings.Contains(body, `\`) || strings.Contains(body, "base64") {
		return true
	}
	// An encoded layer is the whole body, or a whole string in it.
	for rest, found := body, true; found; _, rest, found = strings.Cut(rest, `"`) {
		if rest != "" && (rest[0] == 'e' || rest[0] == 'H') && (looksCompressed(rest) || strings.HasPrefix(rest, "ey")) {
			return true
		}
	}
	return false
}
