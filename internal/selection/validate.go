package selection

import (
	"errors"

	"github.com/redrive-sqs/redrive"
)

// ValidateRedrive is the input's own validation, and that of its jq programs, which the root package cannot compile.
func ValidateRedrive(in redrive.Input) error {
	return errors.Join(in.Validate(), Check(in.Selection, in.Transform, in.GroupBy))
}

// ValidateReplay is [ValidateRedrive] for a replay.
func ValidateReplay(in redrive.ReplayInput) error {
	return errors.Join(in.Validate(), Check(in.Selection, in.Transform, ""))
}
