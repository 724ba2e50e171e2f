package notice

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"go.temporal.io/sdk/temporal"
)

const postTimeout = 10 * time.Second

// webhooks follows no redirect, which would turn the POST into a GET that passes for a delivery.
var webhooks = &http.Client{Timeout: postTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// post makes one attempt. Its error goes into Temporal's history, so it is in our own words:
// those of the network and of the receiver may quote the URL.
func post(ctx context.Context, url string, n Notice) error {
	body, err := json.Marshal(n)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", n.ID)
	response, err := webhooks.Do(request)
	if err != nil {
		return errors.New(explain(err))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 5, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return fmt.Errorf("the receiver answered %d", status)
	default:
		return temporal.NewNonRetryableApplicationError(fmt.Sprintf("the receiver answered %d; check the URL", status), "Refused", nil)
	}
}

func explain(err error) string {
	_, unknownHost := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure, isNetwork := errors.AsType[net.Error](err)
	switch {
	case unknownHost:
		return "the receiver's host name was not found"
	case untrusted:
		return "the receiver's certificate is not trusted"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the receiver refused the connection"
	case isNetwork && failure.Timeout():
		return "the receiver did not answer in time"
	}
	return "the connection to the receiver failed"
}
