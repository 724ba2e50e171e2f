package endpoint

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

// TrendSpan is the time over which [QueueMetrics.Trend] is taken.
const TrendSpan = time.Hour

// QueueMetrics are what CloudWatch knows of a queue. Each is nil if it has no data, as for a queue that has been idle for six hours.
type QueueMetrics struct {
	// Trend is the change in visible messages, and OldestAge is in seconds.
	Trend, OldestAge *int
}

// QueueMetrics reads two metrics for each named queue, which AWS bills.
func (c *Configuration) QueueMetrics(ctx context.Context, queues []string, now time.Time) ([]QueueMetrics, error) {
	const mostQueries = 500
	names := []string{"ApproximateNumberOfMessagesVisible", "ApproximateAgeOfOldestMessage"}
	var queries []types.MetricDataQuery
	for _, queue := range queues {
		for _, name := range names {
			metric := &types.Metric{Namespace: new("AWS/SQS"), MetricName: &name, Dimensions: []types.Dimension{{Name: new("QueueName"), Value: &queue}}}
			queries = append(queries, types.MetricDataQuery{
				Id: new(fmt.Sprint("m", len(queries))), MetricStat: &types.MetricStat{Metric: metric, Period: new(int32(300)), Stat: new("Maximum")},
			})
		}
	}
	client, values := cloudwatch.NewFromConfig(c.config()), map[string][]float64{}
	for chunk := range slices.Chunk(queries, mostQueries) {
		in := &cloudwatch.GetMetricDataInput{MetricDataQueries: chunk, StartTime: new(now.Add(-TrendSpan)), EndTime: &now, ScanBy: types.ScanByTimestampAscending}
		err := readPages(ctx, c, "cloudwatch:GetMetricData", client.Options().BaseEndpoint, client.GetMetricData, in, func(out *cloudwatch.GetMetricDataOutput) bool {
			for _, result := range out.MetricDataResults {
				id := aws.ToString(result.Id)
				values[id] = append(values[id], result.Values...)
			}
			return next(&in.NextToken, out.NextToken)
		})
		if err != nil {
			return nil, err
		}
	}
	metrics := make([]QueueMetrics, len(queues))
	for i := range metrics {
		if visible := values[*queries[2*i].Id]; len(visible) > 1 {
			metrics[i].Trend = new(int(visible[len(visible)-1] - visible[0]))
		}
		if ages := values[*queries[2*i+1].Id]; len(ages) > 0 {
			metrics[i].OldestAge = new(int(ages[len(ages)-1]))
		}
	}
	return metrics, nil
}
