package standin

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/sim/broker"
	"github.com/redrive-sqs/redrive/transport"
)

// call is one request: the parameters of every action, and the reply so far.
type call struct {
	action    Action
	accessKey string
	caller    arn.Queue
	name      arn.Queue
	arn       string

	entries      []entry
	poll         broker.Poll
	systemNames  []string // of a queue's attributes or a message's system attributes
	headerNames  []string
	attributes   map[string]string
	prefix, next string
	maxResults   *int
	roleARN      string

	verdict Verdict
	out     reply
}

// entry is one message of a send, delete or visibility change.
type entry struct {
	broker.Outgoing
	id, receipt string
	visibility  time.Duration
}

func (c *call) batch() bool { return strings.HasSuffix(string(c.action), "Batch") }

// parse reads a request, without reflection: decoding is most of what a send
// costs. The call that it returns is usable even with an error.
func parse(header http.Header, body string) (*call, error) {
	c := &call{poll: broker.Poll{Max: 1}}
	c.accessKey, c.caller = signer(header.Get("Authorization"))
	target, ok := strings.CutPrefix(header.Get("X-Amz-Target"), "AmazonSQS.")
	if !ok {
		form, err := url.ParseQuery(body)
		action := Action(form.Get("Action"))
		if err != nil || !action.isSTS() {
			return c, refuse(invalidAction, "Only the SQS JSON protocol, AssumeRole and GetCallerIdentity are served.")
		}
		c.action, c.roleARN = action, form.Get("RoleArn")
		return c, nil
	}
	c.action = Action(target)
	if !gjson.Valid(body) {
		return c, refuse(InvalidParameterValue, "The request is not JSON.")
	}
	params := gjson.Parse(body)
	for key, value := range params.ForEach {
		c.set(key.Str, value)
	}
	if c.action == SendMessage || c.action == DeleteMessage || c.action == ChangeMessageVisibility {
		c.entries = []entry{parseEntry(params)}
	}
	if c.name.Name != "" {
		c.name = c.name.Within(c.caller)
		c.arn = c.name.String()
	}
	return c, nil
}

// signer reads "Credential=KEY/DATE/REGION/..." from a signature.
func signer(authorization string) (accessKey string, caller arn.Queue) {
	caller = broker.Home
	_, scope, _ := strings.Cut(authorization, "Credential=")
	if parts := strings.SplitN(scope, "/", 4); len(parts) == 4 {
		accessKey, caller.Region = parts[0], parts[2]
	}
	caller.Account = cmp.Or(roleAccount(accessKey), caller.Account)
	return accessKey, caller
}

func (c *call) set(key string, v gjson.Result) {
	switch key {
	case "QueueUrl":
		if parts := strings.Split(v.Str, "/"); len(parts) > 1 {
			c.name.Account, c.name.Name = strings.Clone(parts[len(parts)-2]), strings.Clone(parts[len(parts)-1])
		}
	case "QueueName":
		c.name.Name = v.Str
	case "QueueOwnerAWSAccountId":
		c.name.Account = v.Str
	case "Entries":
		c.entries = make([]entry, 0, transport.MaxBatch)
		for _, e := range v.ForEach {
			c.entries = append(c.entries, parseEntry(e))
		}
	case "MaxNumberOfMessages":
		c.poll.Max = int(v.Int())
	case "VisibilityTimeout":
		c.poll.Lease = seconds(v)
	case "WaitTimeSeconds":
		c.poll.Wait = seconds(v)
	case "ReceiveRequestAttemptId":
		c.poll.AttemptID = strings.Clone(v.Str)
	case "AttributeNames", "MessageSystemAttributeNames":
		c.systemNames = appendStrings(c.systemNames, v)
	case "MessageAttributeNames":
		c.headerNames = appendStrings(c.headerNames, v)
	case "Attributes":
		c.attributes = map[string]string{}
		for name, value := range v.ForEach {
			c.attributes[name.Str] = value.Str
		}
	case "QueueNamePrefix":
		c.prefix = v.Str
	case "NextToken":
		c.next = v.Str
	case "MaxResults":
		c.maxResults = new(int(v.Int()))
	}
}

// parseEntry copies what a queue keeps, so that a message does not pin its whole request.
func parseEntry(object gjson.Result) entry {
	var e entry
	for key, v := range object.ForEach {
		switch key.Str {
		case "Id":
			e.id = v.Str
		case "ReceiptHandle":
			e.receipt = v.Str
		case "VisibilityTimeout":
			e.visibility = seconds(v)
		case "MessageBody":
			e.Body = strings.Clone(v.Str)
		case "MessageGroupId":
			e.Group = strings.Clone(v.Str)
		case "MessageDeduplicationId":
			e.DeduplicationID = strings.Clone(v.Str)
		case "DelaySeconds":
			e.Delay = new(seconds(v))
		case "MessageAttributes":
			list := make([]broker.Attribute, 0, transport.MaxHeaders)
			for name, value := range v.ForEach {
				list = append(list, broker.Attribute{Name: name.Str, Header: e.parseHeader(value)})
			}
			e.Attributes = broker.Pack(list)
		case "MessageSystemAttributes":
			for name, value := range v.ForEach {
				h := e.parseHeader(value)
				if name.Str != traceHeader || h.Type != "String" || h.Value == "" {
					e.Err = refuse(InvalidParameterValue, "The only message system attribute is AWSTraceHeader, a non-empty String.")
				}
				e.Trace = strings.Clone(h.Value)
			}
		}
	}
	return e
}

func (e *entry) parseHeader(object gjson.Result) transport.Header {
	var h transport.Header
	var text, encoded string
	for key, v := range object.ForEach {
		switch key.Str {
		case "DataType":
			h.Type = v.Str
		case "StringValue":
			text = v.Str
		case "BinaryValue":
			encoded = v.Str
		case "StringListValues", "BinaryListValues":
			if len(v.Array()) > 0 {
				e.Err = refuse(InvalidParameterValue, "Message attribute list values are not supported.")
			}
		}
	}
	if text != "" && encoded != "" {
		e.Err = refuse(InvalidParameterValue, "A message attribute must have a single value.")
	}
	h.Value = text
	if h.Binary() {
		raw, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			e.Err = refuse(InvalidParameterValue, "A binary value must be base64.")
		}
		h.Value = string(raw)
	}
	return h
}

func seconds(v gjson.Result) time.Duration { return time.Duration(v.Int()) * time.Second }

func appendStrings(list []string, array gjson.Result) []string {
	for _, v := range array.ForEach {
		list = append(list, v.Str)
	}
	return list
}
