package safetext

import "strings"

// Quote writes text as a string of JSON or jq that is safe to print.
func Quote(text string) string {
	var out strings.Builder
	_ = NewJSONEncoder(&out).Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}
