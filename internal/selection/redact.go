package selection

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/transport"
)

// mask replaces a value. It is valid base64, so it also fits a binary attribute.
const mask = "REDACTED"

// Redactor masks the values at some jq paths of the message view.
type Redactor struct{ paths []*redactedPath }

type redactedPath struct {
	text      string
	transform *Transform
	// masked counts the messages that had the path, and failed those on which it could not be followed.
	masked, failed atomic.Int64
	firstFault     atomic.Pointer[string]
}

// CompileRedactor returns nil if there is no path.
func CompileRedactor(paths []string) (*Redactor, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	r, now := &Redactor{}, time.Now()
	for _, path := range paths {
		if _, err := CompileGroupBy(path, now); err != nil { // So that the error quotes only what was typed.
			return nil, fmt.Errorf("--redact%s", strings.TrimPrefix(err.Error(), "group_by"))
		}
		transform, err := CompileTransform(fmt.Sprintf("((%s) | select(. != null)) |= %q", path, mask), now)
		if err != nil {
			return nil, fmt.Errorf("--redact %.100q: %w", path, err)
		}
		r.paths = append(r.paths, &redactedPath{text: path, transform: transform})
	}
	return r, nil
}

// Redact returns m with the values masked. Where a path fails, it masks more and never less: it drops
// a wrapper that cannot be written again, and as a last resort masks the body and every attribute.
func (r *Redactor) Redact(ctx context.Context, m transport.Message) transport.Message {
	var failed []*redactedPath
	for _, path := range r.paths {
		if path.apply(ctx, &m) != "" {
			failed = append(failed, path)
		}
	}
	if len(failed) > 0 {
		m.Body = message.ViewOf(m).Payload()
	}
	whole := false
	for _, path := range failed {
		if fault := path.apply(ctx, &m); fault != "" {
			path.failed.Add(1)
			path.firstFault.CompareAndSwap(nil, &fault)
			whole = true
		}
	}
	if !whole {
		return m
	}
	headers := make(transport.Headers, len(m.Headers))
	for name := range m.Headers {
		headers[name] = transport.Header{Type: "String", Value: mask}
	}
	m.Body, m.Headers = mask, headers
	if m.Group != "" {
		m.Group = mask
	}
	return m
}

// apply masks the path in m, or says why it cannot.
func (p *redactedPath) apply(ctx context.Context, m *transport.Message) (fault string) {
	edit, failure := p.transform.Apply(ctx, message.ViewOf(*m))
	if failure != nil {
		return strings.TrimPrefix(failure.Detail, "transform ")
	}
	if edit.Changed {
		*m = edit.Message
		p.masked.Add(1)
	}
	return ""
}

// Warnings name the paths that have so far masked nothing, or more than was asked.
func (r *Redactor) Warnings() (warnings []string) {
	for _, path := range r.paths {
		if fault := path.firstFault.Load(); fault != nil {
			warnings = append(warnings, fmt.Sprintf("--redact %s failed on %d of the messages, which are masked whole: it %s", path.text, path.failed.Load(), *fault))
		} else if path.masked.Load() == 0 {
			warnings = append(warnings, fmt.Sprintf("--redact %s is in none of the messages, so it masked nothing; check its spelling before you share the lines", path.text))
		}
	}
	return warnings
}
