package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/redrive-sqs/redrive/internal/service"
)

func versionCommand(e *env) *cobra.Command {
	command := &cobra.Command{
		Use:   "version",
		Short: "Show the version",
		Args:  takes(),
		RunE: func(*cobra.Command, []string) error {
			if e.json {
				return e.term.JSON(struct {
					Version       string `json:"version"`
					Go            string `json:"go"`
					JournalSchema int    `json:"journal_schema"`
				}{service.Version(), runtime.Version(), service.JournalSchema})
			}
			e.term.Printf("redrive %s (%s, journal schema %d)", service.Version(), runtime.Version(), service.JournalSchema)
			return nil
		},
	}
	e.jsonFlag(command)
	return command
}
