// Package sample gives the runnable examples what a real program already has:
// a Temporal client, and a DLQ with messages in it.
package sample

import (
	"context"
	"log"
	"log/slog"
	"os"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/redrive-sqs/redrive/internal/embedded"
	"github.com/redrive-sqs/redrive/transport"
	"github.com/redrive-sqs/redrive/transport/memory"
)

// Setting has the queues orders and orders-dlq.
type Setting struct {
	Temporal client.Client
	Queues   *memory.Transport
	StateDir string

	server *embedded.Server
}

// New puts a message with each body into orders-dlq. It ends the program if it cannot.
func New(bodies ...string) *Setting {
	s := &Setting{Queues: memory.New()}
	var err error
	s.StateDir, err = os.MkdirTemp("", "redrive-example")
	Must(err)
	s.server, err = embedded.Join(context.Background(), s.StateDir)
	Must(err)
	options := s.server.ClientOptions()
	options.Logger = temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))
	s.Temporal, err = client.Dial(options)
	Must(err)
	Must(s.Queues.Create("orders-dlq", memory.QueueOptions{}))
	Must(s.Queues.Create("orders", memory.QueueOptions{DeadLetter: "orders-dlq"}))
	for _, body := range bodies {
		_, err := s.Queues.Put("orders-dlq", transport.Message{Body: body})
		Must(err)
	}
	return s
}

// Close leaves nothing behind.
func (s *Setting) Close() {
	s.Temporal.Close()
	Must(s.server.Close())
	Must(os.RemoveAll(s.StateDir))
}

// Must ends the program on an error.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
