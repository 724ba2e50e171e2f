package testsuite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCLIInspectFitsOneScreenUnlessAskedForMore(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	c.fillWithOrders()

	screen := c.onScreen("inspect", "log:healthy").exits(0).stderr
	assert.Less(t, strings.Count(screen, "\n"), 23, screen)
	assert.Contains(t, screen, " 1. 100 (83%)")
	assert.NotContains(t, screen, "oldest")
	assert.Contains(t, c.onScreen("inspect", "log:healthy", "--all").exits(0).stderr, "oldest")
}
