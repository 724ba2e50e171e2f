package outgoing

import (
	"cmp"
	"fmt"

	"github.com/redrive-sqs/redrive/transport"
)

// ContentProblem says why no queue could hold m's body, group or attribute values, or is empty.
// It leaves out the names and the number of attributes, in which AWS's own services are freer than a sender.
func ContentProblem(m transport.Message) string {
	problem := messageProblem(transport.Message{Body: m.Body, Group: m.Group})
	for name, h := range m.Headers {
		if ofHeader := headerProblem(h); ofHeader != "" {
			problem = cmp.Or(problem, fmt.Sprintf("attribute %.60q %s", name, ofHeader))
		}
	}
	return problem
}
