// Package poll repeats a check at a fixed interval.
package poll

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

var errNotDone = errors.New("not done")

// Until calls done at once, and again after each interval. It reports false if ctx ends before done returns true.
func Until(ctx context.Context, interval time.Duration, done func() bool) bool {
	finished, _ := backoff.Retry(ctx, func() (bool, error) {
		if done() {
			return true, nil
		}
		return false, errNotDone
	}, backoff.WithBackOff(backoff.NewConstantBackOff(interval)), backoff.WithMaxElapsedTime(0))
	return finished
}
