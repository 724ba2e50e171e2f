package standin

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/segmentio/encoding/json"

	"github.com/redrive-sqs/redrive/internal/sim/broker"
)

// The actions of EventBridge that are served.
const (
	DescribeEventBus  Action = "DescribeEventBus"
	ListEventBuses    Action = "ListEventBuses"
	ListRules         Action = "ListRules"
	ListTargetsByRule Action = "ListTargetsByRule"
	PutEvents         Action = "PutEvents"
)

const (
	// putEventsLimit is the size that a batch must stay under.
	putEventsLimit = 1 << 20
	eventsPageSize = 100
)

var eventBridgeService = &service{contentType: "application/x-amz-json-1.1", errorBody: jsonError, errors: map[Code]wireError{
	Throttled:             {"ThrottlingException", http.StatusBadRequest},
	AccessDenied:          {"AccessDeniedException", http.StatusBadRequest},
	ExpiredToken:          {"ExpiredTokenException", http.StatusBadRequest},
	InternalError:         {"InternalFailure", http.StatusInternalServerError},
	NotFound:              {"ResourceNotFoundException", http.StatusBadRequest},
	InvalidParameterValue: {"ValidationException", http.StatusBadRequest},
}}

// eventsParams are the parameters of every EventBridge action.
type eventsParams struct {
	Name, EventBusName, Rule, NextToken string
	Limit                               int
	Entries                             []event
}

type event struct {
	EventBusName, Source, DetailType, Detail, TraceHeader string
	Resources                                             []string
	// Time is in Unix seconds.
	Time *float64
}

// eventsReply has the members of every EventBridge action's reply.
type eventsReply struct {
	named
	EventBuses, Rules []named       `json:",omitempty"`
	Targets           []target      `json:",omitempty"`
	NextToken         string        `json:",omitempty"`
	Entries           []eventResult `json:",omitempty"`
	FailedEntryCount  int           `json:",omitempty"`
}

// named is a bus or a rule.
type named struct {
	Name, EventBusName, State string `json:",omitempty"`
	ARN                       string `json:"Arn,omitempty"`
}

type target struct {
	ID                              string            `json:"Id"`
	ARN                             string            `json:"Arn"`
	Input, InputPath                string            `json:",omitempty"`
	InputTransformer                map[string]string `json:",omitempty"`
	DeadLetterConfig, SqsParameters map[string]string `json:",omitempty"`
}

type eventResult struct {
	EventID                 string `json:"EventId,omitempty"`
	ErrorCode, ErrorMessage string `json:",omitempty"`
}

func (s *Server) parseEventBridge(c *call, body []byte) error {
	c.service = eventBridgeService
	var in eventsParams
	if json.Unmarshal(body, &in) != nil {
		return errNotJSON
	}
	for _, e := range in.Entries {
		c.Entries = append(c.Entries, entry{MessageBody: e.body()})
		in.EventBusName = cmp.Or(in.EventBusName, e.EventBusName)
	}
	if c.action != ListEventBuses {
		c.about(busARN(c.caller, cmp.Or(in.Name, in.EventBusName)))
	}
	c.run = func() error {
		var out eventsReply
		err := s.actOnBus(c, in, &out)
		c.body = toJSON(out)
		return err
	}
	return nil
}

func (s *Server) actOnBus(c *call, in eventsParams, out *eventsReply) error {
	bus, err := s.buses.get(c.arn)
	switch {
	case c.action == PutEvents:
		return s.putEvents(c, in.Entries, out)
	case c.action == ListEventBuses:
		for _, b := range s.buses.list(arnIn(c.caller, "events", "", "")) {
			out.EventBuses = append(out.EventBuses, named{Name: b.Name, ARN: b.ARN})
		}
		out.EventBuses, out.NextToken, err = page(out.EventBuses, in.NextToken, in.Limit, eventsPageSize)
	case err != nil:
	case c.action == DescribeEventBus:
		out.named = named{Name: bus.Name, ARN: bus.ARN}
	case c.action == ListRules:
		for _, r := range bus.rules.all() {
			out.Rules = append(out.Rules, named{Name: r.name, ARN: r.arn, EventBusName: bus.Name, State: "ENABLED"})
		}
		out.Rules, out.NextToken, err = page(out.Rules, in.NextToken, in.Limit, eventsPageSize)
	case c.action == ListTargetsByRule:
		for _, r := range bus.rules.all() {
			if r.name == in.Rule {
				out.Targets, out.NextToken, err = page(r.listedTargets(), in.NextToken, in.Limit, eventsPageSize)
				return err
			}
		}
		return refuse(NotFound, "Rule "+in.Rule+" does not exist on EventBus "+bus.Name+".")
	default:
		return notServed(string(c.action))
	}
	return err
}

func (r rule) listedTargets() []target {
	ifSet := func(key, value string) map[string]string {
		if value == "" {
			return nil
		}
		return map[string]string{key: value}
	}
	targets := make([]target, len(r.targets))
	for i, t := range r.targets {
		targets[i] = target{
			ID: "target-" + strconv.Itoa(i+1), ARN: t.ARN, Input: t.Input, InputPath: t.InputPath,
			InputTransformer: ifSet("InputTemplate", t.InputTemplate), DeadLetterConfig: ifSet("Arn", t.DeadLetterARN),
			SqsParameters: ifSet("MessageGroupId", t.MessageGroupID),
		}
	}
	return targets
}

// putEvents reports success for an event whose bus does not exist, as EventBridge does.
func (s *Server) putEvents(c *call, events []event, out *eventsReply) error {
	size := 0
	for _, e := range events {
		size += e.size()
	}
	if broker.CheckBatch(len(events)) != nil || size >= putEventsLimit {
		return refuse(InvalidParameterValue, "A request has 1 to 10 entries, whose total size is under 1 MB.")
	}
	for i, e := range events {
		if err := cmp.Or(c.Entries[i].err, e.check()); err != nil {
			failure := refusal(err)
			out.Entries = append(out.Entries, eventResult{ErrorCode: eventBridgeService.wireError(failure.Code).name, ErrorMessage: failure.Text})
			out.FailedEntryCount++
			continue
		}
		id := uuid.NewString()
		if bus, err := s.buses.get(busARN(c.caller, e.EventBusName)); err == nil {
			bus.inbox.Put(Message{ID: id, Body: c.Entries[i].MessageBody, Trace: e.TraceHeader})
		}
		out.Entries = append(out.Entries, eventResult{EventID: id})
	}
	return nil
}

func (e event) check() error {
	switch {
	case e.Source == "" || e.DetailType == "" || e.Detail == "":
		return refuse("InvalidArgument", "Source, DetailType and Detail are required.")
	case strings.HasPrefix(e.Source, "aws."):
		return refuse("NotAuthorizedForSourceException", "Not authorized for the source.")
	case !strings.HasPrefix(strings.TrimSpace(e.Detail), "{") || !json.Valid([]byte(e.Detail)):
		return refuse("MalformedDetail", "Detail is malformed.")
	}
	return nil
}

// size is what counts toward the limit, where a time is 14 bytes.
func (e event) size() int {
	size := len(e.Source) + len(e.DetailType) + len(e.Detail) + len(strings.Join(e.Resources, ""))
	if e.Time != nil {
		size += 14
	}
	return size
}

func (e event) body() string {
	body := `{"source":` + string(toJSON(e.Source)) + `,"detail-type":` + string(toJSON(e.DetailType)) + `,"detail":` + e.Detail
	if e.Time != nil {
		body += `,"time":"` + time.Unix(int64(*e.Time), 0).UTC().Format(time.RFC3339) + `"`
	}
	if len(e.Resources) > 0 {
		body += `,"resources":` + string(toJSON(e.Resources))
	}
	return body + "}"
}
