package cli

import (
	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive/internal/notice"
)

// workingCommands can do the work of a run that is no scan. Any other command that does takes the variables only.
var workingCommands = []string{"worker", "serve", "sweep", "start", "discard", "resume", "replay", "restore", "record"}

func addNotifyFlags(root *cobra.Command, s *notice.Settings) {
	for _, name := range workingCommands {
		command, _, err := root.Find([]string{name})
		must(err)
		flags := command.Flags()
		flags.StringVar(&s.URL, "notify", "", "post a notice to this `URL` when a run needs a person (or REDRIVE_NOTIFY, which ps does not show)")
		flags.StringVar(&s.On, "notify-on", "", "post on `problems`, or always (or REDRIVE_NOTIFY_ON; default problems)")
		choices(command, "notify-on", notice.OnProblems, notice.OnAlways)
		flags.StringVar(&s.ConsoleURL, "console-url", "", "link a notice to the console at this `URL` (or REDRIVE_CONSOLE_URL)")
	}
}
