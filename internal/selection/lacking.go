package selection

import (
	"sync/atomic"

	"github.com/redrive-sqs/redrive/internal/message"
)

// maxWatched is how many of a program's paths are looked for in the messages.
const maxWatched = 8

// watchedPath is a path into a message that select reads.
type watchedPath struct {
	path path
	name string
	seen atomic.Bool
}

func watch(paths []path) (watched []*watchedPath) {
	for _, p := range paths {
		if len(p) > 1 && len(watched) < maxWatched && (p[0] == "body" || p[0] == "payload" || p[0] == "attributes") {
			watched = append(watched, &watchedPath{path: p, name: p.String()})
		}
	}
	return watched
}

// Lacking names the plain paths that select reads, and that neither v nor any
// message given before has. One that every message of a run lacks is likely a slip.
func (s *Selector) Lacking(v *message.View) (names []string) {
	for _, w := range s.watched {
		switch {
		case w.seen.Load():
		case v.HasPath(w.path):
			w.seen.Store(true)
		default:
			names = append(names, w.name)
		}
	}
	return names
}
