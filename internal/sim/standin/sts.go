package standin

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"time"

	"github.com/redrive-sqs/redrive/internal/sim/broker"
)

// roleKeyPrefix and an account make the access key of any role in that account.
const roleKeyPrefix = "role-"

var rolePattern = regexp.MustCompile(`^arn:[a-z-]+:iam::([0-9]{12}):role/.+$`)

func (a Action) isSTS() bool { return a == AssumeRole || a == GetCallerIdentity }

// roleAccount returns the account of a key that assumeRole issued, or "".
func roleAccount(accessKey string) string {
	if account, ok := strings.CutPrefix(accessKey, roleKeyPrefix); ok {
		return account
	}
	return ""
}

// assumeRole lets anyone assume any role. A hook can refuse.
func (s *Server) assumeRole(c *call) error {
	role := rolePattern.FindStringSubmatch(c.roleARN)
	if role == nil {
		return refuse("ValidationError", "The value of RoleArn is not the ARN of a role.")
	}
	c.stsReply = fmt.Sprintf(`<AssumeRoleResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleResult><Credentials>`+
		`<AccessKeyId>%s</AccessKeyId><SecretAccessKey>standin</SecretAccessKey><SessionToken>standin</SessionToken><Expiration>%s</Expiration>`+
		`</Credentials></AssumeRoleResult></AssumeRoleResponse>`,
		roleKeyPrefix+role[1], time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	return nil
}

func callerIdentity(c *call) error {
	c.stsReply = `<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><GetCallerIdentityResult>` +
		`<Account>` + c.caller.Account + `</Account><Arn>arn:aws:iam::` + c.caller.Account + `:user/standin</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`
	return nil
}

func stsError(e *broker.Error) string {
	return fmt.Sprintf(`<ErrorResponse><Error><Type>%s</Type><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`,
		fault(e.Code), e.Code, html.EscapeString(e.Text))
}
