package standin

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"
)

// The actions of Lambda that are served. Invoke is asynchronous only.
const (
	GetFunctionConfiguration       Action = "GetFunctionConfiguration"
	Invoke                         Action = "Invoke"
	ListEventSourceMappings        Action = "ListEventSourceMappings"
	ListFunctionEventInvokeConfigs Action = "ListFunctionEventInvokeConfigs"
	ListFunctions                  Action = "ListFunctions"
)

const maxEventBytes = 1 << 20

var lambdaService = &service{contentType: "application/json", errorBody: jsonError, errors: map[Code]wireError{
	Throttled:              {"TooManyRequestsException", http.StatusTooManyRequests},
	AccessDenied:           {"AccessDeniedException", http.StatusForbidden},
	KmsAccessDenied:        {"KMSAccessDeniedException", http.StatusBadGateway},
	ExpiredToken:           {"ExpiredTokenException", http.StatusForbidden},
	InternalError:          {"ServiceException", http.StatusInternalServerError},
	NotFound:               {"ResourceNotFoundException", http.StatusNotFound},
	InvalidParameterValue:  {"InvalidParameterValueException", http.StatusBadRequest},
	InvalidMessageContents: {"InvalidRequestContentException", http.StatusBadRequest},
	requestTooLarge:        {"RequestTooLargeException", http.StatusRequestEntityTooLarge},
}}

const requestTooLarge Code = "RequestTooLarge"

// lambdaVersion begins every path of Lambda's API.
var lambdaVersion = regexp.MustCompile(`^/20\d\d-\d\d-\d\d/`)

// lambdaRoutes are keyed by method and path, with * for the function.
var lambdaRoutes = map[string]Action{
	"POST 2015-03-31/functions/*/invocations":             Invoke,
	"GET 2015-03-31/functions/*/configuration":            GetFunctionConfiguration,
	"GET 2019-09-25/functions/*/event-invoke-config/list": ListFunctionEventInvokeConfigs,
	"GET 2015-03-31/functions":                            ListFunctions,
	"GET 2015-03-31/event-source-mappings":                ListEventSourceMappings,
}

type functionConfiguration struct {
	FunctionName, Version, State string
	FunctionARN                  string            `json:"FunctionArn"`
	DeadLetterConfig             *deadLetterTarget `json:",omitempty"`
}

type deadLetterTarget struct {
	TargetARN string `json:"TargetArn"`
}

// eventSourceMapping, without its source and state, is also an event invoke config.
type eventSourceMapping struct {
	FunctionARN       string        `json:"FunctionArn"`
	EventSourceARN    string        `json:"EventSourceArn,omitempty"`
	State             string        `json:",omitempty"`
	DestinationConfig *destinations `json:",omitempty"`
}

type destinations struct {
	OnSuccess, OnFailure struct {
		Destination string `json:",omitempty"`
	}
}

func onFailure(destination string) *destinations {
	if destination == "" {
		return nil
	}
	d := &destinations{}
	d.OnFailure.Destination = destination
	return d
}

type lambdaPage struct {
	Functions                                       []functionConfiguration `json:",omitempty"`
	FunctionEventInvokeConfigs, EventSourceMappings []eventSourceMapping    `json:",omitempty"`
	NextMarker                                      string                  `json:",omitempty"`
}

func (s *Server) parseLambda(c *call, r *http.Request, body []byte) error {
	path, query := strings.Split(strings.Trim(r.URL.Path, "/"), "/"), r.URL.Query()
	var qualifier string
	if len(path) > 2 {
		var id string
		id, qualifier = cutQualifier(functionARN(c.caller, path[2]))
		c.about(id)
		path[2] = "*"
	}
	route := r.Method + " " + strings.Join(path, "/")
	c.service, c.action = lambdaService, lambdaRoutes[route]
	qualifier = cmp.Or(qualifier, query.Get("Qualifier"))
	switch c.action {
	case "":
		return notServed(route)
	case Invoke:
		if r.Header.Get("X-Amz-Invocation-Type") != "Event" {
			return notServed("Invoke with a type other than Event")
		}
		event := Message{Body: string(body), Trace: r.Header.Get(traceHTTPHeader), Qualifier: qualifier}
		c.Entries = []entry{{MessageBody: event.Body}}
		c.run = func() error { return s.invoke(c, event) }
	case GetFunctionConfiguration:
		c.run = func() error {
			f, err := s.functions.get(c.arn)
			if err == nil {
				c.body = toJSON(f.configuration(qualifier))
			}
			return err
		}
	default:
		c.run = func() error { return s.listLambda(c, query) }
	}
	return nil
}

func (s *Server) invoke(c *call, event Message) error {
	f, err := s.functions.get(c.arn)
	switch {
	case err != nil:
		return err
	case c.Entries[0].err != nil:
		return c.Entries[0].err
	case len(event.Body) > maxEventBytes:
		return refuse(requestTooLarge, "Request must be smaller than "+strconv.Itoa(maxEventBytes)+" bytes for the InvokeAsync operation.")
	case event.Body != "" && !json.Valid([]byte(event.Body)):
		// Like Lambda's own, the text quotes the payload.
		return refuse(InvalidMessageContents, "Could not parse request body into json: "+event.Body[:min(100, len(event.Body))])
	}
	c.requestID = f.inbox.Put(event)[0] // A dead letter of the event has the same id.
	c.status = http.StatusAccepted
	return nil
}

func (f *Function) configuration(qualifier string) functionConfiguration {
	config := functionConfiguration{FunctionName: f.Name, FunctionARN: f.ARN, Version: latestVersion, State: "Active"}
	if qualifier != "" {
		config.FunctionARN += ":" + qualifier
	}
	if f.settings.DeadLetterARN != "" {
		config.DeadLetterConfig = &deadLetterTarget{f.settings.DeadLetterARN}
	}
	return config
}

func (s *Server) listLambda(c *call, query url.Values) error {
	asked, err := strconv.Atoi(cmp.Or(query.Get("MaxItems"), "0"))
	if err != nil {
		return refuse(InvalidParameterValue, "MaxItems must be a number.")
	}
	var out lambdaPage
	switch c.action {
	case ListFunctions:
		qualifier := ""
		if query.Get("FunctionVersion") == "ALL" {
			qualifier = latestVersion
		}
		for _, f := range s.functions.list(functionARN(c.caller, "")) {
			out.Functions = append(out.Functions, f.configuration(qualifier))
		}
		out.Functions, out.NextMarker, err = page(out.Functions, query.Get("Marker"), asked, 50)
	case ListEventSourceMappings:
		source := query.Get("EventSourceArn")
		for _, f := range s.functions.list(functionARN(c.caller, "")) {
			for _, m := range f.mappings.all() {
				if source == "" || source == m.EventSourceARN {
					out.EventSourceMappings = append(out.EventSourceMappings, m)
				}
			}
		}
		out.EventSourceMappings, out.NextMarker, err = page(out.EventSourceMappings, query.Get("Marker"), asked, 100)
	default:
		var f *Function
		f, err = s.functions.get(c.arn)
		if err == nil && f.settings.OnFailureARN != "" {
			out.FunctionEventInvokeConfigs = []eventSourceMapping{
				{FunctionARN: f.ARN + ":" + latestVersion, DestinationConfig: onFailure(f.settings.OnFailureARN)},
			}
		}
	}
	c.body = toJSON(out)
	return err
}
