package testsuite

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/redrive-sqs/redrive/internal/embedded"
)

const visitVariable = "TESTSUITE_VISIT"

// TestVisitAsAnotherUser is the child process of admitted. It prints a line for each address that lets it in.
func TestVisitAsAnotherUser(t *testing.T) {
	addresses := strings.Fields(os.Getenv(visitVariable))
	if len(addresses) == 0 {
		t.Skip("it runs only as another test's child")
	}
	for _, address := range addresses {
		if letsIn(t, address) {
			fmt.Println("admitted by", address)
		}
	}
}

func letsIn(t *testing.T, address string) bool {
	if strings.HasPrefix(address, "http://") {
		reply, err := http.Get(address + "/api/v1/namespaces/default/workflows")
		require.NoError(t, err)
		defer reply.Body.Close()
		require.Contains(t, []int{http.StatusOK, http.StatusForbidden}, reply.StatusCode)
		return reply.StatusCode == http.StatusOK
	}
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	_, err = grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	return status.Code(err) != codes.Unavailable
}

// admitted counts the addresses that let a process of the user in.
func admitted(t *testing.T, uid uint32, addresses []string) int {
	t.Helper()
	// The test's own path is in a folder that only root may enter.
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^TestVisitAsAnotherUser$")
	child.Dir, child.Env = "/", []string{visitVariable + "=" + strings.Join(addresses, " ")}
	child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.Count(string(output), "admitted by")
}

// serverAddresses are those of every service of the embedded server.
func (c *cli) serverAddresses() (addresses []string) {
	data, err := os.ReadFile(filepath.Join(c.stateDir, "temporal", "server.json"))
	require.NoError(c.t, err)
	var manifest struct{ Ports map[string]int }
	require.NoError(c.t, json.Unmarshal(data, &manifest))
	for _, port := range manifest.Ports {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", port))
	}
	require.Len(c.t, addresses, 4)
	return addresses
}

func TestCLIServesOnlyTheOwnerAndRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can start a process as another user")
	}
	t.Parallel()
	const root, owner, stranger = 0, 54321, 65534
	c := newCLI(t)
	serve := c.serve()
	require.NoError(t, os.Chown(c.stateDir, owner, owner))
	addresses := append(c.serverAddresses(), serve.ready().UI)
	assert.Equal(t, 0, admitted(t, stranger, addresses))
	assert.Equal(t, 5, admitted(t, owner, addresses))
	assert.Equal(t, 5, admitted(t, root, addresses))
	serve.kill()

	// The flag holds though another process hosts the server, and ends with its own process.
	host, err := embedded.Join(t.Context(), c.stateDir)
	require.NoError(t, err)
	defer func() { assert.NoError(t, host.Close()) }()
	serve = c.serve("--allow-all-users")
	assert.Equal(t, 5, admitted(t, stranger, append(c.serverAddresses(), serve.ready().UI)))
	serve.kill()
	assert.Equal(t, 0, admitted(t, stranger, c.serverAddresses()))
}
