package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"
)

// TemporaryLogLease is how long a temporary log outlives its last renewal.
const TemporaryLogLease = time.Hour

// Temporary reports whether the log serves one command, and expires if that dies.
func (l Log) Temporary() bool { return !l.ExpiresAt.IsZero() }

// CreateTemporaryLog makes a log whose name begins with purpose. It first deletes those that have expired.
func (j *Journal) CreateTemporaryLog(ctx context.Context, purpose string) (l Log, err error) {
	logs, err := j.Logs(ctx)
	for i := 0; err == nil && i < len(logs); i++ {
		err = j.deleteIfExpired(ctx, logs[i])
	}
	if err != nil {
		return l, err
	}
	name, now := purpose+"-"+strings.ToLower(rand.Text()[:12]), time.Now()
	err = j.db.write(ctx, func(t *tx) error {
		t.exec(`INSERT INTO logs (name, created_at, expires_at) VALUES (?, ?, ?)`, name, millis(now), millis(now.Add(TemporaryLogLease)))
		l, err = t.logNamed(name)
		return err
	})
	return l, err
}

// RenewTemporaryLog begins the log's lease again.
func (j *Journal) RenewTemporaryLog(ctx context.Context, id int64) error {
	return j.db.write(ctx, func(t *tx) error {
		t.exec(`UPDATE logs SET expires_at = ? WHERE id = ? AND expires_at > 0`, millis(time.Now().Add(TemporaryLogLease)), id)
		return nil
	})
}

// DeleteTemporaryLog does nothing if the log is gone, or has become permanent.
func (j *Journal) DeleteTemporaryLog(ctx context.Context, id int64) error {
	l, err := j.LogByID(ctx, id)
	if err == nil && l.Temporary() {
		err = j.DeleteLog(ctx, id)
	}
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (j *Journal) deleteIfExpired(ctx context.Context, l Log) error {
	if !l.Temporary() || time.Now().Before(l.ExpiresAt) {
		return nil
	}
	return j.DeleteTemporaryLog(ctx, l.ID)
}
