package message

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// decoder takes the layers off one message.
type decoder struct {
	// room is how many more bytes may be inflated. It is negative once a layer has passed that.
	room int
}

// open takes the outermost layer off text. root is its members, if it is a JSON object.
func (d *decoder) open(text string, root jsonscan.Members, isJSON bool) (layer, bool) {
	switch {
	case len(root) > 0:
		return d.openWrapper(text, root)
	case isJSON:
		return openString(text)
	case looksCompressed(text):
		return d.inflate(text)
	}
	if decoded, task := celeryInBase64(text); task != "" {
		return layer{inner: decoded, wrap: toBase64}, true
	}
	return layer{}, false
}

// openString opens a JSON string that holds an object, an array or an encoded message. Any other stays a string.
func openString(text string) (layer, bool) {
	inner := jsonscan.Value(strings.TrimSpace(text)).Text()
	_, task := celeryInBase64(inner)
	return layer{inner: inner, wrap: toString}, jsonscan.IsContainer(inner) || looksCompressed(inner) || task != ""
}

// openBase64 decodes text that its wrapper says is base64. Bytes that are no text stay encoded.
func (d *decoder) openBase64(text string) (layer, bool) {
	if looksCompressed(text) {
		if l, ok := d.inflate(text); ok {
			return l, true
		}
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	return layer{inner: string(decoded), wrap: toBase64}, err == nil && utf8.Valid(decoded)
}

// gzipPrefix and zlibPrefixes are how the formats' headers begin in base64. zlib has one for each level.
const gzipPrefix = "H4sI"

var zlibPrefixes = []string{"eA", "eF", "eJ", "eN"}

func looksCompressed(text string) bool {
	return strings.HasPrefix(text, gzipPrefix) || len(text) > 2 && slices.Contains(zlibPrefixes, text[:2])
}

// gzipReaders saves the 40 KiB that each new reader allocates.
var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// inflate opens gzip or zlib in base64. What only begins like them, or inflates to no text, is no layer.
func (d *decoder) inflate(text string) (layer, bool) {
	packed, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return layer{}, false
	}
	source, wrap := bytes.NewReader(packed), compressWith(zlib.NewWriter)
	var reader io.Reader
	if strings.HasPrefix(text, gzipPrefix) {
		pooled, _ := gzipReaders.Get().(*gzip.Reader)
		defer gzipReaders.Put(pooled)
		reader, wrap, err = pooled, compressWith(gzip.NewWriter), pooled.Reset(source)
	} else {
		reader, err = zlib.NewReader(source)
	}
	if err != nil {
		return layer{}, false
	}
	inner, err := io.ReadAll(io.LimitReader(reader, int64(d.room)+1))
	d.room -= len(inner)
	if err != nil || d.room < 0 || source.Len() > 0 || !utf8.Valid(inner) {
		return layer{}, false
	}
	return layer{inner: string(inner), wrap: wrap}, true
}

func compressWith[W io.WriteCloser](newWriter func(io.Writer) W) func(string) (string, error) {
	return func(text string) (string, error) {
		var packed strings.Builder
		w := newWriter(&packed)
		if _, err := io.WriteString(w, text); err != nil {
			return "", err
		}
		if err := w.Close(); err != nil {
			return "", err
		}
		return toBase64(packed.String())
	}
}

func toBase64(text string) (string, error) {
	return base64.StdEncoding.EncodeToString([]byte(text)), nil
}

func toString(text string) (string, error) { return string(jsonscan.AppendString(nil, text)), nil }
