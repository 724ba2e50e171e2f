package main

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/embedded"
	"github.com/redrive-sqs/redrive/starter"
)

// heartbeatEvery is the soonest that an activity beats, so it bounds the heartbeats, which no history shows.
const heartbeatEvery = 1500 * time.Millisecond

// Temporal is a helper's Temporal server. Its method is called through net/rpc.
type Temporal struct{ server *embedded.Server }

// Start serves what is stored in stateDir until the helper exits.
func (t *Temporal) Start(stateDir string, address *string) (err error) {
	t.server, err = embedded.Join(context.Background(), stateDir)
	if err == nil {
		*address = t.server.Address()
	}
	return err
}

type temporalServer struct {
	host    *helper
	address string
	client  client.Client
}

func startTemporal(ctx context.Context, stateDir string) (*temporalServer, error) {
	host, err := startHelper(ctx)
	if err != nil {
		return nil, err
	}
	s := &temporalServer{host: host}
	err = host.client.Call("Temporal.Start", stateDir, &s.address)
	if err == nil {
		s.client, err = client.DialContext(ctx, client.Options{
			HostPort: s.address, Namespace: embedded.Namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		})
	}
	if err != nil {
		host.close()
		return nil, fmt.Errorf("start Temporal: %w", err)
	}
	return s, nil
}

func (s *temporalServer) close() {
	s.client.Close()
	s.host.close()
}

func (s *temporalServer) awaitWorkers(ctx context.Context, workers int) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		queue, err := s.client.DescribeTaskQueue(ctx, redrive.DefaultTaskQueue, enums.TASK_QUEUE_TYPE_ACTIVITY)
		if err != nil {
			return fmt.Errorf("wait for %d workers to poll: %w", workers, err)
		}
		if len(queue.GetPollers()) >= workers {
			return nil
		}
	}
}

type bill struct{ actions, longestHistory int }

// bill reads the history of each execution of the DLQ's run, from the last to the first.
func (s *temporalServer) bill(ctx context.Context, dlq string) (b bill, err error) {
	run, err := starter.New(s.client, starter.Options{}).Find(ctx, dlq)
	if err != nil {
		return b, err
	}
	for runID := ""; ; {
		var events []*history.HistoryEvent
		for all := s.client.GetWorkflowHistory(ctx, run.ID(), runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); all.HasNext(); {
			event, err := all.Next()
			if err != nil {
				return b, fmt.Errorf("read the history of %s: %w", run.ID(), err)
			}
			events = append(events, event)
		}
		b.actions, b.longestHistory = b.actions+actionsOf(events), max(b.longestHistory, len(events))
		runID = events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId()
		if runID == "" {
			return b, nil
		}
	}
}

// actionsOf is an upper bound on the actions in one whole history, apart from queries.
func actionsOf(events []*history.HistoryEvent) (actions int) {
	heartbeats := func(scheduledID int64, end *history.HistoryEvent) int {
		return int(end.GetEventTime().AsTime().Sub(events[scheduledID-1].GetEventTime().AsTime()) / heartbeatEvery)
	}
	for _, event := range events {
		switch event.GetEventType() {
		case enums.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED, enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED,
			enums.EVENT_TYPE_TIMER_STARTED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED, enums.EVENT_TYPE_MARKER_RECORDED,
			enums.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES, enums.EVENT_TYPE_WORKFLOW_PROPERTIES_MODIFIED:
			actions++
		case enums.EVENT_TYPE_ACTIVITY_TASK_STARTED:
			actions += int(event.GetActivityTaskStartedEventAttributes().GetAttempt()) - 1
		case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
			actions += heartbeats(event.GetActivityTaskCompletedEventAttributes().GetScheduledEventId(), event)
		case enums.EVENT_TYPE_ACTIVITY_TASK_FAILED:
			actions += heartbeats(event.GetActivityTaskFailedEventAttributes().GetScheduledEventId(), event)
		case enums.EVENT_TYPE_ACTIVITY_TASK_CANCELED:
			actions += heartbeats(event.GetActivityTaskCanceledEventAttributes().GetScheduledEventId(), event)
		default:
		}
	}
	return actions
}
