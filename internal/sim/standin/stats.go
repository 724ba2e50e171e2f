package standin

import (
	"sync"
	"time"
)

// Stats describe the requests since the start, or since ResetStats. A request
// counts when it arrives, whatever becomes of it.
type Stats struct {
	Total    int
	ByAction map[Action]int
	// ByQueue is keyed by the ARN that was asked for, whether or not it exists.
	ByQueue map[string]map[Action]int
	// ByCaller is keyed by the account that signed.
	ByCaller map[string]int
	// InFlight is the number of requests being served now, waiting polls included.
	InFlight, PeakInFlight int
	// FirstReceive is when the first receive arrived, and LastDelete when the
	// last delete was answered, by the local clock.
	FirstReceive, LastDelete time.Time
}

type tally struct {
	action      Action
	arn, caller string
}

type meter struct {
	mu                       sync.Mutex
	calls                    map[tally]int
	inFlight, peak           int
	firstReceive, lastDelete time.Time
}

// Stats returns a copy of the statistics.
func (s *Server) Stats() Stats {
	m := &s.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	stats := Stats{
		ByAction: map[Action]int{}, ByQueue: map[string]map[Action]int{}, ByCaller: map[string]int{},
		InFlight: m.inFlight, PeakInFlight: m.peak, FirstReceive: m.firstReceive, LastDelete: m.lastDelete,
	}
	for t, n := range m.calls {
		stats.Total += n
		stats.ByAction[t.action] += n
		stats.ByCaller[t.caller] += n
		if t.arn == "" {
			continue
		}
		if stats.ByQueue[t.arn] == nil {
			stats.ByQueue[t.arn] = map[Action]int{}
		}
		stats.ByQueue[t.arn][t.action] += n
	}
	return stats
}

// ResetStats starts the statistics again.
func (s *Server) ResetStats() {
	m := &s.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls, m.peak, m.firstReceive, m.lastDelete = nil, m.inFlight, time.Time{}, time.Time{}
}

func (m *meter) begin(c *call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls == nil {
		m.calls = map[tally]int{}
	}
	m.calls[tally{c.action, c.arn, c.caller.Account}]++
	m.inFlight++
	m.peak = max(m.peak, m.inFlight)
	if c.action == ReceiveMessage && m.firstReceive.IsZero() {
		m.firstReceive = time.Now()
	}
}

func (m *meter) end(c *call) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inFlight--
	if c.action == DeleteMessage || c.action == DeleteMessageBatch {
		m.lastDelete = time.Now()
	}
}
