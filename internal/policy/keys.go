package policy

import (
	"maps"
	"reflect"
	"strings"

	"github.com/redrive-sqs/redrive"
)

// The types below are the form of the file. The reader takes its keys from them, and the schema is made of them.

type fileForm struct {
	Schedules map[string]scheduleForm `json:"schedules" jsonschema:"the schedules, by name"`
}

type scheduleForm struct {
	Cron     string `json:"cron,omitempty"`
	TimeZone string `json:"timezone,omitempty"`
	redrive.SweepInput
}

type ruleForm struct {
	Match redrive.Strings   `json:"match" jsonschema:"queue names, in which * and ? are wildcards"`
	Skip  bool              `json:"skip,omitempty" jsonschema:"leave the queue alone"`
	Steps []redrive.Options `json:"steps,omitempty" jsonschema:"redrives that run in turn, each only if the one before has completed"`
	redrive.Options
}

// journalKey is an option of a whole sweep, and of no rule.
const journalKey = "journal_id"

// keys are the types of a mapping's values, by key.
type keys map[string]reflect.Type

var (
	fileKeys     = keysOf[fileForm]()
	scheduleKeys = keysOf[scheduleForm]()
	ruleKeys     = keysOf[ruleForm]().without(journalKey)
	stepKeys     = keysOf[redrive.Options]().without(journalKey)
)

func keysOf[T any]() keys {
	found := keys{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			found[key] = field.Type
		}
	}
	return found
}

func (k keys) without(key string) keys {
	rest := maps.Clone(k)
	delete(rest, key)
	return rest
}

var separators = strings.NewReplacer("_", "", "-", "")

// find matches a key as a workflow's input does: in any letter case, with or without _ or -.
func (k keys) find(spelled string) (key string, found bool) {
	if _, exact := k[spelled]; exact {
		return spelled, true
	}
	folded := separators.Replace(strings.ToLower(spelled))
	for key := range k {
		if separators.Replace(key) == folded {
			return key, true
		}
	}
	return "", false
}
