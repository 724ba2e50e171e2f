package console

import (
	"context"
	"sync"
	"time"
)

// faultShown is how long a page shows why a task failed.
const faultShown = 10 * time.Minute

// task is how a snapshot or a verification stands. Its zero value means that there is nothing to tell.
type task struct {
	Running bool
	Fault   string
}

// tasks runs one task at a time for each subject, so that a second click starts no second scan.
type tasks struct {
	work *work

	mu    sync.Mutex
	known map[string]*task
}

func newTasks(w *work) *tasks { return &tasks{work: w, known: map[string]*task{}} }

func (ts *tasks) get(subject string) task {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if known := ts.known[subject]; known != nil {
		return *known
	}
	return task{}
}

// start calls do with the values of ctx, until it returns or the console stops.
func (ts *tasks) start(ctx context.Context, subject string, do func(context.Context) error) {
	current := &task{Running: true}
	ts.mu.Lock()
	earlier := ts.known[subject]
	busy := earlier != nil && earlier.Running
	if !busy {
		ts.known[subject] = current
	}
	ts.mu.Unlock()
	if busy {
		return
	}
	ts.work.start(func(console context.Context) {
		ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(console, cancel)()
		err := do(ctx)
		ts.mu.Lock()
		defer ts.mu.Unlock()
		current.Running = false
		if err != nil {
			current.Fault = err.Error()
		}
		time.AfterFunc(faultShown, func() { ts.forget(subject, current) })
	})
}

func (ts *tasks) forget(subject string, ended *task) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.known[subject] == ended {
		delete(ts.known, subject)
	}
}
