package standin

import "fmt"

// GetCallerIdentity is the STS action that names the account of a key.
const GetCallerIdentity Action = "GetCallerIdentity"

func (a Action) isSTS() bool { return a == AssumeRole || a == GetCallerIdentity }

func callerIdentity(c *call) error {
	_, err := fmt.Fprintf(c.out, `<GetCallerIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">`+
		`<GetCallerIdentityResult><Account>%s</Account></GetCallerIdentityResult></GetCallerIdentityResponse>`, c.caller.Account)
	return err
}
