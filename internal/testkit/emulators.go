package testkit

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Moto runs that emulator of AWS until the test ends, and returns its URL.
func Moto(t *testing.T) string {
	// A version manager's shim can be on PATH with no moto behind it.
	if exec.Command("moto_server", "--help").Run() != nil {
		Missing(t, "a working moto_server on PATH")
	}
	return Launch(t, "moto_server", "-H", "127.0.0.1", "-p", "0")
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:[1-9][0-9]*`)

// Launch runs an emulator until the test ends, and returns the URL that it prints.
func Launch(t *testing.T, program string, args ...string) string {
	output, sink, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = sink, sink
	require.NoError(t, cmd.Start())
	require.NoError(t, sink.Close())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = output.Close()
	})
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()

	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if url := listening.FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return url
		}
		printed.WriteString(lines.Text() + "\n")
	}
	require.FailNow(t, program+" did not start", printed.String())
	return ""
}
