package pgserver

import (
	"os/exec"
	"syscall"
)

// dieWithParent shuts the server down if a test panics, times out or is killed.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT }
