package broker

// ranked is an item that knows its place in the one heap that holds it.
type ranked interface{ place() *int }

// heap is a min-heap with removal from any place. Keys are stored inline so
// that comparing them follows no pointer, which matters at a million items.
type heap[T ranked] []slot[T]

type slot[T ranked] struct {
	key  int64
	item T
}

func (h *heap[T]) push(key int64, item T) {
	*h = append(*h, slot[T]{})
	h.settle(len(*h)-1, slot[T]{key, item})
}

func (h *heap[T]) remove(item T) {
	at, end := *item.place(), len(*h)-1
	last := (*h)[end]
	(*h)[end] = slot[T]{}
	*h = (*h)[:end]
	if at != end {
		h.settle(at, last)
	}
}

// settle moves the hole at i up or down until s fits it.
func (h heap[T]) settle(i int, s slot[T]) {
	for i > 0 && s.key < h[(i-1)/2].key {
		h.set(i, h[(i-1)/2])
		i = (i - 1) / 2
	}
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].key < h[child].key {
			child++
		}
		if s.key <= h[child].key {
			break
		}
		h.set(i, h[child])
		i = child
	}
	h.set(i, s)
}

func (h heap[T]) set(i int, s slot[T]) {
	h[i] = s
	*s.item.place() = i
}
