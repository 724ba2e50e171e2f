package terminal

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// Page sends the result that write writes through $PAGER, or less. With no
// terminal, or no such program, it goes straight to standard output.
func (t *Terminal) Page(write func() error) error {
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("PAGER")), "less"))
	pager := exec.Command(words[0], words[1:]...)
	if !t.interactive || t.outWidth() == 0 || pager.Err != nil {
		return write()
	}
	// Less then exits at once if one screen holds everything, and leaves the text on the screen.
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FX"))
	pager.Stdout, pager.Stderr = t.Out, t.err
	input, err := pager.StdinPipe()
	if err != nil || pager.Start() != nil {
		return write()
	}
	t.ClearProgress()
	screen := t.Out
	t.Out = input
	err = write()
	t.Out = screen
	_ = input.Close() // The pager may have gone.
	_ = pager.Wait()  // It has reported its own failure.
	if errors.Is(err, syscall.EPIPE) {
		return nil // The reader quit before the end.
	}
	return err
}
