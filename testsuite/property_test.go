package testsuite

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/starter"
	"github.com/redrive-sqs/redrive/transport"
)

var (
	firstSeed = flag.Uint64("seed", 1, "seed of the first case of TestTheSevenGuarantees")
	caseCount = flag.Int("cases", 12, "how many cases it runs")
	soak      = flag.Duration("soak", 0, "run cases for this long instead")
)

// TestTheSevenGuarantees mixes random messages, options, faults, pauses and
// worker restarts. A seed fixes the scenario, though not the order of requests.
func TestTheSevenGuarantees(t *testing.T) {
	t.Parallel()
	const atATime = 8
	t.Logf("first seed %d; repeat a case with -run TestTheSevenGuarantees -seed N -cases 1", *firstSeed)
	var started atomic.Int64
	stopAt := time.Now().Add(*soak)
	var runners sync.WaitGroup
	for range atATime {
		runners.Go(func() {
			for n := started.Add(1); time.Now().Before(stopAt) || (*soak == 0 && n <= int64(*caseCount)); n = started.Add(1) {
				seed := *firstSeed + uint64(n) - 1
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { drawScenario(t, seed).play() })
			}
		})
	}
	runners.Wait()
}

type incident string

const (
	pausing    incident = "pause"
	restarting incident = "restart"
	crashing   incident = "crash"
	cancelling incident = "cancel"
	lapsing    incident = "lapse"
	// An outage lasts longer than a lease.
	answering503 incident = "503s"
	dropping     incident = "dropped connections"
)

// scenario is one random case, and what the test needs to judge it.
type scenario struct {
	*world
	fifo   bool
	target *standin.Queue
	// neighbour is another queue that shares the DLQ.
	neighbour *standin.Queue
	options   redrive.Options
	// originals are in the order of their arrival. modulus, if not 0, selects those whose index it does not divide.
	originals []original
	modulus   int
	faults    standin.Faults
	// refusing, losing and arriving are the chances that a request is refused, loses its reply, or brings a newcomer.
	refusing, losing, arriving float64
	incidents                  []incident

	mu        sync.Mutex
	dice      *rand.Rand
	lostSends int
	newcomers []string
	crashes   int
	// outage is the verdict on every request until outageEnd, or with sendsOnly on every send.
	outage    standin.Verdict
	outageEnd time.Time
	sendsOnly bool
	// mayHide is set once a fault may have left a message hidden for a lease.
	mayHide bool
}

type original struct {
	standin.Message
	// wanted is the body that should arrive, or "" if the message cannot be sent.
	wanted string
	// home is where it goes when the run names no target, or nil if that is no queue.
	home *standin.Queue
}

func drawScenario(t *testing.T, seed uint64) *scenario {
	dice := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return dice.IntN(n) == 0 }
	s := &scenario{dice: dice, fifo: oneIn(3)}
	s.world = newWorld(t, map[bool]string{true: ".fifo"}[s.fifo])
	s.target = s.home

	o := &s.options
	o.Concurrency, o.Lease = 1<<dice.IntN(6), seconds(6+dice.IntN(4))
	o.Bypass, o.DryRun, o.RequeueSkipped = oneIn(3), oneIn(12), oneIn(4)
	o.OnUncertain = []string{"", "", redrive.UncertainResend, redrive.UncertainHold}[dice.IntN(4)]
	if oneIn(2) {
		o.Rate = float64(40 + dice.IntN(200))
	}
	if oneIn(3) {
		s.modulus = 2 + dice.IntN(9)
		o.Select = fmt.Sprintf("(.attributes.index | tonumber) %% %d != 0", s.modulus)
	}
	if oneIn(5) {
		s.target = s.queue("sandbox"+map[bool]string{true: ".fifo"}[s.fifo], standin.Settings{})
		o.ToQueue, o.Copy = s.target.Name, !o.RequeueSkipped && oneIn(2)
	}
	if oneIn(8) {
		o.Max = 1 + dice.IntN(100)
	} else if oneIn(8) {
		o.MaxRedriven = 1 + dice.IntN(100)
	}
	if oneIn(5) {
		o.Log = "kept"
	}

	chance := func(n int, most float64) float64 {
		if oneIn(n) {
			return dice.Float64() * most
		}
		return 0
	}
	s.refusing, s.losing, s.arriving = chance(2, 0.2), chance(3, 0.08), chance(4, 0.2)
	s.faults = standin.Faults{
		Seed: seed, EmptyRate: chance(3, 0.2), Shuffle: int(chance(2, 100)), CountLag: time.Duration(chance(3, float64(3*time.Second))),
		DuplicateRate: chance(5, 0.03), DuplicateAfterDeleteRate: chance(5, 0.03),
	}
	s.mayHide = s.losing+s.faults.DuplicateRate+s.faults.DuplicateAfterDeleteRate > 0
	for range dice.IntN(4) {
		s.incidents = append(s.incidents, []incident{pausing, pausing, restarting, crashing, crashing, lapsing, cancelling}[dice.IntN(7)])
	}
	if oneIn(2) {
		s.sendsOnly = oneIn(2)
		s.incidents = slices.Insert(s.incidents, 0, []incident{answering503, dropping}[dice.IntN(2)])
	}
	if oneIn(2) {
		s.neighbour = s.queue("mail"+map[bool]string{true: ".fifo"}[s.fifo], standin.Settings{})
	}
	s.drawMessages(20+dice.IntN(400), 1+dice.IntN(30), oneIn(3))
	return s
}

func (s *scenario) drawMessages(count, groups int, damage bool) {
	for n := range count {
		m := original{Message: standin.Message{Body: s.order(n)}, wanted: s.wantedOrder(n), home: s.home}
		m.Headers = transport.Headers{"index": {Type: "Number", Value: fmt.Sprint(n)}, "raw": {Type: "Binary", Value: string([]byte{0xff, byte(n)})}}
		switch kind := s.dice.IntN(40); {
		case kind < 8:
			m.Body = fmt.Sprintf("secret-4111 ☕ %d %s", n, strings.Repeat("x", s.dice.IntN(100)*s.dice.IntN(2)*kind*300))
			m.wanted, m.SourceARN, m.Trace = m.Body, s.home.ARN, fmt.Sprintf("Root=1-5759e988-%024d", n)
		case kind == 8 && damage:
			m.Body, m.wanted = `{"job":"urn:shop:order.placed","meta":{"schema_version":7},"card":"secret-4111"}`, ""
		case kind > 33 && s.neighbour != nil:
			s.makeForeign(&m, kind-34)
		}
		if s.fifo || s.dice.IntN(4) == 0 {
			m.Group = fmt.Sprint("group-", s.dice.IntN(groups))
		}
		m.ID = s.dlq.Put(m.Message)[0]
		s.originals = append(s.originals, m)
	}
}

// makeForeign turns m into the dead letter of another queue or service. The
// neighbour has no redrive policy, so the DLQ's only source is always a wrong guess.
func (s *scenario) makeForeign(m *original, kind int) {
	const function = `"requestContext":{"requestId":"r","functionArn":"arn:aws:lambda:us-east-1:123456789012:function:f","condition":"RetriesExhausted"}`
	set := func(name, value string) { m.Headers[name] = transport.Header{Type: "String", Value: value} }
	m.Body, m.home = `{"card":"secret-4111"}`, nil
	switch kind {
	case 0:
		set("RequestID", "r")
		set("ErrorCode", "200")
		set("ErrorMessage", "down")
	case 1:
		m.Body = `{` + function + `,"requestPayload":{"card":"secret-4111"}}`
	case 2:
		m.Body = `{` + function + `,"KinesisBatchInfo":{"shardId":"shardId-1"}}`
	case 3: // It names the first queue that it failed to reach, and has since failed in the neighbour.
		set("RULE_ARN", "arn:aws:events:us-east-1:123456789012:rule/placed")
		set("TARGET_ARN", s.home.ARN)
		fallthrough
	default:
		m.SourceARN, m.home = s.neighbour.ARN, s.neighbour
	}
	m.wanted = m.Body
	if m.home == nil && s.options.ToQueue == "" {
		m.wanted = ""
	}
}

func (s *scenario) play() {
	s.t.Logf("fifo %v, %d messages, options %+v, faults %+v, refusing %.2f, losing %.2f, arriving %.2f, incidents %v",
		s.fifo, len(s.originals), s.options, s.faults, s.refusing, s.losing, s.arriving, s.incidents)
	requestsBetween := make([]int, len(s.incidents))
	for i := range requestsBetween {
		requestsBetween[i] = 2 + s.dice.IntN(len(s.originals)/8)
	}
	s.sqs.SetFaults(s.faults)
	s.sqs.SetLatency(time.Duration(s.dice.IntN(10)) * time.Millisecond)
	s.sqs.SetHook(s.meddle)
	kill := s.startMortalWorker()
	run := s.start(s.options)

	running, ended := context.WithCancel(s.ctx)
	var waiter sync.WaitGroup
	defer waiter.Wait()
	defer ended()
	waiter.Go(func() {
		defer ended()
		_, _ = run.Wait(running) // The result is read below.
	})
	for i, what := range s.incidents {
		due := s.sqs.Stats().Total + requestsBetween[i]
		if s.sqs.WaitFor(running, func() bool { return s.sqs.Stats().Total >= due }) == nil {
			kill = s.suffer(running, run, what, kill)
		}
	}
	p, err := run.Wait(s.ctx)
	require.NoError(s.t, err)
	s.sqs.SetHook(nil)
	s.t.Logf("%+v", p)
	s.judge(run, p)
}

// suffer returns the way to kill the worker that runs afterwards.
func (s *scenario) suffer(running context.Context, run *starter.Run, what incident, kill func()) func() {
	switch what {
	case pausing:
		if run.Pause(s.ctx) != nil {
			break
		}
		paused, stop := context.WithCancel(running)
		defer stop()
		_, _ = run.Follow(paused, func(status starter.Status) { // It ends by stop, or with the run.
			if status.Progress.State == redrive.StatePaused {
				s.judgeRest(status.Progress)
				stop()
			}
		})
		_ = run.Resume(s.ctx) // The run may have ended instead.
	case cancelling:
		_ = run.Cancel(s.ctx)
	case lapsing:
		s.noteHiding(0)
		s.dlq.Lapse()
	case answering503, dropping:
		// A run that cannot look up its queues fails at once, since a person is waiting to hear.
		_ = s.sqs.WaitFor(running, func() bool { return s.sqs.Stats().ByAction[standin.ReceiveMessage] > 0 })
		s.noteHiding(0)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.outage, s.outageEnd = standin.Verdict{Fail: standin.ServiceUnavailable}, time.Now().Add(time.Duration(s.options.Lease)+2*time.Second)
		if what == dropping {
			s.outage = standin.Verdict{Drop: true}
		}
	case restarting:
		s.stopWorker()
		return s.startMortalWorker()
	case crashing:
		s.noteHiding(1)
		kill()
		return s.startMortalWorker()
	}
	return kill
}

func (s *scenario) noteHiding(crashes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mayHide, s.crashes = true, s.crashes+crashes
}

func (s *scenario) meddle(_ context.Context, r standin.Request) (v standin.Verdict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Action == standin.ReceiveMessage && s.dice.Float64() < s.arriving {
		s.newcomers = append(s.newcomers, s.dlq.Put(standin.Message{Body: s.order(-1), Group: fmt.Sprint("new-", s.dice.IntN(1000))})...)
	}
	sends := r.Action == standin.SendMessageBatch
	switch roll := s.dice.Float64(); {
	case time.Now().Before(s.outageEnd) && (sends || !s.sendsOnly):
		v = s.outage
		if sends {
			s.lostSends += len(r.Entries)
		}
	case roll < s.refusing/2:
		v.Fail = standin.Throttled
	case roll < s.refusing && len(r.Entries) > 0:
		v.FailEntries = map[int]standin.Code{s.dice.IntN(len(r.Entries)): standin.InternalError}
	case roll > 1-s.losing:
		if v.LoseReply = s.dice.IntN(2) == 0; !v.LoseReply {
			v.FailAfter = standin.InternalError
		}
		if sends {
			s.lostSends += len(r.Entries)
		}
	}
	return v
}
