package endpoint

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/transport"
)

// sinkFixture is a fresh sink, and the means to see what it did.
type sinkFixture struct {
	sink Sink
	// commit stands for the page's commit, for a sink that delivers in it.
	commit func(accepted []transport.Outgoing)
	// arrived returns what the sink holds. It is nil for one that keeps nothing.
	arrived func() []transport.Outgoing
	// fail gives every later request this fate, and requests counts the sends. Both are nil for a sink that makes none.
	fail     func(standin.Verdict)
	requests func() int
	// denied and throttled are the service's codes for these refusals.
	denied, throttled standin.Code
}

// sample is a message that every sink can take.
func sample(n int) transport.Outgoing {
	return transport.Outgoing{
		Body: fmt.Sprintf(`{"source":"shop","detail-type":"placed","detail":{"n":%d,"card":"secret-4111 ☕","total":1.10}}`, n), Group: fmt.Sprint("g", n),
		DeduplicationID: fmt.Sprint("d", n), Headers: transport.Headers{"raw": {Type: "Binary", Value: "\x00\xff"}},
	}
}

func fullBatch(to Target) (batch []transport.Outgoing) {
	for n := range to.MaxBatch {
		batch = append(batch, sample(n))
	}
	return batch
}

// testSink holds a sink to its contract.
func testSink(t *testing.T, open func(t *testing.T) sinkFixture) {
	// The pipeline cuts batches by these limits, so each must allow one message.
	t.Run("states usable limits", func(t *testing.T) {
		to := open(t).sink.Target()
		assert.NotEmpty(t, to.Name)
		assert.Positive(t, to.MaxBatch)
		assert.Positive(t, to.MaxMessageBytes)
		assert.GreaterOrEqual(t, to.MaxBatchBytes, to.MaxMessageBytes)
	})

	// Accepted lets the pipeline delete the only other copy, so the message must then be there, whole and once.
	t.Run("holds what it accepted", func(t *testing.T) {
		f := open(t)
		to := f.sink.Target()
		batch := fullBatch(to)
		results := f.sink.Send(t.Context(), batch)
		require.Len(t, results, len(batch))
		for _, result := range results {
			require.Equal(t, Result{Outcome: Accepted, ID: result.ID}, result)
		}
		if f.arrived == nil {
			return
		}
		if to.InCommit {
			require.Empty(t, f.arrived(), "it wrote before the commit")
			f.commit(batch)
		}
		arrived := f.arrived()
		require.Len(t, arrived, len(batch))
		for n, m := range arrived {
			assert.Equal(t, batch[n].Body, m.Body)
			assert.Equal(t, to.Headers, maps.Equal(batch[n].Headers, m.Headers))
		}
	})

	// After a doubt the pipeline sends again, and counts on an ordered sink to drop the repeat.
	// A sink that delivers in the commit is given a message again by a later run.
	if f := open(t); f.arrived != nil && (f.sink.Target().Ordered || f.sink.Target().InCommit) {
		t.Run("drops a repeat", func(t *testing.T) {
			batch := []transport.Outgoing{sample(1)}
			for range 2 {
				require.Equal(t, Accepted, f.sink.Send(t.Context(), batch)[0].Outcome)
				if f.commit != nil {
					f.commit(batch)
				}
			}
			assert.Len(t, f.arrived(), 1)
		})
	}
	if open(t).fail != nil {
		testSinkFailures(t, open)
	}
}

// testSinkFailures checks that Refused is said only when nothing can have arrived,
// that no request is repeated unseen, and that no error quotes a message.
func testSinkFailures(t *testing.T, open func(t *testing.T) sinkFixture) {
	codes := open(t)
	for name, c := range map[string]struct {
		verdict          standin.Verdict
		want             Outcome
		final, delivered bool
	}{
		"a lost reply":  {verdict: standin.Verdict{LoseReply: true}, want: Unknown, delivered: true},
		"a late error":  {verdict: standin.Verdict{FailAfter: standin.InternalError}, want: Unknown, delivered: true},
		"throttling":    {verdict: standin.Verdict{Fail: codes.throttled}, want: Refused},
		"denied access": {verdict: standin.Verdict{Fail: codes.denied}, want: Refused, final: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			f.fail(c.verdict)
			batch := fullBatch(f.sink.Target())
			results := f.sink.Send(t.Context(), batch)
			require.Len(t, results, len(batch))
			for _, result := range results {
				require.Equal(t, c.want, result.Outcome, "%v", result.Err)
				assert.True(t, result.WholeBatch)
				assert.Equal(t, c.final, Final(result.Err))
				assert.NotContains(t, result.Err.Error(), "secret-4111")
			}
			assert.Equal(t, c.delivered, len(f.arrived()) > 0)
			assert.Equal(t, 1, f.requests())
		})
	}
	if codes.sink.Target().MaxBatch == 1 {
		return
	}
	// One entry can fail alone, and then only that one is sent again.
	t.Run("one failed entry", func(t *testing.T) {
		f := open(t)
		f.fail(standin.Verdict{FailEntries: map[int]standin.Code{1: standin.InternalError}})
		results := f.sink.Send(t.Context(), []transport.Outgoing{sample(0), sample(1), sample(2)})
		assert.Equal(t, []Outcome{Accepted, Refused, Accepted}, []Outcome{results[0].Outcome, results[1].Outcome, results[2].Outcome})
		assert.True(t, Transient(results[1].Err) && !results[1].WholeBatch)
		assert.Len(t, f.arrived(), 2)
	})
}
