package testsuite

import (
	"context"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/redrive-sqs/redrive/internal/journal"
	"github.com/redrive-sqs/redrive/internal/sim/standin"
	"github.com/redrive-sqs/redrive/internal/testkit"
)

// fullDisk starts a worker, and returns a switch that makes each write to its journal fail as on a full disk.
type fullDisk func(*cli) (worker *cliProcess, setFull func(bool) error)

func sqliteOnAFullDisk(c *cli) (*cliProcess, func(bool) error) {
	worker := c.fleetWorker("a")
	worker.ready()
	return worker, func(full bool) error {
		var limit unix.Rlimit
		if err := unix.Getrlimit(unix.RLIMIT_FSIZE, &limit); err != nil {
			return err
		}
		if full {
			limit.Cur = 0
		}
		return unix.Prlimit(worker.command.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil)
	}
}

func postgresOnAFullDisk(c *cli) (*cliProcess, func(bool) error) {
	url := testkit.StartPostgres(c.t).NewDatabase(c.t)
	// The tables are altered before a worker can lock them.
	created, err := journal.Open(c.t.Context(), journal.Location{URL: url})
	require.NoError(c.t, err)
	require.NoError(c.t, created.Close())
	conn, err := pgx.Connect(c.t.Context(), url)
	require.NoError(c.t, err)
	c.t.Cleanup(func() { assert.NoError(c.t, conn.Close(context.Background())) })
	_, err = conn.Exec(c.t.Context(), `
		CREATE TABLE public.disk AS SELECT false AS is_full;
		CREATE FUNCTION public.need_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT is_full FROM public.disk) THEN RAISE disk_full; END IF;
			RETURN NULL;
		END $$;
		DO $$ DECLARE name text; BEGIN
			FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'redrive' LOOP
				EXECUTE format('CREATE TRIGGER room BEFORE INSERT OR UPDATE ON redrive.%I EXECUTE FUNCTION public.need_room()', name);
			END LOOP;
		END $$`)
	require.NoError(c.t, err)
	return c.fleetWorker("a", "--journal", url), func(full bool) error {
		_, err := conn.Exec(c.t.Context(), `UPDATE public.disk SET is_full = $1`, full)
		return err
	}
}

func TestAFullDiskStopsTheRunAndLosesAndHidesNothing(t *testing.T) {
	t.Parallel()
	const total, skipped, concurrency = 3000, 300, 4
	for name, start := range map[string]fullDisk{"SQLite": sqliteOnAFullDisk, "PostgreSQL": postgresOnAFullDisk} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newFleet(t)
			q := c.fill("orders", total)
			worker, setFull := start(c)
			var sends, sentWhenFull atomic.Int64
			c.sqs.SetHook(func(_ context.Context, r standin.Request) standin.Verdict {
				if r.Action == standin.SendMessageBatch && sends.Add(1) == 150 {
					assert.NoError(t, setFull(true))
					sentWhenFull.Store(int64(q.target.Counts().Total()))
				}
				return standin.Verdict{}
			})

			stopped := c.run("start", "orders-dlq", "--job", "Charge", "--concurrency", "4", "--json").exits(1)

			first, sent := stopped.progress(), q.target.Counts().Total()
			assert.Contains(t, stopped.stderr, "its disk is full")
			assert.LessOrEqual(t, sent, int(sentWhenFull.Load())+20*concurrency)
			assert.Equal(t, sent, first.Redriven)
			assert.Equal(t, standin.Counts{Visible: total - sent}, q.dlq.Counts())
			assert.LessOrEqual(t, first.Skipped, skipped)

			require.NoError(t, setFull(false))
			second := c.ok("start", "orders-dlq", "--json").progress()
			assert.Equal(t, total, first.Redriven+second.Redriven)
			assert.Zero(t, c.allHome(q))
			worker.signal(syscall.SIGTERM)
			worker.wait().exits(0)
		})
	}
}
