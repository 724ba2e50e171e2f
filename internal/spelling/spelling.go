// Package spelling finds what a misspelt name was meant to be.
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the known name that typed most nearly is, or begins. It returns "" if none is near.
func Closest(typed string, known []string) (closest string) {
	const shortestPrefix, longestName = 3, 100
	if len(typed) > longestName {
		return ""
	}
	// Two swapped letters are two edits.
	tooFar := min(3+len(typed)/12, len(typed)/2+1)
	best := tooFar
	for _, name := range known {
		a, b := strings.ToLower(typed), strings.ToLower(name)
		distance := levenshtein.ComputeDistance(a, b)
		if len(a) >= shortestPrefix && strings.HasPrefix(b, a) {
			distance = min(distance, tooFar-1)
		}
		if distance < best && name != typed {
			best, closest = distance, name
		}
	}
	return closest
}
