package console

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func untilStopped(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestSearchesAreLimitedInNumberAndInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWork(t.Context())
		var searches sync.WaitGroup
		for range mostSearches {
			searches.Go(func() {
				assert.ErrorContains(t, w.limited(t.Context(), searchTimeout, untilStopped), "stopped after 60 seconds")
			})
		}
		synctest.Wait()
		assert.ErrorIs(t, w.limited(t.Context(), searchTimeout, untilStopped), errBusy)
		searches.Wait()
		assert.NoError(t, w.limited(t.Context(), searchTimeout, func(context.Context) error { return nil }))
	})
}

func TestAResultIsWorkedOutOnceAndAnErrorIsToldOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, calls := newMemo[int32](newWork(t.Context()), 2, time.Minute, time.Hour), atomic.Int32{}
		get := func() (int32, error) {
			return m.get(t.Context(), "key", 2*time.Second, func(context.Context) (int32, error) {
				time.Sleep(3 * time.Second)
				if calls.Add(1) == 1 {
					return 0, errors.New("the first fails")
				}
				return calls.Load(), nil
			})
		}
		for _, want := range []string{"not ready", "the first fails", "not ready"} {
			_, err := get()
			assert.ErrorContains(t, err, want)
		}
		for range 2 {
			value, err := get()
			assert.NoError(t, err)
			assert.EqualValues(t, 2, value)
		}
	})
}

func TestASecondClickStartsNoSecondTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		console, stop := context.WithCancel(t.Context())
		w, started := newWork(console), atomic.Int32{}
		ts := newTasks(w)
		request, answered := context.WithCancel(t.Context())
		for range 2 {
			ts.start(request, "queue", func(ctx context.Context) error {
				started.Add(1)
				return untilStopped(ctx)
			})
		}
		answered()
		synctest.Wait()
		assert.EqualValues(t, 1, started.Load())
		assert.Equal(t, task{Running: true}, ts.get("queue"), "it outlasts its request")
		stop()
		w.wait()
		assert.Equal(t, task{Fault: "context canceled"}, ts.get("queue"))
	})
}

func TestOnlyALoginOfTheUsersOwnOpensTheConsoleToOtherMachines(t *testing.T) {
	for _, listen := range []string{":8234", "0.0.0.0:8234", "[::]:8234", "192.0.2.1:8234", "example.com:8234"} {
		c := Config{Listen: listen}
		assert.ErrorContains(t, c.Check(), "open to other machines", listen)
		c.Login.Token = "0123456789abcdef"
		assert.NoError(t, c.Check(), listen)
	}
	for _, listen := range []string{"127.0.0.1:0", "[::1]:0", "localhost:0"} {
		assert.NoError(t, Config{Listen: listen}.Check(), listen)
	}
	assert.ErrorContains(t, Config{Listen: "127.0.0.1:0", URL: "https://example.com/redrive"}.Check(), "with no path")
	assert.ErrorContains(t, Config{Listen: "127.0.0.1:0", Mask: []string{".payload.card"}}.Check(), "whoever has the token is an admin")
}
