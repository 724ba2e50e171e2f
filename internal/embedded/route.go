package embedded

import (
	"errors"
	"net/url"
	"strconv"
	"sync"

	"google.golang.org/grpc/resolver"
)

const routeScheme = "redrive-embedded"

// routes is global because the server takes no dial options for its own clients.
var routes = &routeTable{open: map[string]map[resolver.ClientConn]struct{}{}}

func init() { resolver.Register(routes) }

// routeTable leads a server's own clients to its frontend, until it stops. The
// server never closes them, so with a plain address they would go on dialling
// for the life of the process, whoever had the port by then.
type routeTable struct {
	mu   sync.Mutex
	last int
	// open holds the clients of each open route.
	open map[string]map[resolver.ClientConn]struct{}
}

// add returns a gRPC target that leads to address until remove is called.
func (t *routeTable) add(address string) (target string, remove func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	id := strconv.Itoa(t.last)
	t.open[id] = map[resolver.ClientConn]struct{}{}
	return (&url.URL{Scheme: routeScheme, Host: id, Path: address}).String(), func() { t.remove(id) }
}

func (t *routeTable) remove(id string) {
	t.mu.Lock()
	clients := t.open[id]
	delete(t.open, id)
	t.mu.Unlock()
	for client := range clients {
		_ = client.UpdateState(resolver.State{}) // It drops its connection, and complains of having no address.
	}
}

func (*routeTable) Scheme() string { return routeScheme }

// Build is called whenever a client wakes from being idle.
func (t *routeTable) Build(target resolver.Target, client resolver.ClientConn, _ resolver.BuildOptions) (resolver.Resolver, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	clients, ok := t.open[target.URL.Host]
	if !ok {
		return nil, errors.New("the embedded Temporal server has stopped")
	}
	if err := client.UpdateState(resolver.State{Addresses: []resolver.Address{{Addr: target.Endpoint()}}}); err != nil {
		return nil, err
	}
	clients[client] = struct{}{}
	return &routeUse{table: t, id: target.URL.Host, client: client}, nil
}

// routeUse is one client's use of a route.
type routeUse struct {
	table  *routeTable
	id     string
	client resolver.ClientConn
}

func (*routeUse) ResolveNow(resolver.ResolveNowOptions) {}

func (u *routeUse) Close() {
	u.table.mu.Lock()
	defer u.table.mu.Unlock()
	delete(u.table.open[u.id], u.client)
}
