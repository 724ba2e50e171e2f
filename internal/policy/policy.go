// Package policy reads and writes the YAML file of schedules that `redrive apply` takes.
package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/redrive-sqs/redrive/starter"
)

const maxFileSize = 1 << 20

// Schedule is one of a file's schedules. Its Cron may be empty, since a policy that is run once needs none.
type Schedule struct {
	starter.Schedule
	// Place is the file and the line, as FILE:LINE.
	Place string
}

// Read returns a file's schedules in their order. The error has a line for each mistake, which begins with name and a line number.
func Read(name string, file io.Reader) ([]Schedule, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB, which no policy file is; check its name", name)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; save it as UTF-8", name, err)
	}
	r := &reader{file: name}
	r.refuseLookalikes(string(data))
	var schedules []Schedule
	if root := r.document(data); root != nil && len(r.mistakes) == 0 {
		schedules = r.schedules(root)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return schedules, nil
}

// lookalikes pass for a space or for nothing. They come with text that is pasted from a page or a chat.
const lookalikes = "\u00a0\u202f\u200b\ufeff"

// refuseLookalikes keeps a selection from silently matching nothing.
func (r *reader) refuseLookalikes(text string) {
	for i, line := range strings.Split(text, "\n") {
		code, _, _ := strings.Cut(" "+line, " #")
		if at := strings.IndexAny(code, lookalikes); at >= 0 {
			found, _ := utf8.DecodeRuneInString(code[at:])
			r.failf(i+1, `there is a no-break or zero-width space here; retype it, or write \u%04x between double quotes if it is meant`, found)
		}
	}
}

// document returns the file's one YAML document, or nil after a mistake.
func (r *reader) document(data []byte) (root *yaml.Node) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			r.failf(1, "the file is empty; to have no schedules, write `schedules: {}`")
			return nil
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			r.failSyntax(string(data), err)
			return nil
		case document.Content[0].ShortTag() == nullTag: // A --- with nothing after it.
		case root != nil:
			r.failf(document.Line, "a second YAML document begins here; put all the schedules under one `schedules`")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// failSyntax adds the advice for the mistakes that patterns, cron lines and jq invite.
func (r *reader) failSyntax(text string, err error) {
	parts, line := syntaxError.FindStringSubmatch(err.Error()), 1
	_, _ = fmt.Sscan(parts[1], &line) // The library names no line for the first, or for an anchor.
	if anchor := unknownAnchor.FindStringSubmatch(parts[2]); anchor != nil {
		if at := regexp.MustCompile(`(?m)^[^#\n]*?[\s\[,](\*)` + regexp.QuoteMeta(anchor[1])).FindStringSubmatchIndex(text); at != nil {
			line += strings.Count(text[:at[2]], "\n")
		}
	}
	r.failf(line, "this is not valid YAML (%s); indent with spaces, and put 'quotes' around a value that begins with *, @ or a bracket, or holds a colon", parts[2])
}
