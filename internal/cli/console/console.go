// Package console writes a command's results to standard output, and its
// progress, notes and questions to standard error. Whatever passes through it
// is made safe for a terminal.
package console

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/redrive-sqs/redrive/internal/safetext"
)

// Console is not safe for concurrent use.
type Console struct {
	// Out takes results that are already safe.
	Out io.Writer
	err io.Writer
	in  *bufio.Reader
	// outWidth and errWidth give a terminal's columns, and 0 for anything else.
	outWidth, errWidth func() int
	interactive        bool
	colour             bool

	// liveLines is how many lines of the progress display are on the screen.
	liveLines int
	lastLine  string
	// said has the latest notes, which are not repeated.
	said []string
}

// New returns the console of the process.
func New() *Console {
	return &Console{
		Out: os.Stdout, err: os.Stderr, in: bufio.NewReader(os.Stdin),
		outWidth: widthOf(os.Stdout), errWidth: widthOf(os.Stderr),
		interactive: term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())),
		colour:      os.Getenv("NO_COLOR") == "",
	}
}

func widthOf(f *os.File) func() int {
	return func() int {
		columns, _, err := term.GetSize(int(f.Fd()))
		if err != nil || os.Getenv("TERM") == "dumb" {
			return 0
		}
		return columns
	}
}

// Width is the columns of standard output, or 0 if it is no terminal.
func (c *Console) Width() int { return c.outWidth() }

// Printf writes one line of the result.
func (c *Console) Printf(format string, args ...any) {
	c.Erase()
	_, _ = fmt.Fprintln(c.Out, safetext.Line(fmt.Sprintf(format, args...)))
}

// JSON writes a result as one line.
func (c *Console) JSON(result any) error {
	c.Erase()
	return safetext.NewJSONEncoder(c.Out).Encode(result)
}

// Notef writes one line to standard error.
func (c *Console) Notef(format string, args ...any) {
	c.Erase()
	c.write(safetext.Line(fmt.Sprintf(format, args...)) + "\n")
}

// Once writes a note, unless it was written lately.
func (c *Console) Once(note string) {
	const remembered = 8
	if note == "" || slices.Contains(c.said, note) {
		return
	}
	c.said = append(c.said[max(0, len(c.said)-remembered):], note)
	c.Notef("note: %s", note)
}

// write ignores failure: there is nowhere left to report it.
func (c *Console) write(text string) { _, _ = io.WriteString(c.err, text) }

// Interactive reports whether a person can answer a question.
func (c *Console) Interactive() bool { return c.interactive }

// Ask returns the answer to a question of yes or no, trimmed and in lower case.
func (c *Console) Ask(ctx context.Context, question string) (string, error) {
	c.write(safetext.Line(question) + " [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := c.in.ReadString('\n')
		answers <- answer
	}()
	select {
	case answer := <-answers:
		if !strings.HasSuffix(answer, "\n") {
			c.write("\n")
		}
		return strings.ToLower(strings.TrimSpace(answer)), nil
	case <-ctx.Done():
		c.write("\n")
		return "", ctx.Err()
	}
}
