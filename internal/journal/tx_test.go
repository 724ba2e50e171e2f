package journal

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func testInsertKeepsEveryValue(t *testing.T, f *fixture) {
	type sample struct {
		word  string
		count int64
		data  []byte
		place int64
	}
	require.NoError(t, f.db.write(f.ctx, func(t *tx) error {
		t.exec(t.types.Replace(`CREATE TABLE numbered (word TEXT, count BIGINT, data {bytes}, place BIGINT)`))
		return nil
	}))
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 16, 37, 300, 600} {
		// Each column changes about once in this many rows, so statements share none, some or all of them.
		for _, steadiness := range []int{1, 20, 400} {
			want, next := make([]sample, size), sample{word: "w", data: []byte{0}}
			for i := range want {
				if random.IntN(steadiness) == 0 {
					next.word += "w"
				}
				if random.IntN(steadiness) == 0 {
					next.count++
				}
				if random.IntN(steadiness) == 0 {
					next.data = []byte{byte(i)}
				}
				next.place = int64(i)
				want[i] = next
			}
			var got []sample
			require.NoError(t, f.db.write(f.ctx, func(t *tx) error {
				t.insert(`numbered (word, count, data, place)`, ``, size, func(args []any, i int) []any {
					return append(args, want[i].word, want[i].count, want[i].data, want[i].place)
				})
				var s sample
				t.query(`SELECT word, count, data, place FROM numbered ORDER BY place`).
					each(func() { got = append(got, s) }, &s.word, &s.count, &s.data, &s.place)
				t.exec(`DELETE FROM numbered`)
				return nil
			}))
			require.Equal(t, want, got)
		}
	}
}
