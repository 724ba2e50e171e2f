package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redrive-sqs/redrive/internal/arn"
	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/wire"
	"github.com/redrive-sqs/redrive/transport"
)

// doubtBatchesASlot bounds the batches marked as sending. Two keep a slot busy
// while the journal commits, and give the guarantee's 20 messages a slot.
const doubtBatchesASlot = 2

// session is what the steps of one run share within one process.
type session struct {
	engine  *Engine
	journal *journal.Journal
	run     *journal.Run
	job     wire.Job
	lease   time.Duration
	rules   rules
	// source reaches the run's queue, and sink the target that the run names.
	source, sink transport.Transport
	targets      targetCache
	// home is the account and region within which a message may name a queue:
	// the DLQ's or, in a replay, the target's.
	home arn.Queue
	// homePrefix is what the ARNs there begin with.
	homePrefix string

	slots *slots
	// doubts holds a token for each batch whose send is not yet recorded.
	doubts chan struct{}
	// messageSize is the recent size of a message, and fifoWidth the polls that a FIFO queue lately filled.
	messageSize, fifoWidth atomic.Int64

	mu sync.Mutex
	attendance
	pages map[int]cachedPage
}

type cachedPage struct {
	*journal.Page
	since time.Time
}

func (e *Engine) newSession(ctx context.Context, run *journal.Run) (*session, error) {
	job := run.Spec.Job
	// The run may have been opened by a worker with other settings than this one.
	rules, err := compileRules(job.Options, run.StartedAt, e.Predicates)
	if err == nil && run.Spec.Source.ARN != "" {
		err = e.Allow.CheckName(run.Spec.Source.Name)
	}
	if err != nil {
		return nil, waitf("a worker cannot serve this run: %w", err)
	}
	sink, err := e.sinkFor(ctx, job.Options.ToRoleARN)
	if err != nil {
		return nil, waitf("a worker cannot serve this run: %w", err)
	}
	source, err := e.sourceFor(ctx, job)
	if err != nil {
		return nil, waitf("a worker cannot serve this run: %w", err)
	}
	s := &session{
		engine: e, journal: e.Journal, run: run, job: job, lease: time.Duration(job.Options.Lease), rules: rules,
		source: source, sink: sink,
		slots:      &slots{},
		doubts:     make(chan struct{}, doubtBatchesASlot*job.Options.Concurrency),
		attendance: newAttendance(),
		pages:      map[int]cachedPage{},
	}
	s.messageSize.Store(int64(cmp.Or(run.Spec.Source.MaxMessageBytes, transport.MaxBatchBytes)))
	if s.home, err = arn.Parse(cmp.Or(run.Spec.Source.ARN, run.Spec.Target.ARN)); err != nil {
		return nil, stopf("the transport gave a queue an ARN that is %w", err)
	}
	s.homePrefix = arn.Queue{}.Within(s.home).String()
	return s, nil
}

func (e *Engine) sinkFor(ctx context.Context, role string) (transport.Transport, error) {
	if role == "" {
		return e.Transport, nil
	}
	if err := e.Allow.CheckRole(role); err != nil {
		return nil, err
	}
	assumer, ok := e.Transport.(transport.RoleAssumer)
	if !ok {
		return nil, errors.New("this worker's transport cannot assume a role; drop to_role_arn")
	}
	return assumer.AssumeRole(ctx, role)
}

// fromLog reports whether the source is a log.
func (s *session) fromLog() bool { return s.run.Spec.ReadLog != 0 }

// takePage hands over the cached copy of a page, or an empty one.
func (s *session) takePage(number int) *journal.Page {
	s.mu.Lock()
	defer s.mu.Unlock()
	cached, ok := s.pages[number]
	if !ok {
		return &journal.Page{Run: s.run, Number: number}
	}
	delete(s.pages, number)
	return cached.Page
}

func (s *session) keepPage(p *journal.Page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A page whose next step went to another worker is never asked for again.
	const pageLife = 2 * time.Second
	maps.DeleteFunc(s.pages, func(_ int, cached cachedPage) bool {
		return s.everShared && time.Since(cached.since) > pageLife && !cached.Unsaved()
	})
	if p.Settled == nil && p.Reserved != nil {
		s.pages[p.Number] = cachedPage{p, time.Now()}
	}
}

func (s *session) cachedPages() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.pages))
}

// persist repeats a journal write while the database is away, so that its
// restart does not turn the outcomes in hand into doubts.
func persist(ctx context.Context, write func(context.Context) error) error {
	const patience = 20 * time.Second
	pause := backoff{giveUpAt: time.Now().Add(patience)}
	for {
		err := write(context.WithoutCancel(ctx))
		if !errors.Is(err, journal.ErrUnavailable) || !pause.wait(ctx) {
			return err
		}
	}
}

func (s *session) save(ctx context.Context, p *journal.Page) error {
	return persist(ctx, func(ctx context.Context) error { return s.journal.Save(ctx, p) })
}
