package journal

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

// Unmet returns the ids of the messages that the run has not received. In a log, an id may be an entry's or SQS's.
func (j *Journal) Unmet(ctx context.Context, r *Run, ids []string) ([]string, error) {
	unmet, err := j.unclaimed(ctx, r, ids)
	if err != nil || len(unmet) == 0 || r.Spec.ReadLog == 0 {
		return unmet, err
	}
	missing := make(map[string]bool, len(unmet))
	for _, id := range unmet {
		missing[id] = true
	}
	// SQS ids have no index, so the part of the log that the run covers is read again.
	for after := r.Spec.Opened.Place.After; after < r.Spec.End && len(missing) > 0; {
		const entriesPerRead = 1024
		entries, err := j.ReadLog(ctx, r.Spec.ReadLog, after, min(after+entriesPerRead, r.Spec.End), bytesPerCopy)
		if _, trimmed := errors.AsType[*TrimmedError](err); trimmed || errors.Is(err, ErrNotFound) || (err == nil && len(entries) == 0) {
			break
		} else if err != nil {
			return nil, err
		}
		after += int64(len(entries))
		for _, e := range entries {
			if !missing[e.Message.ID] {
				continue
			}
			left, err := j.unclaimed(ctx, r, []string{strconv.FormatInt(e.ID, 10)})
			if err != nil {
				return nil, err
			} else if len(left) == 0 {
				delete(missing, e.Message.ID)
			}
		}
	}
	return slices.DeleteFunc(unmet, func(id string) bool { return !missing[id] }), nil
}

func (j *Journal) unclaimed(ctx context.Context, r *Run, ids []string) (unclaimed []string, err error) {
	err = j.db.read(ctx, func(t *tx) error {
		claims := t.claimsOf(r, ids)
		unclaimed = nil
		for _, id := range ids {
			if _, met := claims[id]; !met {
				unclaimed = append(unclaimed, id)
			}
		}
		return nil
	})
	return unclaimed, err
}
