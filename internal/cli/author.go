package cli

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/redrive-sqs/redrive/internal/safetext"
	"github.com/redrive-sqs/redrive/internal/service"
	"github.com/redrive-sqs/redrive/starter"
)

const noteHelp = "record this `text` as the reason"

var (
	// controls are recorded in their run's history.
	controls = []string{"pause", "resume", "cancel", "rate"}
	// recordedInJournal change something, and are no run. Each has its subject as its first argument.
	recordedInJournal = []string{
		"schedule create", "schedule trigger", "schedule pause", "schedule resume", "schedule delete",
		"log trim", "log delete", "cursor seek", "cursor delete",
	}
)

// addNoteFlags gives --note to the commands that do not have it as an option of their run.
func addNoteFlags(root *cobra.Command) {
	for _, path := range slices.Concat(controls, recordedInJournal) {
		command, _, err := root.Find(strings.Fields(path))
		must(err)
		if command.Flags().Lookup("note") == nil {
			command.Flags().String("note", "", noteHelp)
		}
	}
}

func authorOf(command *cobra.Command) service.Author {
	author := service.Author{Command: strings.TrimPrefix(command.CommandPath(), "redrive ")}
	if note := command.Flags().Lookup("note"); note != nil {
		author.Note = note.Value.String()
	}
	return author
}

// recordAction records a command that has succeeded, if it is one of recordedInJournal. An export of a
// log is recorded only with a note, since otherwise it writes nothing and asks nothing of AWS.
func recordAction(ctx context.Context, e *env, author service.Author, command *cobra.Command, args []string) {
	verb := author.Command
	notedExport := verb == "export" && author.Note != "" && strings.HasPrefix(args[0], "log:")
	if !notedExport && !slices.Contains(recordedInJournal, verb) {
		return
	}
	options := map[string]string{}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains([]string{"note", "yes", "json"}, flag.Name) {
			options[flag.Name] = flag.Value.String()
		}
	})
	if err := e.service.History.Record(ctx, verb, strings.Join(args, " "), options); err != nil {
		e.term.Notef("warning: it was done, but not recorded: %v", err)
	}
}

// printActions prints who started and controlled a run. A terminal gets the start and the last few controls.
func printActions(e *env, actions []starter.Action) {
	const mostOnScreen = 4
	hidden := 0
	if e.term.Width() > 0 {
		hidden = max(0, len(actions)-mostOnScreen)
		actions = slices.Concat(actions[:1], actions[1+hidden:])
	}
	rows := [][]string{{"WHEN", "ACTION", "BY", "OPTIONS", "NOTE", "AWS CALLER"}}
	for i, a := range actions {
		caller := a.By.AWS
		if e.term.Width() > 0 && i > 0 && caller == actions[i-1].By.AWS && a.By.Name() == actions[i-1].By.Name() {
			caller = ""
		}
		rows = append(rows, []string{e.when(a.At), a.Verb, a.By.Name(), asFlags(a.Options), a.Note, caller})
	}
	e.term.Printf("")
	e.term.SparseTable(rows, 3)
	if hidden > 0 {
		e.term.Printf("--json has %d more.", hidden)
	}
}

// when writes a time: on a terminal briefly, and elsewhere as the flags take it.
func (e *env) when(at time.Time) string {
	switch {
	case e.term.Width() == 0:
		return stamp(at)
	case at.Local().Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return at.Local().Format(time.TimeOnly)
	}
	return at.Local().Format("Jan 02 15:04")
}

// asFlags writes a JSON object of options as the flags that give them, without those that are shown elsewhere.
func asFlags(options json.RawMessage) string {
	const widestValue = 200
	var values map[string]json.RawMessage
	_ = json.Unmarshal(options, &values) // What is no object has no options to show.
	var flags []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if slices.Contains([]string{"dlq", "queue", "note", "journal_id"}, key) {
			continue
		}
		flag, value := "--"+string(flagName(nil, key)), string(values[key])
		var text string
		if json.Unmarshal(values[key], &text) == nil {
			value = text
		}
		value = safetext.Fit(value, widestValue)
		if strings.ContainsAny(value, " |\"$()[]*") {
			value = "'" + value + "'"
		}
		if value != "true" {
			flag += " " + value
		}
		flags = append(flags, flag)
	}
	return strings.Join(flags, " ")
}
