package webui

import (
	"context"
	"net"
	"net/http"
)

type refusalKey struct{}

// requireUser makes server check each connection once, and answer every request
// on a refused one with the reason.
func requireUser(server *http.Server, checkUser func(net.Conn) error) {
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, refusalKey{}, checkUser(conn))
	}
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusal, refused := r.Context().Value(refusalKey{}).(error); refused {
			w.Header().Set("Connection", "close")
			http.Error(w, refusal.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
