package testsuite

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
	"github.com/redrive-sqs/redrive/transport"
)

func TestAttributesTraceAndGroupArriveWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	original := standin.Message{
		Body: "naïve ☕ 🧾 \t\r\n", Group: "tenant-7", Trace: "Root=1-5759e988-bd862e3fe1be46a994272793;Sampled=1", SourceARN: w.home.ARN,
		Headers: transport.Headers{
			"raw":    {Type: "Binary", Value: "\x00\xff\xfe"},
			"amount": {Type: "Number", Value: "9007199254740993"},
			"price":  {Type: "Number.eur", Value: "1.10"},
			"image":  {Type: "Binary.png", Value: "\x89PNG"},
			"mood":   {Type: "String.emoji", Value: "🎄"},
		},
	}
	w.dlq.Put(original)

	w.redrive(redrive.Options{}, redrive.StateCompleted)

	arrived := w.home.Messages()[0]
	assert.NotEmpty(t, arrived.Headers["redrive"])
	delete(arrived.Headers, "redrive")
	assert.Equal(t, original.Headers, arrived.Headers)
	assert.Equal(t, []string{original.Body, original.Group, original.Trace}, []string{arrived.Body, arrived.Group, arrived.Trace})
}

func TestLargeBodiesSplitBatchesAndWhatCannotFitStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	small := w.queue("small", standin.Settings{MaxMessageBytes: 256 << 10})
	large, largest := strings.Repeat("a", 600<<10), strings.Repeat("b", 1<<20)
	for _, body := range []string{large, large, largest, large} {
		w.dlq.Put(standin.Message{Body: body, SourceARN: w.home.ARN})
	}
	w.dlq.Put(standin.Message{Body: "tiny", SourceARN: small.ARN})
	tooLarge := w.dlq.Put(standin.Message{Body: large, SourceARN: small.ARN})

	p := w.redrive(redrive.Options{}, redrive.StateCompleted)

	assert.ElementsMatch(t, []string{large, large, large, largest}, bodiesOf(w.home))
	assert.Equal(t, []string{"tiny"}, bodiesOf(small))
	assert.Equal(t, tooLarge, idsOf(w.dlq))
	assert.Equal(t, map[string]int{"too_large": 1}, p.Causes)
}

func TestOnlyFailedEntriesAreRetried(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", ".fifo"} {
		t.Run("queue"+suffix, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, suffix)
			w.fill(600, 12)
			var requests, sentEntries, deletedEntries atomic.Int64
			w.sqs.SetHook(func(_ context.Context, r standin.Request) (v standin.Verdict) {
				accepted := map[standin.Action]*atomic.Int64{standin.SendMessageBatch: &sentEntries, standin.DeleteMessageBatch: &deletedEntries}[r.Action]
				switch n := requests.Add(1); {
				case n%7 == 0:
					v.Fail = standin.Throttled
				case accepted == nil:
				case n%11 == 0 && r.Action == standin.SendMessageBatch:
					v.Fail = standin.KmsThrottled
				case n%3 == 0:
					v.FailEntries = map[int]standin.Code{0: standin.InternalError}
					accepted.Add(int64(len(r.Entries) - 1))
				default:
					accepted.Add(int64(len(r.Entries)))
				}
				return v
			})

			p := w.redrive(redrive.Options{}, redrive.StateCompleted)

			w.requireAllHome(p, 600)
			assert.Zero(t, p.Uncertain)
			assert.Equal(t, []int64{600, 600}, []int64{sentEntries.Load(), deletedEntries.Load()})
			if suffix != "" {
				w.requireGroupsInOrder(w.home, 600, 12)
			}
		})
	}
}

func TestFalseEmptyRepliesAndALaggingCountHideNothing(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	for name, counted := range map[string]int{"the count shows all": 400, "the count shows some": 150, "the count shows none": 0} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.startWorker()
			faults := standin.Faults{Seed: 1, CountLag: 6 * time.Second, Shuffle: 50}
			for n := range 400 {
				if n == counted {
					w.sqs.SetFaults(faults)
				}
				w.dlq.Put(standin.Message{Body: w.order(n)})
			}
			faults.EmptyUntil = time.Now().Add(3 * time.Second)
			w.sqs.SetFaults(faults)
			w.onAction(standin.DeleteMessageBatch, func(n int, _ standin.Request) standin.Verdict {
				if n == 1 {
					again := faults
					again.EmptyUntil = time.Now().Add(3 * time.Second)
					w.sqs.SetFaults(again)
				}
				return standin.Verdict{}
			})

			w.requireAllHome(w.redrive(executing(redrive.Execution{Concurrency: 1}), redrive.StateCompleted), 400)
		})
	}
}

func TestRepeatedDeliveriesAreNeitherCountedNorSentTwice(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(1000, 0)
	w.sqs.SetFaults(standin.Faults{Seed: 2, DuplicateRate: 0.05, DuplicateAfterDeleteRate: 0.05, Shuffle: 100})

	w.requireAllHome(w.redrive(executing(redrive.Execution{Lease: seconds(8), Concurrency: 4}), redrive.StateCompleted), 1000)
}

func TestNewcomersStayAndTheRunEnds(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"clocks agree": 0, "SQS is behind": -time.Hour, "SQS is ahead": time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.sqs.SetFaults(standin.Faults{Seed: 3, Shuffle: 200, ClockSkew: skew})
			w.sqs.SetLatency(20 * time.Millisecond)
			w.fill(300, 0)
			w.onAction(standin.ReceiveMessage, func(n int, _ standin.Request) standin.Verdict {
				w.dlq.Put(standin.Message{Body: w.order(1000 + n)})
				return standin.Verdict{}
			})

			p := w.redrive(executing(redrive.Execution{Concurrency: 4}), redrive.StateCompleted)

			assert.Zero(t, w.duplicatesIn(w.home, 300))
			assert.Equal(t, 300, p.Scanned)
			assert.Equal(t, standin.Counts{Visible: w.sqs.Stats().ByAction[standin.ReceiveMessage]}, w.dlq.Counts())
		})
	}
}

func TestARunNeverSendsItsOwnBounceAgain(t *testing.T) {
	t.Parallel()
	for _, suffix := range []string{"", ".fifo"} {
		t.Run("queue"+suffix, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, suffix)
			w.fill(150, 5)
			w.dlq.Put(standin.Message{Body: w.order(150), Group: "crowded", Headers: fullHeaders()})
			defer w.home.FailAll()()
			var sent atomic.Int64
			w.onAction(standin.SendMessageBatch, func(_ int, r standin.Request) standin.Verdict {
				sent.Add(int64(len(r.Entries)))
				return standin.Verdict{}
			})

			p := w.redrive(redrive.Options{}, redrive.StateCompleted)

			assert.Equal(t, 151, p.Redriven)
			assert.EqualValues(t, 151, sent.Load())
			w.await(func() bool { return w.dlq.Counts() == standin.Counts{Visible: 151} })
		})
	}
}

func TestACopyToASandboxLeavesTheOriginalsToGoHomeBare(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	sandbox := w.queue("sandbox", standin.Settings{})
	ids := w.fill(50, 0)
	pointer := w.dlq.Put(standin.Message{
		Body:    `["software.amazon.payloadoffloading.PayloadS3Pointer",{"s3BucketName":"b","s3Key":"k"}]`,
		Headers: transport.Headers{"ExtendedPayloadSize": {Type: "Number", Value: "2000000"}}, SourceARN: w.queue("big", standin.Settings{}).ARN,
	})

	p := w.redrive(redrive.Options{Copy: true, Delivery: redrive.Delivery{ToQueue: sandbox.Name, Bypass: true}}, redrive.StateCompleted)
	assert.Equal(t, []int{50, 50}, []int{p.Redriven, p.Bypassed})
	assert.Equal(t, map[string]int{"s3_pointer": 1}, p.Causes)
	assert.Zero(t, w.duplicatesIn(sandbox, 50))
	assert.Equal(t, append(ids, pointer...), idsOf(w.dlq))

	p = w.redrive(redrive.Options{}, redrive.StateCompleted)
	assert.Equal(t, []int{51, 0}, []int{p.Redriven, p.Bypassed})
	assert.Zero(t, w.duplicatesIn(w.home, 50))
	for _, m := range w.home.Messages() {
		assert.NotContains(t, m.Headers, "bq-replay-bypass")
	}
}

func TestATargetThatClosesMidwayStopsTheRun(t *testing.T) {
	t.Parallel()
	for words, code := range map[string]standin.Code{"denied": standin.AccessDenied, "KMS": standin.KmsAccessDenied, "does not exist": standin.QueueDoesNotExist} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			w.fill(3000, 0)
			w.onAction(standin.SendMessageBatch, func(n int, _ standin.Request) (v standin.Verdict) {
				if n > 20 {
					v.Fail = code
				}
				return v
			})
			options := selecting(".body.data.n % 10 != 0")
			options.ToQueue, options.Concurrency = w.home.Name, 8

			p := w.redrive(options, redrive.StateFailed)

			assert.Contains(t, p.Note, "to_queue")
			assert.Contains(t, p.Note, words)
			assert.Zero(t, p.Failed)
			w.requireSettled(p, 3000)
		})
	}
}

func TestAnOwedAckIsPaidByTheNextRunWithoutASend(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(40, 0)
	w.onAction(standin.DeleteMessageBatch, func(int, standin.Request) standin.Verdict { return standin.Verdict{Fail: standin.AccessDenied} })
	assert.Contains(t, w.redrive(redrive.Options{}, redrive.StateFailed).Note, "denied")
	require.Equal(t, standin.Counts{Visible: 40}, w.dlq.Counts())
	require.Equal(t, 40, w.home.Counts().Total())

	w.sqs.SetHook(nil)
	w.requireAllHome(w.redrive(redrive.Options{}, redrive.StateCompleted), 40)
}

func TestExpiredCredentialsMakeTheRunWaitAndSayWhy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(2000, 0)
	w.sqs.SetHook(func(context.Context, standin.Request) (v standin.Verdict) {
		if w.home.Counts().Total() >= 300 {
			v.Fail = standin.ExpiredToken
		}
		return v
	})
	run := w.start(executing(redrive.Execution{Concurrency: 4}))

	assert.Equal(t, redrive.StateRunning, w.awaitNote(run, "credentials").State)
	w.sqs.SetHook(nil)

	w.requireAllHome(w.finish(run, redrive.StateCompleted), 2000)
}

func TestAMessageCannotChooseAHostOrAnAccount(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	foreign := w.sqs.CreateQueue("arn:aws:sqs:us-east-1:999999999999:loot", standin.Settings{})
	abroad := w.sqs.CreateQueue("arn:aws:sqs:eu-west-1:123456789012:loot", standin.Settings{})
	for _, origin := range []string{foreign.URL, foreign.ARN, abroad.ARN} {
		w.dlq.Put(standin.Message{Body: strings.ReplaceAll(w.order(0), w.home.Name, origin)})
	}

	p := w.redrive(redrive.Options{}, redrive.StateCompleted)

	assert.Equal(t, map[string]int{"origin_not_allowed": 3}, p.Causes)
	assert.Equal(t, standin.Counts{Visible: 3}, w.dlq.Counts())
	for queue := range w.sqs.Stats().ByQueue {
		assert.Equal(t, w.dlq.ARN, queue)
	}
}

func TestDeepNestingCostsThatMessageAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.fill(5, 0)
	deep := w.dlq.Put(standin.Message{Body: strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000), SourceARN: w.home.ARN})

	p := w.redrive(selecting(".body != null"), redrive.StateCompleted)

	assert.Equal(t, map[string]int{"nested_too_deep": 1}, p.Causes)
	assert.Equal(t, deep, idsOf(w.dlq))
}
