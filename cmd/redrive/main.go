// Command redrive moves dead-lettered Amazon SQS messages back, durably.
package main

import (
	"errors"
	"os"
	"syscall"
	_ "time/tzdata" // A schedule's time zone must load where the system has no database.

	"github.com/redrive-sqs/redrive/internal/cli/console"
)

func main() { os.Exit(run()) }

func run() int {
	tuneRuntime()
	stopProfile, err := startProfile()
	if err != nil {
		return exitCode(os.Stderr, err)
	}
	defer stopProfile()
	a := &app{console: console.New()}
	err = a.execute(untilInterrupted())
	a.console.Erase()
	if (errors.Is(err, syscall.EPIPE) || errors.Is(err, errInterrupted)) && outputClosed() {
		return exitBrokenPipe // As in `redrive report | head`, which needs no message.
	}
	return exitCode(os.Stderr, err)
}
