package templates

import (
	"encoding/csv"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var loghub = flag.String("loghub", "", "a folder of Loghub's *_2k.log_structured.csv files")

// TestAccuracyOnLoghub gives the share of lines whose group has exactly the lines of their label.
func TestAccuracyOnLoghub(t *testing.T) {
	if *loghub == "" {
		t.Skip("give -loghub; the data is not part of the project")
	}
	files, err := filepath.Glob(filepath.Join(*loghub, "*_2k.log_structured.csv"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	mean := 0.0
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
		require.NoError(t, err)
		var lines, labels []string
		var order []int
		for i, row := range rows[1:] {
			lines, labels = append(lines, row[slices.Index(rows[0], "Content")]), append(labels, row[slices.Index(rows[0], "EventId")])
			order = append(order, i)
		}
		placed := place(lines, order)
		byLabel, byTemplate := map[string][]int{}, map[*Template][]int{}
		for i := range lines {
			byLabel[labels[i]], byTemplate[placed[i]] = append(byLabel[labels[i]], i), append(byTemplate[placed[i]], i)
		}
		right := 0
		for _, members := range byLabel {
			if slices.Equal(members, byTemplate[placed[members[0]]]) {
				right += len(members)
			}
		}
		accuracy := float64(right) / float64(len(lines))
		mean += accuracy / float64(len(files))
		t.Logf("%-12s %.3f", strings.Split(filepath.Base(file), "_")[0], accuracy)
	}
	t.Logf("mean of %d sets: %.4f", len(files), mean)
	require.GreaterOrEqual(t, mean, 0.85)
}
