package worker_test

import (
	"context"
	"log"
	"strings"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/client"
	temporalworker "go.temporal.io/sdk/worker"

	"github.com/redrive-sqs/redrive"
	"github.com/redrive-sqs/redrive/transport/sqs"
	"github.com/redrive-sqs/redrive/worker"
)

// Add Redrive to a Temporal worker of your own, with your AWS settings and rules written in Go.
func ExampleRegister() {
	ctx := context.Background()
	temporal, err := client.Dial(client.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer temporal.Close()
	awsConfig, err := config.LoadDefaultConfig(ctx, config.WithRegion("eu-west-1"))
	if err != nil {
		log.Fatal(err)
	}

	mine := temporalworker.New(temporal, redrive.DefaultTaskQueue, temporalworker.Options{})
	registered, err := worker.Register(ctx, temporal, mine, worker.Options{
		Transport: sqs.FromConfig(awsConfig),
		Metrics:   prometheus.DefaultRegisterer,
		Predicates: map[string]redrive.Predicate{
			"vip": func(m redrive.Message) bool { return m.Attributes["tier"] == "vip" },
		},
		Transformers: map[string]redrive.Transformer{
			"currency": func(m redrive.Message) (redrive.Message, error) {
				m.Payload = strings.ReplaceAll(m.Payload, `"EURO"`, `"EUR"`)
				return m, nil
			},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer registered.Close()
	if err := mine.Run(temporalworker.InterruptCh()); err != nil {
		log.Print(err)
	}
}
