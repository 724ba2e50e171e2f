package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redrive-sqs/redrive/internal/sim/fixture"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

const dlqName = "orders-dlq"

// queues are the demo's two source queues and the full DLQ that they share.
type queues struct {
	server              *standin.Server
	dlq, orders, emails *standin.Queue
	// expected holds each message that can be sent, as it must arrive.
	expected map[delivery]bool
	// damaged is the one that cannot.
	damaged standin.Message
}

type delivery struct{ queue, body string }

func newQueues(server *standin.Server, now time.Time) *queues {
	s := &queues{server: server, expected: map[delivery]bool{}}
	s.dlq = server.CreateQueue(dlqName, standin.Settings{})
	policy := standin.Settings{DeadLetterARN: s.dlq.ARN, MaxReceives: 3}
	s.orders, s.emails = server.CreateQueue("orders", policy), server.CreateQueue("emails", policy)

	random := rand.New(rand.NewPCG(1, 2))
	// around returns a time that is within spread of the given age, and likeliest at it.
	around := func(age, spread time.Duration) time.Time {
		return now.Add(-age + time.Duration((random.Float64()-random.Float64())*float64(spread)))
	}
	var messages []standin.Message
	add := func(count int, from *standin.Queue, build func(number int) (m standin.Message, arrivesAs string)) {
		for range count {
			m, body := build(len(messages))
			messages, s.expected[delivery{from.Name, body}] = append(messages, m), true
		}
	}
	envelopes := func(count int, from *standin.Queue, job string, age, spread time.Duration, errorOf func(number int) string) {
		add(count, from, func(number int) (standin.Message, string) {
			l := fixture.Envelope{Number: number, Job: job, Queue: from.Name, Error: errorOf(number), FailedAt: around(age, spread)}
			return l.Message(), l.ResetBody()
		})
	}
	movedByPolicy := func(count int, from *standin.Queue, format string) {
		add(count, from, func(number int) (standin.Message, string) {
			body := fmt.Sprintf(format, fixture.ID(0, number), number)
			return standin.Message{Body: body, SourceARN: from.ARN, SentAt: around(5*time.Hour, 4*time.Hour)}, body
		})
	}

	envelopes(1240, s.orders, "urn:shop:orders:charge", 3*time.Hour, 90*time.Minute, func(int) string {
		return fmt.Sprintf("payment gateway timed out after %d ms", 3000+random.IntN(2000))
	})
	envelopes(410, s.emails, "urn:shop:emails:receipt", 7*time.Hour, time.Hour, func(int) string {
		return fmt.Sprintf("SMTP relay is busy, retry in %d s", 30+random.IntN(90))
	})
	envelopes(230, s.orders, "urn:shop:orders:charge", 2*time.Hour, time.Hour, func(int) string { return "deadlock detected" })
	movedByPolicy(80, s.emails,
		`{"uuid":%q,"displayName":"App\\Jobs\\SendWelcome","job":"Illuminate\\Queue\\CallQueuedHandler@call","data":{"command":"i:%d;"}}`)
	movedByPolicy(39, s.orders,
		`{"Type":"Notification","MessageId":%q,"TopicArn":"arn:aws:sns:us-east-1:123456789012:stock","Message":"{\"sku\":%d}"}`)

	s.damaged = fixture.Envelope{Number: len(messages), Job: "urn:shop:orders:refund", Queue: s.orders.Name, FailedAt: around(time.Hour, 0)}.Message()
	s.damaged.ID, s.damaged.Body = fixture.ID(2, len(messages)), s.damaged.Body[:len(s.damaged.Body)/2]
	messages = append(messages, s.damaged)

	slices.SortFunc(messages, func(a, b standin.Message) int { return a.SentAt.Compare(b.SentAt) })
	s.dlq.Put(messages...)
	return s
}

func (s *queues) arrived() int { return s.orders.Counts().Visible + s.emails.Counts().Visible }
