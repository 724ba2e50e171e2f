package host

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
)

func pruneEveryMinute(ctx context.Context, j *journal.Journal, logger *slog.Logger) {
	const every = time.Minute
	for {
		if err := prune(ctx, j); err != nil && ctx.Err() == nil {
			cmp.Or(logger, slog.Default()).Warn("The journal was not pruned.", "error", err)
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return
		}
	}
}

func prune(ctx context.Context, j *journal.Journal) error {
	logs, err := j.Logs(ctx)
	if err != nil {
		return err
	}
	for _, log := range logs {
		if _, err := j.ExpireLog(ctx, log); err != nil {
			return err
		}
	}
	return j.Prune(ctx, time.Now().Add(-journal.Retention))
}
