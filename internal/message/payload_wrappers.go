package message

import (
	"errors"

	"github.com/redrive-sqs/redrive/internal/message/babel"
	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// wrapper is a JSON object that may hold a payload in one of its members.
type wrapper struct {
	text string
	root jsonscan.Members
}

// openWrapper recognises each wrapper by several of its keys, since a bare body may well have a "data" or a "message".
func (d *decoder) openWrapper(text string, root jsonscan.Members) (layer, bool) {
	switch w := (wrapper{text, root}); {
	case w.has("data") && w.has("meta") && w.isEnvelope():
		return w.value("data"), true
	case w.hasText("TopicArn", "Type", "Message"):
		return signedIf(root.Get("Signature").Text() != "", "SNS signed the notification", w.string("Message")), true
	case w.has("Records"):
		return w.notificationForLambda()
	case w.hasText("detail-type", "source") && w.has("detail"):
		return w.object("detail", "an EventBridge event's detail"), true
	case w.has("requestPayload") && root.Get("requestContext").IsObject():
		return w.value("requestPayload"), true
	case isCloudEvent(root) && w.hasText("data_base64"):
		return d.base64Member(w, "data_base64"), true
	case isCloudEvent(root) && w.has("data"):
		return w.value("data"), true
	case w.hasText("body") && celeryTask(root) != "":
		return d.celeryBody(w), true
	case w.has("message") && isMassTransitEnvelope(root):
		return w.value("message"), true
	}
	return layer{}, false
}

// unwrapSchedulerRequest opens the API request that a schedule could not make.
func unwrapSchedulerRequest(text string, root jsonscan.Members) (layer, bool) {
	w := wrapper{text, root}
	for _, keys := range [][2]string{{"QueueUrl", "MessageBody"}, {"FunctionName", "Payload"}, {"TopicArn", "Message"}} {
		if w.hasText(keys[:]...) {
			return w.string(keys[1]), true
		}
	}
	return layer{}, false
}

// notificationForLambda opens the event in which SNS gives a function one notification.
func (w wrapper) notificationForLambda() (layer, bool) {
	records := w.root.Get("Records").Elements()
	if len(records) != 1 || records[0].Value.Get("EventSource").Text() != "aws:sns" {
		return layer{}, false
	}
	record := wrapper{string(records[0].Value), records[0].Value.Members(nil)}
	list := wrapper{string(w.root.Get("Records")), records}
	return layer{inner: string(record.root.Get("Sns")), isValue: true, wrap: func(inner string) (string, error) {
		changed, err := record.value("Sns").wrap(inner)
		return w.with("Records", list.with("", changed)), err
	}}, record.root.Get("Sns").IsObject()
}

func (d *decoder) celeryBody(w wrapper) layer {
	body := w.string("body")
	if w.root.Get("properties").Get("body_encoding").Text() == "base64" {
		body = d.base64Member(w, "body")
	}
	// That is the content type of Celery's auth serializer.
	return signedIf(w.root.Get("content-type").Text() == "application/data", "Celery signed the task", body)
}

// base64Member is the layer of a string member in base64. If that holds no text, the payload is the base64.
func (d *decoder) base64Member(w wrapper, key string) layer {
	member := w.string(key)
	decoded, ok := d.openBase64(member.inner)
	if !ok {
		return member
	}
	return layer{inner: decoded.inner, wrap: func(inner string) (string, error) {
		encoded, err := decoded.wrap(inner)
		if err != nil {
			return "", err
		}
		return member.wrap(encoded)
	}}
}

func (w wrapper) has(key string) bool { return w.root.Get(key) != "" }

func (w wrapper) hasText(keys ...string) bool {
	for _, key := range keys {
		if !w.root.Get(key).IsString() {
			return false
		}
	}
	return true
}

func (w wrapper) isEnvelope() bool {
	_, err := babel.Read(w.text, w.root, nil)
	return err == nil
}

// with returns the wrapper's text with another value for key.
func (w wrapper) with(key, value string) string {
	return w.root.Splice(w.text, func(i int) jsonscan.Value {
		if w.root[i].Key == key {
			return jsonscan.Value(value)
		}
		return w.root[i].Value
	})
}

// string is the layer of a member that holds the payload's text in a string.
func (w wrapper) string(key string) layer {
	return layer{inner: w.root.Get(key).Text(), wrap: func(inner string) (string, error) {
		return w.with(key, string(jsonscan.AppendString(nil, inner))), nil
	}}
}

// value is the layer of a member whose value is the payload.
func (w wrapper) value(key string) layer {
	return layer{inner: string(w.root.Get(key)), isValue: true, wrap: func(inner string) (string, error) {
		if _, err := jsonscan.Object(inner, nil); err != nil {
			return "", errors.New("its wrapper holds only JSON; give it a JSON value")
		}
		return w.with(key, inner), nil
	}}
}

// object is value for a member, described by what, that must stay an object.
func (w wrapper) object(key, what string) layer {
	member := w.value(key)
	return layer{inner: member.inner, isValue: true, wrap: func(inner string) (string, error) {
		if !jsonscan.Value(inner).IsObject() {
			return "", errors.New(what + " must be an object; keep .payload one")
		}
		return member.wrap(inner)
	}}
}

// signedIf makes a layer refuse changes if signed. who says who signed what.
func signedIf(signed bool, who string, l layer) layer {
	if signed {
		l.wrap = func(string) (string, error) {
			return "", errors.New(who + ", and a change would break the signature; if its consumer does not check that, edit .body instead")
		}
	}
	return l
}
