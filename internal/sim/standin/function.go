package standin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/sim/broker"
	"github.com/redrive-sqs/redrive/transport"
)

const (
	latestVersion = "$LATEST"
	// handlerError is the error of every event that a handler fails.
	handlerError = "the handler failed"
)

// FunctionSettings say where a function's failed events go: to a queue or topic
// as they were, and to a destination inside a failure record.
type FunctionSettings struct{ DeadLetterARN, OnFailureARN string }

// Function is a Lambda function, which has every version and alias. Its methods make no request.
type Function struct {
	Name, ARN string

	settings FunctionSettings
	inbox    *Queue
	mappings growing[eventSourceMapping]
}

func functionARN(where arn.Queue, name string) string {
	return arnIn(where, "lambda", "function:", name)
}

// cutQualifier splits the version or alias from a function's ARN.
func cutQualifier(id string) (function, qualifier string) {
	parts := strings.SplitN(id, ":", 8)
	if len(parts) < 8 {
		return id, ""
	}
	return strings.Join(parts[:7], ":"), parts[7]
}

// CreateFunction adds a function. An ARN puts it in another region or account.
func (s *Server) CreateFunction(name string, settings FunctionSettings) *Function {
	id := functionARN(broker.Home, name)
	return s.functions.add(id, &Function{Name: lastPart(id), ARN: id, settings: settings, inbox: s.newInbox(lastPart(id))})
}

// AddEventSource lists the function as a consumer of a queue or stream. Nothing is polled.
func (f *Function) AddEventSource(sourceARN, onFailureARN string) {
	f.mappings.add(eventSourceMapping{
		FunctionARN: f.ARN, EventSourceARN: sourceARN, State: "Enabled", DestinationConfig: onFailure(onFailureARN),
	})
}

// Messages returns the events that no handler has consumed, in order of arrival.
func (f *Function) Messages() []Message { return f.inbox.Messages() }

// Count is the number of Messages, in constant time.
func (f *Function) Count() int { return f.inbox.Counts().Total() }

// Put gives the function events, as an asynchronous Invoke does.
func (f *Function) Put(events ...Message) { f.inbox.Put(events...) }

// Consume hands events to handle, one at a time, until stop is called or the
// server closes. False stands for all three attempts: the event is dead-lettered
// as the settings say, or else dropped.
func (f *Function) Consume(handle func(Message) bool) (stop func()) {
	return f.inbox.Consume(func(m Message) bool {
		if !handle(m) {
			f.deadLetter(m)
		}
		return true
	})
}

func (f *Function) deadLetter(m Message) {
	s := f.inbox.server
	s.deliver(f.settings.DeadLetterARN, Message{Body: m.Body, Trace: m.Trace, Headers: transport.Headers{
		"RequestID":    {Type: "String", Value: m.ID},
		"ErrorCode":    {Type: "Number", Value: "200"},
		"ErrorMessage": {Type: "String", Value: handlerError},
	}})
	s.deliver(f.settings.OnFailureARN, Message{Trace: m.Trace, Body: fmt.Sprintf(
		`{"version":"1.0","timestamp":%q,"requestContext":{"requestId":%q,"functionArn":%q,"condition":"RetriesExhausted","approximateInvokeCount":3},`+
			`"requestPayload":%s,"responseContext":{"statusCode":200,"executedVersion":%q,"functionError":"Unhandled"},`+
			`"responsePayload":{"errorMessage":%q,"errorType":"Error"}}`,
		s.timestamp(), m.ID, f.ARN+":"+cmp.Or(m.Qualifier, latestVersion), cmp.Or(m.Body, "{}"), latestVersion, handlerError)})
}

// timestamp is the time as Lambda and SNS write it.
func (s *Server) timestamp() string { return s.Clock().UTC().Format("2006-01-02T15:04:05.000Z") }
