// Command redrive moves dead-lettered Amazon SQS messages back, durably.
package main

import (
	"os"
	_ "time/tzdata" // A schedule's time zone must load where the system has no database.

	"github.com/redrive-sqs/redrive/internal/cli"
)

func main() { os.Exit(cli.Main()) }
