package testkit_test

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/testkit"
)

func TestPostgres(t *testing.T) {
	pg := testkit.StartPostgres(t)
	connect := func(t *testing.T, url string) *pgx.Conn {
		t.Helper()
		conn, err := pgx.Connect(t.Context(), url)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		return conn
	}

	t.Run("is durable and on loopback only", func(t *testing.T) {
		conn := connect(t, pg.NewDatabase(t))
		for setting, want := range map[string]string{"fsync": "on", "listen_addresses": "127.0.0.1", "unix_socket_directories": ""} {
			var got string
			require.NoError(t, conn.QueryRow(t.Context(), "SHOW "+setting).Scan(&got))
			assert.Equal(t, want, got, setting)
		}
	})

	t.Run("needs its password", func(t *testing.T) {
		config, err := pgx.ParseConfig(pg.NewDatabase(t))
		require.NoError(t, err)
		config.Password = "wrong"
		_, err = pgx.ConnectConfig(t.Context(), config)
		assert.ErrorContains(t, err, "password authentication failed")
	})

	t.Run("gives each caller an empty database", func(t *testing.T) {
		for range 2 {
			_, err := connect(t, pg.NewDatabase(t)).Exec(t.Context(), "CREATE TABLE once (n int)")
			require.NoError(t, err)
		}
	})

	t.Run("keeps its data and URL across a restart", func(t *testing.T) {
		url := pg.NewDatabase(t)
		before := connect(t, url)
		_, err := before.Exec(t.Context(), "CREATE TABLE kept AS SELECT 7 AS n")
		require.NoError(t, err)

		pg.Stop(t)
		require.Error(t, before.Ping(t.Context()))
		pg.Start(t)

		var n int
		require.NoError(t, connect(t, url).QueryRow(t.Context(), "SELECT n FROM kept").Scan(&n))
		assert.Equal(t, 7, n)
	})
}
