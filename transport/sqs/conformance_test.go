package sqs_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awssqs "github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/stretchr/testify/require"

	"github.com/redrive-sqs/redrive/internal/testkit"
	"github.com/redrive-sqs/redrive/internal/testkit/transporttest"
	"github.com/redrive-sqs/redrive/transport/sqs"
)

func TestMain(m *testing.M) {
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func TestConformanceOnStandIn(t *testing.T) {
	t.Parallel()
	conform(t, start(t).URL())
}

func TestConformanceOnMoto(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	// A version manager's shim can be on PATH with no moto behind it.
	if exec.Command("moto_server", "--help").Run() != nil {
		testkit.Missing(t, "a working moto_server on PATH")
	}
	conform(t, launch(t, "moto_server", "-H", "127.0.0.1", "-p", "0"),
		transporttest.NoHeaderLimit, transporttest.DropsTrace, transporttest.NoSourceARN, transporttest.ReordersAfterLapse,
		transporttest.AnyCharacter, transporttest.OldReceiptDeletes, transporttest.NoAttemptID,
	)
}

func TestConformanceOnFauxqs(t *testing.T) {
	testkit.Long(t)
	t.Parallel()
	modules := os.Getenv("REDRIVE_TEST_NODE_MODULES")
	_, noNode := exec.LookPath("node")
	_, noFauxqs := os.Stat(filepath.Join(modules, "fauxqs"))
	if modules == "" || noNode != nil || noFauxqs != nil {
		testkit.Missing(t, "node on PATH, and fauxqs in the folder that REDRIVE_TEST_NODE_MODULES names")
	}
	conform(t, launch(t, "node", filepath.Join("..", "..", ".ci", "fauxqs.mjs"), modules),
		transporttest.RefusesEmoji, transporttest.DropsTrace, transporttest.NoSourceARN, transporttest.NoSources,
		transporttest.NoHeaderLimit, transporttest.NoAttemptID, transporttest.DropsStandardGroup, transporttest.OnePerGroup,
	)
}

func configFor(endpoint string) aws.Config {
	return aws.Config{Region: "us-east-1", BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
}

func conform(t *testing.T, endpoint string, quirks ...transporttest.Quirk) {
	admin := awssqs.NewFromConfig(configFor(endpoint))
	transporttest.Run(t, transporttest.Backend{
		Transport: sqs.FromConfig(configFor(endpoint)),
		Quirks:    quirks,
		Create: func(t *testing.T, name, deadLetterARN string) {
			attributes := map[string]string{}
			if strings.HasSuffix(name, ".fifo") {
				attributes["FifoQueue"] = "true"
			}
			if deadLetterARN != "" {
				attributes["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"1"}`, deadLetterARN)
			}
			_, err := admin.CreateQueue(t.Context(), &awssqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
			require.NoError(t, err)
		},
	})
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:[1-9][0-9]*`)

// launch runs an emulator until the test ends, and returns the URL that it prints.
func launch(t *testing.T, program string, args ...string) string {
	output, sink, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stdout, cmd.Stderr = sink, sink
	require.NoError(t, cmd.Start())
	require.NoError(t, sink.Close())
	t.Cleanup(func() {
		_ = cmd.Wait()
		_ = output.Close()
	})
	giveUp := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer giveUp.Stop()

	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if url := listening.FindString(lines.Text()); url != "" {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return url
		}
		printed.WriteString(lines.Text() + "\n")
	}
	require.FailNow(t, program+" did not start", printed.String())
	return ""
}
