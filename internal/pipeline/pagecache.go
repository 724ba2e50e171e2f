package pipeline

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redrive-sqs/redrive/internal/journal"
)

// pageCache keeps a worker's copy of each open page between its steps.
type pageCache struct {
	run   *journal.Run
	mu    sync.Mutex
	pages map[int]cachedPage
}

type cachedPage struct {
	*journal.Page
	since time.Time
}

// take hands over the copy of a page, or an empty one.
func (c *pageCache) take(number int) *journal.Page {
	c.mu.Lock()
	defer c.mu.Unlock()
	cached, ok := c.pages[number]
	if !ok {
		return &journal.Page{Run: c.run, Number: number}
	}
	delete(c.pages, number)
	return cached.Page
}

// put keeps a page that is open. In a shared run it also drops old copies,
// since a page whose next step went to another worker is never asked for again.
func (c *pageCache) put(p *journal.Page, shared bool, now time.Time) {
	const life = 2 * time.Second
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.pages, func(_ int, cached cachedPage) bool {
		return shared && now.Sub(cached.since) > life && !cached.Unsaved()
	})
	if p.Settled == nil && p.Reserved != nil {
		c.pages[p.Number] = cachedPage{p, now}
	}
}

func (c *pageCache) numbers() []int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.pages))
}
