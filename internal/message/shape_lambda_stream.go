package message

import (
	"cmp"

	"github.com/redrive-sqs/redrive/internal/wire/cause"
)

// lambdaStream matches the record of a stream's batch that a function gave up on.
func lambdaStream(v *View) (facts, bool) {
	batch := cmp.Or(v.root.Get("KinesisBatchInfo"), v.root.Get("DDBStreamBatchInfo"), v.root.Get("KafkaBatchInfo"))
	if batch == "" || !v.root.Get("requestContext").IsObject() {
		return facts{}, false
	}
	f := invocationFacts(v.root)
	f.home = unreachableHome(f.job, cause.LambdaStream, "Lambda left this record, which holds positions in a stream and no payload")
	return f, true
}
