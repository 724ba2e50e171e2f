package ops

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/client"
)

const (
	messagesMetric  = "redrive_messages"
	queueMetric     = "redrive_queue_messages"
	uncertainMetric = "redrive_uncertain_sends"
)

// mostValues is how many values of a label keep their names; later ones are "other".
// With the embedded server each run has a task queue of its own.
var mostValues = map[string]int{"task_queue": 16, "queue": 1000}

// ours describes the activities' metrics, which keep only the labels named here.
var ours = map[string]struct {
	help   string
	labels []string
}{
	messagesMetric:  {"Messages settled, by outcome.", []string{"outcome"}},
	queueMetric:     {"Messages settled, by queue, outcome and cause.", []string{"queue", "outcome", "cause"}},
	uncertainMetric: {"Sends whose outcome is unknown, each of which may be a duplicate.", nil},
}

// handler names metrics as the SDK's Prometheus adapters do, so that Temporal's
// dashboards fit: counters end in _total and timers in _seconds.
type handler struct {
	series *series
	tags   map[string]string
}

func (h handler) WithTags(tags map[string]string) client.MetricsHandler {
	merged := make(map[string]string, len(h.tags)+len(tags))
	maps.Copy(merged, h.tags)
	maps.Copy(merged, tags)
	return handler{series: h.series, tags: merged}
}

func (h handler) Counter(name string) client.MetricsCounter {
	return counter{find(h, name, "_total", func(o prometheus.Opts) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts(o))
	})}
}

func (h handler) Gauge(name string) client.MetricsGauge {
	return gauge{find(h, name, "", func(o prometheus.Opts) prometheus.Gauge {
		return prometheus.NewGauge(prometheus.GaugeOpts(o))
	})}
}

func (h handler) Timer(name string) client.MetricsTimer {
	return timer{find(h, name, "_seconds", func(o prometheus.Opts) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: o.Name, Help: o.Help, ConstLabels: o.ConstLabels, Buckets: latencyBuckets})
	})}
}

type (
	counter struct{ metric prometheus.Counter }
	gauge   struct{ metric prometheus.Gauge }
	timer   struct{ metric prometheus.Histogram }
)

func (c counter) Inc(n int64)          { c.metric.Add(float64(max(n, 0))) }
func (g gauge) Update(value float64)   { g.metric.Set(value) }
func (t timer) Record(d time.Duration) { t.metric.Observe(d.Seconds()) }

// series collects a metric for each name and set of labels. It describes none
// in advance, because the SDK gives one name different labels at different
// times, which a vector would refuse.
type series struct {
	mu      sync.Mutex
	metrics map[string]prometheus.Metric
	// values has the values so far of each label in mostValues.
	values map[string][]string
}

func newSeries() *series {
	return &series{metrics: map[string]prometheus.Metric{}, values: map[string][]string{}}
}

func (*series) Describe(chan<- *prometheus.Desc) {}

func (s *series) Collect(out chan<- prometheus.Metric) {
	s.mu.Lock()
	metrics := slices.Collect(maps.Values(s.metrics))
	s.mu.Unlock()
	for _, metric := range metrics {
		out <- metric
	}
}

// find returns the handler's metric of that name, which it creates at its first use.
func find[M prometheus.Metric](h handler, name, suffix string, create func(prometheus.Opts) M) M {
	s := h.series
	s.mu.Lock()
	defer s.mu.Unlock()
	labels := s.labels(name, h.tags)
	key := fmt.Sprintf("%s%s%q", name, suffix, labels) // A map prints in the order of its keys.
	metric, found := s.metrics[key].(M)
	if !found {
		metric = create(prometheus.Opts{Name: name + suffix, Help: cmp.Or(ours[name].help, "From the Temporal SDK."), ConstLabels: labels})
		s.metrics[key] = metric
	}
	return metric
}

func (s *series) labels(name string, tags map[string]string) prometheus.Labels {
	labels := maps.Clone(tags)
	if metric, isOurs := ours[name]; isOurs {
		maps.DeleteFunc(labels, func(label, _ string) bool { return !slices.Contains(metric.labels, label) })
	}
	for label, most := range mostValues {
		value, tagged := labels[label]
		switch {
		case !tagged || slices.Contains(s.values[label], value):
		case len(s.values[label]) < most:
			s.values[label] = append(s.values[label], value)
		default:
			labels[label] = "other"
		}
	}
	return labels
}
