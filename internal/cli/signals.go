package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilInterrupted returns a context that ends at the first Ctrl-C or SIGTERM,
// at a hang-up, or when the output's reader has gone. Under nohup the last two
// are ignored. A second Ctrl-C or SIGTERM ends the process, which loses no more
// than a crash does.
func untilInterrupted() context.Context {
	ctx, interrupt := context.WithCancel(context.Background())
	stops := make(chan os.Signal, 2)
	signal.Notify(stops, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-stops
		interrupt()
		<-stops
		os.Exit(exitInterrupted)
	}()

	// Catching SIGPIPE makes a write to a closed pipe fail instead of ending the process.
	hangUps, brokenPipes := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	if signal.Ignored(syscall.SIGHUP) {
		return ctx
	}
	// A dropped session may send several hang-ups, so none counts as a second Ctrl-C.
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		<-hangUps
		interrupt()
	}()
	go func() {
		for range brokenPipes {
			if outputClosed() { // A broken network connection raises SIGPIPE too.
				interrupt()
			}
		}
	}()
	return ctx
}
