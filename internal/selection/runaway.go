package selection

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
)

// maxOverruns is on how many messages in a row a program may pass a limit.
// After that the program is at fault, and not the messages.
const maxOverruns = 5

// overruns counts the messages in a row on which one program passed a limit.
type overruns struct {
	inARow atomic.Int32
	// tooMany is set once there were maxOverruns, and stays set.
	tooMany atomic.Pointer[error]
}

// record takes the error of one run of the option's program.
func (o *overruns) record(option string, err error) {
	switch {
	case errors.Is(err, errCancelled):
	case !errors.Is(err, errTime) && !errors.Is(err, errMemory):
		o.inARow.Store(0)
	case o.inARow.Add(1) == maxOverruns:
		runaway := fmt.Errorf("%s passed its limit of time or memory on %d messages in a row, and the rest were left alone; "+
			"look for a loop that never ends or a value that keeps growing", option, maxOverruns)
		o.tooMany.Store(&runaway)
	}
}

func (p *program) runaway() error {
	if p == nil {
		return nil
	}
	if err := p.overruns.tooMany.Load(); err != nil {
		return *err
	}
	return nil
}

// Runaway returns an error once the jq program has passed its limit of time or
// memory on several messages in a row. The caller should then stop using it.
func (s *Selector) Runaway() error { return cmp.Or(s.program.runaway(), s.errorFrom.runaway()) }

// Runaway is as [Selector.Runaway].
func (t *Transform) Runaway() error { return t.program.runaway() }

// Runaway is as [Selector.Runaway].
func (g *GroupBy) Runaway() error { return g.program.runaway() }
