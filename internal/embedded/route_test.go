package embedded

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	channelzpb "google.golang.org/grpc/channelz/grpc_channelz_v1"
	channelz "google.golang.org/grpc/channelz/service"
)

func TestAStoppedServerLetsGoOfItsPorts(t *testing.T) {
	ctx, dir := testContext(t), t.TempDir()
	s := mustJoin(t, dir)

	// A schedule that fires puts the server's own clients to use.
	c, err := connect(s)
	require.NoError(t, err)
	schedule, err := c.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:                 "now",
		Spec:               client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: time.Hour}}},
		Action:             &client.ScheduleWorkflowAction{Workflow: attemptWorkflow, TaskQueue: taskQueue},
		TriggerImmediately: true,
	})
	require.NoError(t, err)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		description, err := schedule.Describe(ctx)
		require.NoError(t, err)
		assert.NotEmpty(t, description.Info.RecentActions)
	}, patience, 10*tick)
	c.Close()
	require.Contains(t, dialled(t), s.Address())

	require.NoError(t, s.Close())

	for _, port := range storedPorts(t, dir) {
		assert.Eventually(t, func() bool { return !slices.Contains(dialled(t), address(port)) },
			patience, tick, "still dialling %s", address(port))
	}
}

// channels is gRPC's record of this process's clients, read without a server.
type channels struct{ channelzpb.ChannelzServer }

func (c *channels) RegisterService(_ *grpc.ServiceDesc, service any) {
	c.ChannelzServer, _ = service.(channelzpb.ChannelzServer)
}

// dialled returns the addresses that this process's gRPC clients are connected to or keep trying.
func dialled(t *testing.T) []string {
	t.Helper()
	var record channels
	channelz.RegisterChannelzServiceToServer(&record)
	top, err := record.GetTopChannels(t.Context(), &channelzpb.GetTopChannelsRequest{MaxResults: 1 << 20})
	assert.NoError(t, err)

	var addresses []string
	for _, channel := range top.GetChannel() {
		for _, ref := range channel.GetSubchannelRef() {
			// One that has closed meanwhile is not found.
			if found, err := record.GetSubchannel(t.Context(), &channelzpb.GetSubchannelRequest{SubchannelId: ref.GetSubchannelId()}); err == nil {
				addresses = append(addresses, found.GetSubchannel().GetData().GetTarget())
			}
		}
	}
	return addresses
}
