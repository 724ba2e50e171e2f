package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func (a *app) awsFlags(flags *pflag.FlagSet) {
	flags.StringVar(&a.settings.AWS.Region, "region", "", "AWS `region` of the queues that are given by name (or AWS_REGION)")
	flags.StringVar(&a.settings.AWS.Profile, "profile", "", "AWS `profile` to use, even if the environment has keys (or AWS_PROFILE)")
}

// checkAWSFlags refuses a --region or --profile that would be ignored, which
// would leave the command to act on another region's or account's queues.
func checkAWSFlags(command *cobra.Command) error {
	for _, name := range []string{"region", "profile"} {
		flag := command.Flags().Lookup(name)
		switch {
		case flag == nil || !flag.Changed:
		case flag.Value.String() == "":
			return usagef("--%s is empty; give it a value, or leave it out", name)
		case command.CommandPath() == "redrive schedule create":
			return usagef("a schedule does not keep --%s: its sweeps use the AWS settings of `redrive serve` or `redrive worker`, so give it there", name)
		}
	}
	return nil
}

// allowMFAQuestion lets a profile with mfa_serial ask for its code, if a person can answer.
func (a *app) allowMFAQuestion(ctx context.Context) {
	if a.console.Interactive() {
		a.settings.AWS.AskMFACode = func(device string) (string, error) { return a.console.AskMFACode(ctx, device) }
	}
}
