// Bench measures the redrive binary against bare loops on an SQS stand-in, and
// prints a Markdown table of the figures and their targets.
//
//	go run ./tools/bench
//	go run ./tools/bench -rows standard,fifo -runs 1 -scale 0.2
//	go run ./tools/bench -rows standard -against OTHER-BINARY
//
// It exits 1 if a run fails or a message goes astray. A missed target only shows in the table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

type settings struct {
	rows, binary, against, dir string
	runs                       int
	scale                      float64
}

func main() {
	if len(os.Args) == 2 && os.Args[1] == helperArgument {
		serveHelper()
		return
	}
	var s settings
	flag.StringVar(&s.rows, "rows", "", "the rows to run, split by commas (default all): "+strings.Join(scenarioNames(), ", "))
	flag.IntVar(&s.runs, "runs", 3, "runs of each row; the table gives the median")
	flag.Float64Var(&s.scale, "scale", 1, "multiplies the number of messages, for a quick look")
	flag.StringVar(&s.binary, "binary", "", "a redrive binary to measure, in place of building one")
	flag.StringVar(&s.against, "against", "", "a second redrive binary, to run in turns with the first and compare with it")
	flag.StringVar(&s.dir, "dir", diskTempDir(), "where state goes; it must be a real disk")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := s.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// diskTempDir avoids /tmp, which is often memory and would make every sync free.
func diskTempDir() string {
	if _, err := os.Stat("/var/tmp"); err == nil {
		return "/var/tmp"
	}
	return os.TempDir()
}

func (s settings) run(ctx context.Context) error {
	if s.runs < 1 || !(s.scale > 0) || flag.NArg() > 0 {
		return errors.New("give only flags, with -runs and -scale above 0; -h lists them")
	}
	chosen, err := choose(s.rows, s.scale)
	if err != nil {
		return err
	}
	if err := os.Setenv("TMPDIR", s.dir); err != nil { // PostgreSQL's data goes there too.
		return err
	}
	if s.binary == "" {
		dir, err := os.MkdirTemp("", "redrive-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		s.binary = filepath.Join(dir, "redrive")
		fmt.Fprintln(os.Stderr, "building the binary")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", s.binary, "github.com/redrive-sqs/redrive/cmd/redrive").CombinedOutput(); err != nil {
			return fmt.Errorf("build the binary: %w\n%s", err, output)
		}
	}

	if s.against != "" {
		return s.compare(ctx, chosen)
	}
	measured := results{}
	var failures []error
	for _, sc := range chosen {
		if ctx.Err() == nil {
			measured[sc.name], err = s.repeat(ctx, sc)
			failures = append(failures, err)
		}
	}
	fmt.Print(measured.markdown(chosen, s))
	return errors.Join(failures...)
}

// repeat returns no samples if any run fails.
func (s settings) repeat(ctx context.Context, sc scenario) (samples []sample, err error) {
	for run := 1; run <= s.runs; run++ {
		one, err := measure(ctx, s.binary, sc)
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s, run %d: failed\n", sc.name, run)
			return nil, fmt.Errorf("%s: %w", sc.name, err)
		}
		fmt.Fprintf(os.Stderr, "%s, run %d: %s\n", sc.name, run, one)
		samples = append(samples, one)
	}
	return samples, nil
}
