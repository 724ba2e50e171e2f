package journal

import (
	"context"
	"math"
	"time"
)

// shareLife is how long a silent worker keeps its share of a run.
const shareLife = 3 * time.Second

// WorkerState is a worker's periodic report on a run.
type WorkerState struct {
	Worker string
	// Slots is the run's concurrency, or 0 when the worker has no work for it.
	Slots int
	// Using is how many requests the worker may have in flight right now.
	Using int
}

// Assignment are what a worker must keep to until it next attends.
type Assignment struct {
	// Slots is how many requests it may have in flight.
	Slots int
	// Shared means that other workers are busy with the run too.
	Shared bool
	// HaltedBelow is the number below which pages send nothing more.
	HaltedBelow int
	// Seek is the latest placing of the run's cursor.
	Seek int64
}

// Heartbeat divides a run's concurrency among the workers that have work for it.
// A worker gets only what the others have given up, so the sum never exceeds it.
func (j *Journal) Heartbeat(ctx context.Context, r *Run, a WorkerState) (orders Assignment, err error) {
	now := time.Now()
	err = j.db.write(ctx, func(t *tx) error {
		orders = Assignment{HaltedBelow: math.MaxInt}
		if t.lockShares != "" {
			t.exec(t.lockShares, r.ID)
		}
		t.query(`SELECT halted_below FROM runs WHERE id = ? AND ended_at = 0`, r.ID).into(&orders.HaltedBelow)
		if r.Spec.Job.Cursor != "" {
			t.query(`SELECT seek FROM cursors WHERE log = ? AND name = ?`, r.Spec.ReadLog, r.Spec.Job.Cursor).into(&orders.Seek)
		}
		t.exec(`DELETE FROM shares WHERE run = ? AND (worker = ? OR seen_at < ?)`, r.ID, a.Worker, millis(now.Add(-shareLife)))
		if a.Slots == 0 {
			return nil
		}
		var others, taken int
		t.query(`SELECT count(*), CAST(coalesce(sum(slots), 0) AS BIGINT) FROM shares WHERE run = ?`, r.ID).into(&others, &taken)
		fair := (a.Slots + others) / (others + 1)
		orders.Slots, orders.Shared = max(0, min(fair, a.Slots-taken)), others > 0
		t.exec(`INSERT INTO shares (run, worker, slots, seen_at) VALUES (?, ?, ?, ?)`,
			r.ID, a.Worker, max(orders.Slots, a.Using), millis(now))
		return nil
	})
	return orders, err
}
