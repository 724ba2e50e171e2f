package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/redrive-sqs/redrive/internal/jsonl"
	"github.com/redrive-sqs/redrive/internal/sim/fixture"
	"github.com/redrive-sqs/redrive/internal/triage"
	"github.com/redrive-sqs/redrive/transport"
)

// These rows work on files and a log, and make no request.
const filesLog = "bench"

// writeLines writes a line for each message of the load to a new file, and returns its path and its hash.
func (t *trial) writeLines(name string, line func(transport.Message) []byte) (path string, sum []byte, err error) {
	file, err := os.Create(filepath.Join(t.stateDir, name))
	if err != nil {
		return "", nil, err
	}
	hash := sha256.New()
	out := bufio.NewWriter(io.MultiWriter(file, hash))
	for number := range t.load.Messages {
		m := t.load.message(number)
		_, _ = out.Write(line(transport.Message{ID: fixture.ID(2, number), Body: m.Body, Headers: m.Headers, SentAt: m.SentAt})) // Flush reports it.
	}
	err = errors.Join(out.Flush(), file.Close())
	return file.Name(), hash.Sum(nil), err
}

// timeCommand runs a command that handles every message of the load.
func (t *trial) timeCommand(c *exec.Cmd) (sample, error) {
	var stderr bytes.Buffer
	c.Stderr = &stderr
	began := time.Now()
	if err := c.Run(); err != nil {
		return sample{}, fmt.Errorf("%q: %w\n%s", c.Args, err, &stderr)
	}
	took := time.Since(began).Seconds()
	return sample{rate: float64(t.load.Messages) / took, wall: took, peakMiB: peakMiB(c.ProcessState)}, nil
}

// fillLog imports the load, and returns the hash of the file that it came from.
func (t *trial) fillLog(ctx context.Context) (s sample, sum []byte, err error) {
	path, sum, err := t.writeLines("messages.jsonl", func(m transport.Message) []byte {
		return jsonl.Line{Message: m, DLQ: "arn:aws:sqs:us-east-1:123456789012:" + t.load.dlq()}.Append(nil)
	})
	if err != nil {
		return s, nil, err
	}
	c := t.command(ctx, nil, "import", path, "--log", filesLog, "--json")
	s, err = t.timeCommand(c.Cmd)
	if err == nil && !bytes.Contains(c.stdout.Bytes(), fmt.Appendf(nil, `"imported":%d,`, t.load.Messages)) {
		err = c.failure(errors.New("it did not import every message"))
	}
	return s, sum, errors.Join(err, os.Remove(path))
}

func (t *trial) importFile(ctx context.Context) (sample, error) {
	s, _, err := t.fillLog(ctx)
	return s, err
}

// exportLog fails unless the export is, byte for byte, the file that was imported.
func (t *trial) exportLog(ctx context.Context) (sample, error) {
	_, imported, err := t.fillLog(ctx)
	if err != nil {
		return sample{}, err
	}
	c, exported := t.command(ctx, nil, "export", "log:"+filesLog), sha256.New()
	c.Stdout = exported
	s, err := t.timeCommand(c.Cmd)
	if err == nil && !bytes.Equal(exported.Sum(nil), imported) {
		err = errors.New("the export differs from the file that was imported")
	}
	return s, err
}

// inspectLog gives the log as its own baseline, which fills both samples. It fails unless one group has every message.
func (t *trial) inspectLog(ctx context.Context) (sample, error) {
	if _, _, err := t.fillLog(ctx); err != nil {
		return sample{}, err
	}
	c := t.command(ctx, nil, "inspect", "log:"+filesLog, "--baseline", "log:"+filesLog, "--json")
	s, err := t.timeCommand(c.Cmd)
	if err != nil {
		return s, err
	}
	var report triage.Report
	err = json.Unmarshal(c.stdout.Bytes(), &report)
	if err == nil && (len(report.Groups) != 1 || report.Groups[0].Count != t.load.Messages || len(report.Traits) > 0) {
		err = c.failure(errors.New("it did not find one group of every message, and no trait"))
	}
	return s, err
}

// searchLog compares an export with jq on the same bodies in a file. Both must pick the same number of them.
func searchLog(jqProgram string, selection ...string) func(*trial, context.Context) (sample, error) {
	return func(t *trial, ctx context.Context) (sample, error) {
		if _, _, err := t.fillLog(ctx); err != nil {
			return sample{}, err
		}
		bodies, _, err := t.writeLines("bodies.jsonl", func(m transport.Message) []byte { return []byte(m.Body + "\n") })
		if err != nil {
			return sample{}, err
		}
		var byJQ bytes.Buffer
		jq := exec.CommandContext(ctx, "jq", "-c", jqProgram, bodies)
		jq.Stdout = &byJQ
		baseline, err := t.timeCommand(jq)
		if err != nil {
			return sample{}, fmt.Errorf("the baseline needs jq: %w", err)
		}
		c := t.command(ctx, nil, append([]string{"export", "log:" + filesLog}, selection...)...)
		s, err := t.timeCommand(c.Cmd)
		if got, want := bytes.Count(c.stdout.Bytes(), []byte("\n")), bytes.Count(byJQ.Bytes(), []byte("\n")); err == nil && (got != want || got == 0) {
			err = fmt.Errorf("the export picked %d messages, and jq %d", got, want)
		}
		s.baseline = baseline.rate
		return s, err
	}
}

var (
	selectInLog   = searchLog(`select(.data.amount == 7.9)`, "--select", `.body.data.amount == 7.9`)
	containsInLog = searchLog(`select(.dead_letter.error | contains("after 3002 ms"))`, "--contains", "after 3002 ms")
)

// timesBaseline is how many times as long as its baseline a command took.
var timesBaseline figure = func(s sample) float64 { return s.baseline / s.rate }
