package service

import (
	"cmp"
	"os"
	"sync"

	"go.temporal.io/sdk/client"

	"github.com/redrive-sqs/redrive/internal/notice"
)

// notices is the process's one notifier, which starts with its first worker.
type notices struct {
	settings notice.Settings
	starting sync.Once
	notifier *notice.Notifier
	err      error
}

// configure completes the given settings from the environment.
func (n *notices) configure(given notice.Settings) error {
	n.settings = notice.Settings{
		URL:        cmp.Or(given.URL, os.Getenv("REDRIVE_NOTIFY")),
		On:         cmp.Or(given.On, os.Getenv("REDRIVE_NOTIFY_ON")),
		ConsoleURL: cmp.Or(given.ConsoleURL, os.Getenv("REDRIVE_CONSOLE_URL")),
	}
	if given.On != "" && n.settings.URL == "" {
		return invalidf("--notify-on says when to post; say where with --notify or REDRIVE_NOTIFY")
	}
	return n.settings.Validate()
}

// start returns nil if there is no URL. It may be repeated.
func (n *notices) start(c client.Client) (*notice.Notifier, error) {
	n.starting.Do(func() { n.notifier, n.err = notice.Start(c, n.settings) })
	return n.notifier, n.err
}

// checkNotify refuses a --notify that would be ignored, since another process will do the work.
func (c *connection) checkNotify(detach bool) error {
	if c.Notify.URL != "" && (detach || !c.isEmbedded()) {
		return invalidf("notices come from the process that does the work; give --notify to `redrive worker` or `redrive serve`")
	}
	return nil
}
