package message

import (
	"cmp"
	"time"

	"github.com/redrive-sqs/redrive/internal/message/babel"
	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// year10000 is in Unix milliseconds. RFC 3339 cannot write a later time.
const year10000 = 253402300800000

// babelQueue matches an envelope, and a damaged one: a message that claims to
// be an envelope and is not.
func babelQueue(v *View) (facts, bool) {
	e, err := babel.Read(v.Message.Body, v.root, v.scanErr)
	if _, labelled := v.Message.Headers["bq-job"]; !e.Claimed && !labelled {
		return facts{}, false
	}
	v.Babel, v.MetaID, v.Envelope = e, e.ID, err == nil
	if err != nil {
		v.Damage = &cause.Fault{
			Cause:  cause.Undecodable,
			Detail: "the BabelQueue envelope is damaged: " + err.Error() + "; repair it with transform, or discard the message",
		}
	}
	dead := v.root.Get("dead_letter").Members(make(jsonscan.Members, 0, 8))
	f := facts{
		job:           cmp.Or(e.Job, v.header("bq-job")),
		reason:        dead.Get("reason").Text(),
		error:         dead.Get("error").Text(),
		originalQueue: dead.Get("original_queue").Text(),
		firstQueue:    e.Queue,
	}
	if f.error == "" {
		f.error = dead.Get("exception").Text()
	}
	if ms, _ := dead.Get("failed_at").Int(); ms > 0 && ms < year10000 {
		f.failedAt = time.UnixMilli(ms).UTC()
	}
	return f, true
}
