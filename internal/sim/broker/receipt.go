package broker

import (
	"strconv"
	"strings"
	"time"
)

var (
	errBadReceipt     = &Error{ReceiptHandleIsInvalid, "The input receipt handle is not a valid receipt handle."}
	errExpiredReceipt = &Error{ReceiptHandleIsInvalid, "The receipt handle has expired."}
	errNotInFlight    = &Error{MessageNotInflight, "The message referred to isn't in flight."}
)

// receipt is QUEUE/ENTRY/RECEIVE/MESSAGE-ID.
func (q *Queue) receipt(e *entry) string {
	b := make([]byte, 0, 64)
	for _, n := range [...]uint64{q.serial, e.serial, uint64(e.receives)} {
		b = append(strconv.AppendUint(b, n, 10), '/')
	}
	return string(append(b, e.ID...))
}

// MessageID returns the id of the message that a receipt was issued for.
func MessageID(receipt string) string {
	if parts := strings.SplitN(receipt, "/", 4); len(parts) == 4 {
		return parts[3]
	}
	return ""
}

// find returns the receipt's message, or nil if it has left the queue, and
// whether the receipt is that of its latest delivery.
func (q *Queue) find(receipt string) (e *entry, latest bool, err error) {
	var numbers [3]uint64
	for i := range numbers {
		var field string
		field, receipt, _ = strings.Cut(receipt, "/")
		numbers[i], err = strconv.ParseUint(field, 10, 64)
		if err != nil {
			return nil, false, errBadReceipt
		}
	}
	if numbers[0] != q.serial {
		return nil, false, errBadReceipt
	}
	e = q.entries[numbers[1]]
	return e, e != nil && uint64(e.receives) == numbers[2], nil
}

// Delete removes a received message. With a superseded receipt a standard
// queue reports success and keeps it; a FIFO queue refuses once the lease is over.
func (q *Queue) Delete(receipt string) error {
	q.lock()
	defer q.unlock()
	e, latest, err := q.find(receipt)
	switch {
	case e == nil:
		return err
	case q.FIFO && (!latest || e.state != inFlight):
		return errExpiredReceipt
	case latest:
		q.move(e, gone, 0)
		q.maybeDuplicate(e, q.broker.faults.DuplicateAfterDeleteRate)
	}
	return nil
}

// ChangeVisibility hides a message in flight for lease from now, or shows it if that is zero.
func (q *Queue) ChangeVisibility(receipt string, lease time.Duration) error {
	now := q.lock()
	defer q.unlock()
	e, latest, err := q.find(receipt)
	switch {
	case err != nil:
		return err
	case !latest:
		return errExpiredReceipt
	case e.state != inFlight:
		return errNotInFlight
	case lease < 0 || now-e.received+lease > maxLease:
		return invalid("Value %.0f for parameter VisibilityTimeout is invalid. Reason: Total VisibilityTimeout for the message is beyond the limit [43200 seconds].", lease.Seconds())
	case lease == 0:
		q.move(e, visible, 0)
	default:
		e.changes++
		q.move(e, inFlight, now+lease)
	}
	return nil
}
