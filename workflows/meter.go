package workflows

import (
	"math"
	"time"
)

// sample is a count at a time.
type sample struct {
	At    time.Time `json:"at"`
	Count int       `json:"count"`
}

// meter measures the rate of sending.
type meter struct {
	// FirstAt is when sending began, and LastAt when a page that sent last closed.
	FirstAt time.Time `json:"first_at,omitzero"`
	LastAt  time.Time `json:"last_at,omitzero"`
	Recent  []sample  `json:"recent,omitempty"`
	// Paused is how long the run was paused between FirstAt and LastAt, and PausedSince how long after that.
	Paused      time.Duration `json:"paused,omitempty"`
	PausedSince time.Duration `json:"paused_since,omitempty"`
}

// begin notes that a page is about to send.
func (m *meter) begin(now time.Time, sent int) {
	if m.FirstAt.IsZero() {
		m.FirstAt = now
	}
	if len(m.Recent) == 0 {
		m.Recent = []sample{{now, sent}}
	}
}

func (m *meter) record(now time.Time, sent int) {
	const span = 5 * time.Second
	m.Paused, m.PausedSince = m.Paused+m.PausedSince, 0
	m.LastAt, m.Recent = now, append(m.Recent, sample{now, sent})
	for len(m.Recent) > 2 && now.Sub(m.Recent[1].At) > span {
		m.Recent = m.Recent[1:]
	}
}

func (m *meter) recentRate() float64 {
	if len(m.Recent) == 0 {
		return 0
	}
	first, last := m.Recent[0], m.Recent[len(m.Recent)-1]
	return perSecond(last.Count-first.Count, last.At.Sub(first.At))
}

// pausedFor takes a pause out of the overall rate, unless it came before the first send.
func (m *meter) pausedFor(d time.Duration) {
	if !m.FirstAt.IsZero() {
		m.PausedSince += d
	}
}

func (m *meter) overallRate(sent int) float64 {
	return perSecond(sent, m.LastAt.Sub(m.FirstAt)-m.Paused)
}

func perSecond(count int, took time.Duration) float64 {
	if took <= 0 {
		return 0
	}
	return math.Round(float64(count)/took.Seconds()*100) / 100
}
