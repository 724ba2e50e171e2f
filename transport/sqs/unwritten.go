package sqs

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// exposureKey holds an *atomic.Bool in the context of a call. It is true once
// the call's request may have reached the server. An error cannot carry that,
// since the SDK replaces the HTTP client's error when the context has ended.
type exposureKey struct{}

func trackExposure(ctx context.Context) (context.Context, *atomic.Bool) {
	exposed := new(atomic.Bool)
	return context.WithValue(ctx, exposureKey{}, exposed), exposed
}

// sendTracked sends r, and records in its context whether it may have reached the server.
func sendTracked(r *http.Request, send func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	exposed, tracked := r.Context().Value(exposureKey{}).(*atomic.Bool)
	if !tracked {
		return send(r)
	}
	var use connectionUse
	trace := &httptrace.ClientTrace{GetConn: use.wanted, GotConn: use.got}
	response, err := send(r.WithContext(httptrace.WithClientTrace(r.Context(), trace)))
	exposed.Store(err == nil || !use.wroteLessThan(r.ContentLength))
	return response, err
}

// connectionUse follows one request's use of a connection.
type connectionUse struct {
	// traced stays false with an HTTP client that does not report its connections.
	traced, connected atomic.Bool
	conn              atomic.Pointer[countingConn]
	writtenBefore     atomic.Int64
}

func (u *connectionUse) wanted(string) { u.traced.Store(true) }

func (u *connectionUse) got(info httptrace.GotConnInfo) {
	if u.connected.Swap(true) {
		u.conn.Store(nil) // The count of a second connection proves nothing about the first.
		return
	}
	conn := info.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if counting, ok := conn.(*countingConn); ok {
		u.writtenBefore.Store(counting.written.Load())
		u.conn.Store(counting)
	}
}

// wroteLessThan reports whether it is certain that a body of this size did not
// go out whole. It does not ask for no bytes at all, since closing TLS writes a few.
func (u *connectionUse) wroteLessThan(size int64) bool {
	if !u.connected.Load() {
		return u.traced.Load()
	}
	conn := u.conn.Load()
	return conn != nil && conn.closed.Load() && conn.written.Load()-u.writtenBefore.Load() < size
}

// countingConn counts the bytes that the system took. httptrace cannot: it
// reports a request as written once that is in net/http's buffer.
type countingConn struct {
	net.Conn
	// written includes the whole of a write that has not returned.
	written atomic.Int64
	closed  atomic.Bool
}

func (c *countingConn) Write(data []byte) (int, error) {
	c.written.Add(int64(len(data)))
	n, err := c.Conn.Write(data)
	c.written.Add(int64(n - len(data)))
	return n, err
}

func (c *countingConn) Close() error {
	defer c.closed.Store(true)
	return c.Conn.Close()
}
