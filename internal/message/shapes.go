package message

import (
	"cmp"
	"time"
)

// shapes are all tried, in order. The first that matches names the message, and
// later ones fill in what it left empty. So those that record a failure come
// before those that only describe a payload.
var shapes = []struct {
	name string
	read func(*View) (facts, bool)
}{
	{"babelqueue", babelQueue},
	{"nservicebus", nServiceBus},
	{"masstransit", massTransit},
	{"masstransit", massTransitSkipped},
	{"symfony", symfonyJSON},
	{"symfony", symfonyPHP},
	{"eventbridge", encryptedEvent},
	{"eventbridge", schedulerRequest},
	{"eventbridge", eventBridgeRule},
	{"lambda_async", lambdaAsync},
	{"lambda_stream", lambdaStream},
	{"lambda_failure", lambdaFailure},
	{"pipes", pipesRecord},
	{"sns", snsNotification},
	{"laravel", laravel},
	{"celery", celery},
	{"active_job", activeJob},
	{"shoryuken", shoryuken},
	{"cloudevents", cloudEvent},
	{"s3_event", s3Event},
	{"s3_pointer", s3Pointer},
	{"policy", movedByPolicy},
	{"json", func(v *View) (facts, bool) { return facts{}, v.JSON }},
	{"text", func(*View) (facts, bool) { return facts{}, true }},
}

// facts are what one shape knows about a message.
type facts struct {
	job, reason, error string
	failedAt           time.Time
	// home is used only if SQS recorded no source, since that may be newer.
	home home
	// originalQueue is an envelope's record of where it failed, and is preferred
	// to that source. firstQueue is where it was first sent, and is the last resort.
	originalQueue, firstQueue string
}

// fill takes from more whatever f lacks.
func (f *facts) fill(more facts) {
	f.job, f.reason, f.error = cmp.Or(f.job, more.job), cmp.Or(f.reason, more.reason), cmp.Or(f.error, more.error)
	f.home = cmp.Or(f.home, more.home)
	f.originalQueue, f.firstQueue = cmp.Or(f.originalQueue, more.originalQueue), cmp.Or(f.firstQueue, more.firstQueue)
	if f.failedAt.IsZero() {
		f.failedAt = more.failedAt
	}
}

// header returns an attribute's text. A binary attribute has none.
func (v *View) header(name string) string {
	if h := v.Message.Headers[name]; !h.Binary() {
		return h.Value
	}
	return ""
}

// timestamp reads RFC 3339, and gives the zero time for anything else.
func timestamp(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text)
	return t.UTC()
}
