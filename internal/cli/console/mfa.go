package console

import (
	"bufio"
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/redrive-sqs/redrive/internal/safetext"
)

var mfaCode = regexp.MustCompile(`^[0-9]{6}$`)

// AskMFACode asks for the current code of a device. It may be typed with spaces, as apps show it.
func (c *Console) AskMFACode(ctx context.Context, device string) (string, error) {
	c.Erase()
	c.write("MFA code for " + safetext.Line(device) + ": ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(c.in).ReadString('\n') // A failed read gives no code.
		answers <- strings.Join(strings.Fields(answer), "")
	}()
	select {
	case code := <-answers:
		if !mfaCode.MatchString(code) {
			return "", errors.New("an MFA code has six digits; run the command again")
		}
		return code, nil
	case <-ctx.Done():
		c.write("\n")
		return "", ctx.Err()
	}
}
