package selection

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/itchyny/gojq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/redrive-sqs/redrive"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestARunawayProgramCostsOnlyItsMessage(t *testing.T) {
	for runaway, want := range map[string]string{
		`until(false; .)`:                                    "more than a second",
		`try until(false; .) catch true`:                     "more than a second",
		`def f: 1 + f; f`:                                    "memory|second",
		`"x" | until(false; . + .)`:                          "memory|second",
		`[repeat("x" * 100000)]`:                             "memory|second",
		`"x" * .body.n`:                                      "memory",
		`.body.n * "x"`:                                      "memory",
		`.job = "x" | .job *= .body.n`:                       "memory",
		`.body.list[.body.n] = 1`:                            "memory",
		`.body.list[500000000] |= 1`:                         "memory",
		`setpath(["x", .body.n]; 1)`:                         "memory",
		`reduce range(60) as $i (0; [.,.]) | "\(.)"`:         "memory",
		`reduce range(60) as $i (0; [.,.]) | flatten`:        "memory",
		`[range(9999) | ""] | join("x" * 1000000)`:           "memory",
		`[0] | until(false; . + .)`:                          "memory",
		`{s: "x"} | until(false; .s += .s)`:                  "memory",
		`"x" | until(false; "\(.)\(.)")`:                     "memory",
		`"x" * 16000000 | explode`:                           "memory",
		`"x" * 16000000 | . / ""`:                            "memory",
		`"x" * 16000000 | split("")`:                         "memory",
		`"x" * 1000000 | gsub(""; "y")`:                      "memory|second",
		`"x" * 1000000 | match(["", "g"])`:                   "memory|second",
		`[range(9999) | []] + [[range(9999)]] | transpose`:   "memory",
		`setpath([range(999) | 1000000]; 1)`:                 "memory",
		`reduce range(60) as $i ({}; {a: ., b: .}) | . * .`:  "memory",
		`reduce range(60) as $i (0; [.,.]) | format("json")`: "memory",
		`"[" * 5000000 | fromjson`:                           "select ",
	} {
		t.Run(runaway, func(t *testing.T) {
			selector, err := Compile(redrive.Selection{
				Select: `if .body.n then (` + runaway + `) else ([range(1000)] | length > 0) end`,
			}, now, nil)
			require.NoError(t, err)

			var others sync.WaitGroup
			running, stop := context.WithCancel(t.Context())
			others.Go(func() {
				for running.Err() == nil {
					matched, fault := selector.Match(t.Context(), viewOf(`{}`))
					assert.Nil(t, fault)
					assert.True(t, matched)
				}
			})
			_, fault := selector.Match(t.Context(), viewOf(`{"n":500000000}`))
			stop()
			others.Wait()
			require.NotNil(t, fault)
			assert.Regexp(t, want, fault.Detail)
			assert.Empty(t, suspects)
		})
	}
}

// Counting the matches can itself take the second on a slow machine, so this runs with no time limit.
func TestTooManyMatchesAreRefusedBeforeTheyAreMade(t *testing.T) {
	for _, program := range []string{`"x" * 1000000 | gsub(""; "y")`, `"x" * 1000000 | match(["", "g"])`} {
		query, err := gojq.Parse(program)
		require.NoError(t, err)
		guarded, err := compileGuarded(query)
		require.NoError(t, err)
		result, _ := guarded.Run(nil).Next()
		assert.Equal(t, errMemory, result, program)
	}
}

func TestGuardsChangeNoResult(t *testing.T) {
	for _, program := range []string{
		`[(1, 2) * (3, 4)]`, `"ab" * 2`, `{a: {b: 1}} * {a: {c: 2}}`, `def f: 2; f * 3 * f + 1`, `{a: 2} | .a *= 3`,
		`[0] | .[2] = 1`, `[1, 2] | .[-1] += 1`, `[1, 2, 3] | .[1:] = [0]`, `{} | .["a", "b"] = 1`, `[1, 2] | (.[] | select(. * 2 > 2)) = 0`,
		`null | setpath(["a", 1]; 1, 2)`, `[[1, [2]]] | flatten, flatten(1), add`, `["a", 1] | join("-"), tojson, @csv, @sh, @base64 "x\(.)"`,
		`def tostring: "mine"; 1 | tostring`, `[1, 2] | add(.[] * 2)`,
		`(1, 2) + (10, 20)`, `(8, 4) / (1, 2)`, `{a: "x,y"} | .a += ",z" | .a /= ","`, `[1, 2, 3] | del(.[0 + 1]), .[length / 3]`,
		`"aXbx" | explode, split("X"), indices("x"), index("b"), rindex("b"), format("json"), @html, @uri`, `"[[1],[2,3]]" | fromjson | transpose`,
		`"aXbx" | match("x"), match(["x", "gi"]), match("x"; null), capture("(?<c>b)"), capture("(?<c>x)"; "gi"), scan("x"), scan("x"; "i")`,
		`"aXbx" | splits("x"), splits("x"; null), split("x"; "i"), sub("(?<c>x)"; .c + .c; "i"), gsub("(?<c>x)"; .c, "-"), gsub("x"; ""; "i")`,
	} {
		query, err := gojq.Parse("[" + program + "]")
		require.NoError(t, err)
		want, _ := query.Run(nil).Next()
		guarded, err := compileGuarded(query)
		require.NoError(t, err)
		got, _ := guarded.Run(nil).Next()
		assert.IsType(t, []any{}, want, program)
		assert.Equal(t, want, got, program)
	}
}

func TestALargeBodyIsWithinTheLimits(t *testing.T) {
	body := `{"rows":[` + strings.Repeat(`{"a":1.10,"b":"text"},`, 47_000) + `0],"v":1}`
	edit, fault := apply(t, `.body.v = ([(.body.rows | tojson | length), 2] | min)`, viewOf(body))
	require.Nil(t, fault)
	assert.Equal(t, strings.TrimSuffix(body, "1}")+"2}", edit.Message.Body)
}

func TestARunStuckInOneBuiltinIsLeftBehind(t *testing.T) {
	builtin := make(chan struct{})
	defer close(builtin)
	_, err := supervise(t.Context(), func(context.Context) ([]any, error) {
		<-builtin
		return nil, nil
	})
	assert.Equal(t, errTime, err)
}

func TestAPanicInJQIsAFault(t *testing.T) {
	_, err := supervise(t.Context(), func(context.Context) ([]any, error) { panic("SECRET") })
	assert.Equal(t, errCrashed, err)
}

func TestCancellingStopsAProgram(t *testing.T) {
	selector, err := Compile(redrive.Selection{Select: `until(false; .)`}, now, nil)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, fault := selector.Match(ctx, viewOf(dead))
	require.NotNil(t, fault)
	assert.Equal(t, "select was interrupted", fault.Detail)
}
