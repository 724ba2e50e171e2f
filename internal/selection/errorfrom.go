package selection

import (
	"context"

	"github.com/redrive-sqs/redrive/internal/message"
	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// readError sets v.Error to the first result of error_from, as JSON unless it is
// a string. A message for which that gives nothing keeps the error of its shape.
func (s *Selector) readError(ctx context.Context, v *message.View) *cause.Fault {
	if s.errorFrom == nil {
		return nil
	}
	input, fault := s.errorFrom.input(v, s.now)
	if fault != nil {
		return fault
	}
	results, fault := s.errorFrom.run(ctx, input, 1, func(result any) bool { return result != nil && result != "" })
	if len(results) == 0 {
		return fault
	}
	if text, isString := results[0].(string); isString {
		v.Error = text
		return nil
	}
	text, err := jsonscan.Encode(results[0], maxBodyBytes)
	if err != nil {
		return s.errorFrom.fault("gave a value that is no error text; give a string")
	}
	v.Error = text
	return nil
}
