package spelling

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClosest(t *testing.T) {
	known := []string{"orders", "orders-dlq", "payments-dlq.fifo", "rate", "to", "dry-run"}
	for typed, want := range map[string]string{
		"order-dlq": "orders-dlq", "ORDERS-DLQ": "orders-dlq", "orders-dql": "orders-dlq", "payments-dlq": "payments-dlq.fifo",
		"raet": "rate", "dryrun": "dry-run", "dry": "dry-run",
		"invoices-dlq": "", "x": "", "": "", "rate": "",
	} {
		assert.Equal(t, want, Closest(typed, known), typed)
	}
}
