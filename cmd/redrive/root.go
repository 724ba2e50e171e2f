package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/internal/cli/console"
	"github.com/redrive-sqs/redrive/internal/cli/session"
)

// app is the state of the one command that a process runs.
type app struct {
	console  *console.Console
	settings session.Settings
	// parsed is set once the command line has been accepted, and session soon after.
	parsed  bool
	session *session.Session
	// The flags that several commands share.
	json, yes, detach bool
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "redrive",
		Short: "Move dead-lettered Amazon SQS messages back, and lose none",
		Long: `Redrive moves dead-lettered Amazon SQS messages back, and loses none.

AWS settings come from --region, --profile and the SDK's usual chain. With
TEMPORAL_ADDRESS or a Temporal profile, runs go to that cluster and "redrive worker"
does the work. Without, the command runs a Temporal server of its own, stored in the
state folder.

Exit codes: 0 completed, 1 failed, 2 bad usage, 3 incomplete or some messages
failed, 4 cancelled, 130 interrupted.`,
		Example: `  redrive inspect orders-dlq
  redrive start orders-dlq --rate 100
  redrive report orders-dlq`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			a.parsed = true
			if err := checkAWSFlags(command); err != nil {
				return err
			}
			return refuseEmptyFlags(command)
		},
	}
	cobra.EnableCommandSorting = false
	addGroup(root, "Redrive",
		a.inspectCommand(),
		a.startCommand(),
		a.discardCommand(),
	)
	addGroup(root, "Watch and control a run",
		a.statusCommand(), a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.rateCommand(), a.listCommand(), a.reportCommand())
	addGroup(root, "Record and replay", a.recordCommand(), a.replayCommand(), a.logCommand(), a.cursorCommand())
	addGroup(root, "Run unattended", a.scheduleCommand(), a.workerCommand(), a.serveCommand())
	root.AddCommand(a.demoCommand(), a.versionCommand())

	flags := root.PersistentFlags()
	flags.StringVar(&a.settings.StateDir, "state-dir", "", "`folder` of the SQLite journal and the embedded server (or REDRIVE_STATE_DIR)")
	flags.StringVar(&a.settings.JournalURL, "journal", "", "PostgreSQL `URL` of a shared journal (or REDRIVE_JOURNAL)")
	flags.StringVar(&a.settings.TaskQueue, "task-queue", redrive.DefaultTaskQueue, "Temporal task `queue` of the workers")
	a.awsFlags(flags)
	root.SetGlobalNormalizationFunc(flagName)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	must(root.MarkPersistentFlagDirname("state-dir"))
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// flagName lets a flag be spelled as its input key.
func flagName(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name = strings.ReplaceAll(name, "_", "-"); name == "to-queue" {
		name = "to"
	}
	return pflag.NormalizedName(name)
}

// must is for cobra's calls that fail only on a misspelled flag name.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func (a *app) execute(ctx context.Context) error {
	command, err := a.root().ExecuteContextC(ctx)
	_, chosen := errors.AsType[*exitError](err)
	switch {
	case err == nil || chosen:
		return err
	case ctx.Err() != nil:
		return errInterrupted
	case !a.parsed:
		return usagef("%s; see `%s --help`", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath())
	default:
		return err
	}
}

// action makes a command's body, which gets a session.
func (a *app) action(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		a.allowMFAQuestion(command.Context())
		if a.session, err = session.New(command.Context(), a.settings); err != nil {
			return usage(err)
		}
		defer func() {
			if err := a.session.Close(); err != nil {
				a.console.Notef("warning: %v", err)
			}
		}()
		return body(command.Context(), args)
	}
}

// refuseEmptyFlags keeps an unset shell variable from selecting every message.
func refuseEmptyFlags(command *cobra.Command) (err error) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Value.Type() == "string" && flag.Value.String() == "" {
			err = errors.Join(err, fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name))
		}
	})
	return usage(err)
}

// takes accepts exactly the named arguments.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return fmt.Errorf("the argument %q is one too many", args[len(names)])
		}
		for i, name := range names {
			if i >= len(args) || args[i] == "" {
				return fmt.Errorf("%s is missing", name)
			}
		}
		return nil
	}
}

// family is a command that only holds others.
func family(name, short string, members ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(members...)
	return command
}
