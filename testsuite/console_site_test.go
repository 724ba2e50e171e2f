package testsuite

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/sim/standin"
)

// The people of a console that [teamFlags] set up. The stranger has no role.
const (
	nobody   = ""
	stranger = "stranger@example.com"
	reader   = "reader@example.com"
	operator = "operator@example.com"
	admin    = "admin@example.com"
)

// teamFlags make the test the console's proxy.
var teamFlags = []string{
	"--proxy-header", "X-Email", "--proxy-from", "127.0.0.1", "--reader", reader, "--operator", operator, "--admin", admin,
}

// consoleSite is a running console.
type consoleSite struct {
	t       *testing.T
	process *cliProcess
	// link is what it printed, and url that without a path.
	link, url string
	// jar is nil unless a test keeps cookies.
	jar http.CookieJar
}

// console starts `redrive console` on a free port, unless the arguments name one.
func (c *cli) console(args ...string) *consoleSite {
	c.t.Helper()
	return c.startSite(slices.Concat([]string{"console", "--listen", "127.0.0.1:0"}, args)...)
}

func (c *cli) startSite(args ...string) *consoleSite {
	c.t.Helper()
	// The harness watches standard error, so send the link there.
	p := c.startWith(func(command *exec.Cmd) { command.Stdout = command.Stderr }, args...)
	link := strings.TrimSpace(strings.TrimPrefix(p.says("The console is at "), "The console is at "))
	address, _, _ := strings.Cut(link, "/?")
	return &consoleSite{t: c.t, process: p, link: link, url: strings.TrimSuffix(address, "/")}
}

func (s *consoleSite) stop() {
	s.t.Helper()
	s.process.signal(os.Interrupt)
	s.process.wait().exits(0)
}

// consolePage is an answer, after any redirects.
type consolePage struct {
	t      *testing.T
	status int
	header http.Header
	// path is where the redirects led, with its query.
	path, html string
}

// send makes a request as a person. A form makes it a POST, and headers are names and values in turn.
func (s *consoleSite) send(person, path string, form url.Values, headers ...string) consolePage {
	s.t.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil]
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Email", person)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Client{Timeout: binaryPatience, Jar: s.jar}).Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return consolePage{s.t, response.StatusCode, response.Header, response.Request.URL.RequestURI(), string(body)}
}

// get waits until the page has loaded.
func (s *consoleSite) get(person, path string) consolePage {
	s.t.Helper()
	for {
		page := s.send(person, path, nil)
		if !strings.Contains(page.html, " data-reload>") {
			return page
		}
	}
}

// post takes the form's names and values in turn.
func (s *consoleSite) post(person, path string, fields ...string) consolePage {
	s.t.Helper()
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return s.send(person, path, form)
}

// ended follows a run's events to the last, and returns its page.
func (s *consoleSite) ended(run consolePage) consolePage {
	s.t.Helper()
	path, query, _ := strings.Cut(run.is(http.StatusOK).path, "?")
	require.Contains(s.t, s.send(admin, path+"/events?"+query, nil).html, `"last":true`)
	return s.get(admin, run.path)
}

func (p consolePage) is(status int) consolePage {
	p.t.Helper()
	require.Equal(p.t, status, p.status, "%s: %s", p.path, p.text())
	return p
}

var htmlTag = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

// text is the page's words, with one space between them.
func (p consolePage) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(p.html, ""))), " ")
}

// pin is the version of the log that the page's form acts on.
func (p consolePage) pin() string {
	p.t.Helper()
	found := regexp.MustCompile(`name="pin" value="([^"]+)"`).FindStringSubmatch(p.html)
	require.NotNil(p.t, found, p.text())
	return found[1]
}

// consoleQueues are a queue and its DLQ.
type consoleQueues struct{ source, dlq *standin.Queue }

func newConsoleQueues(c *cli, name string) consoleQueues {
	dlq := c.sqs.CreateQueue(name+"-dlq", standin.Settings{Retention: 14 * 24 * time.Hour})
	return consoleQueues{c.sqs.CreateQueue(name, standin.Settings{DeadLetterARN: dlq.ARN, MaxReceives: 1}), dlq}
}

// put adds envelopes whose data have the order numbers from first on, and the given members.
func (q consoleQueues) put(first, count int, members, failure string, failedAt time.Time) {
	quoted, _ := json.Marshal(failure) // A string always encodes.
	for n := first; n < first+count; n++ {
		q.dlq.Put(standin.Message{SentAt: failedAt, Body: fmt.Sprintf(
			`{"job":"charge","trace_id":"t-%d","data":{"order":%[1]d,%s},"meta":{"id":"m-%[1]d","schema_version":1},"attempts":3,`+
				`"dead_letter":{"reason":"failed","error":%[3]s,"failed_at":%d,"original_queue":%q}}`,
			n, members, quoted, failedAt.UnixMilli(), q.source.Name)})
	}
}

// ordersIn returns the order numbers of a queue's messages, in rising order.
func ordersIn(t *testing.T, q *standin.Queue) (orders []int) {
	for _, m := range q.Messages() {
		var envelope struct{ Data struct{ Order int } }
		require.NoError(t, json.Unmarshal([]byte(m.Body), &envelope))
		orders = append(orders, envelope.Data.Order)
	}
	slices.Sort(orders)
	return orders
}

func numbersFrom(first, count int) (numbers []int) {
	for n := range count {
		numbers = append(numbers, first+n)
	}
	return numbers
}
