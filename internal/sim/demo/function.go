package demo

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/internal/sim/fixture"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
)

const (
	invoicesDLQ = "invoices-dlq"
	// The function failed on all its events, and still fails on those with no address.
	invoiceEvents, withoutAddress = 200, 20
)

// invoicing is a Lambda function, and the DLQ that holds its failed events.
type invoicing struct {
	dlq      *standin.Queue
	function *standin.Function
	accepted atomic.Int64
}

func newInvoicing(server *standin.Server, now time.Time) *invoicing {
	i := &invoicing{dlq: server.CreateQueue(invoicesDLQ, standin.Settings{})}
	i.function = server.CreateFunction("invoice", standin.FunctionSettings{DeadLetterARN: i.dlq.ARN})
	for number := range invoiceEvents {
		address := `"Storgata 1"`
		if number < withoutAddress {
			address = "null"
		}
		i.dlq.Put(standin.Message{
			Body: fmt.Sprintf(`{"invoice":%d,"address":%s}`, 41000+number, address), SentAt: now.Add(-time.Hour),
			Headers: transport.Headers{
				"RequestID": {Type: "String", Value: fixture.ID(3, number)}, "ErrorCode": {Type: "Number", Value: "200"},
				"ErrorMessage": {Type: "String", Value: "Task timed out after 3.00 seconds"},
			},
		})
	}
	i.function.Consume(func(event standin.Message) bool {
		if strings.Contains(event.Body, "null") {
			return false
		}
		i.accepted.Add(1)
		return true
	})
	return i
}

// redriveToFunction sends a function's dead letters home, and asks whether that worked.
func (d *demo) redriveToFunction() error {
	i := d.invoicing
	d.say("The other DLQ holds a Lambda function's events. The command is the same.")
	if err := d.run("start", invoicesDLQ, "--note", "INC-4312"); err != nil {
		return err
	}
	if err := d.server.WaitFor(d.ctx, func() bool { return i.function.Count() == 0 }); err != nil {
		return err
	}
	d.say("Sent is not the same as done. Did any fail again?")
	return d.start("verify", invoicesDLQ, "--wait", "0").wait(exitSomeFailed)
}

func (i *invoicing) check() check {
	accepted, back := int(i.accepted.Load()), i.dlq.Counts().Visible
	return check{
		accepted == invoiceEvents-withoutAddress && back == withoutAddress,
		fmt.Sprintf("the function accepted %d events, and %d are back in its DLQ", accepted, back),
	}
}
