package broker

import "time"

// deduplicationWindow is how long a FIFO queue remembers a send or a receive attempt.
const deduplicationWindow = 5 * time.Minute

// recent is a map that forgets a key one window after it was first set.
type recent[V any] struct {
	values map[string]V
	order  []expiry
}

type expiry struct {
	key string
	at  instant
}

func (r *recent[V]) get(key string, now instant) (V, bool) {
	for len(r.order) > 0 && r.order[0].at <= now {
		delete(r.values, r.order[0].key)
		r.order = r.order[1:]
	}
	v, ok := r.values[key]
	return v, ok
}

func (r *recent[V]) set(key string, v V, now instant) {
	if _, ok := r.get(key, now); !ok {
		r.order = append(r.order, expiry{key, now + deduplicationWindow})
	}
	if r.values == nil {
		r.values = map[string]V{}
	}
	r.values[key] = v
}
