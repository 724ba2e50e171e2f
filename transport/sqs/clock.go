package sqs

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// skewLimit is a little under the five minutes that AWS allows a signature.
const skewLimit = 4 * time.Minute

// clockAdvice explains a signature that AWS refused because the local clock is
// wrong. It returns "" for any other error.
func clockAdvice(err error) string {
	api, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return ""
	}
	code, message := api.ErrorCode(), api.ErrorMessage()
	switch code {
	case "SignatureDoesNotMatch", "InvalidSignatureException", "RequestExpired", "RequestTimeTooSkewed":
	default:
		return ""
	}
	const advice = "%s: this machine's clock is %s AWS's; set it right, as with `timedatectl set-ntp true`"
	switch ahead := clockAhead(err); {
	case ahead > skewLimit:
		return fmt.Sprintf(advice, code, ahead.String()+" ahead of")
	case ahead < -skewLimit:
		return fmt.Sprintf(advice, code, ahead.Abs().String()+" behind")
	case code == "RequestTimeTooSkewed", strings.HasPrefix(message, "Signature expired"), strings.HasPrefix(message, "Signature not yet current"):
		return fmt.Sprintf(advice, code, "too far from")
	}
	return ""
}

// clockAhead is how far the local clock is ahead of the date of err's reply, or 0 if it has none.
func clockAhead(err error) time.Duration {
	reply, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return 0
	}
	date, err := http.ParseTime(reply.Response.Header.Get("Date"))
	if err != nil {
		return 0
	}
	return time.Since(date).Round(time.Minute)
}
