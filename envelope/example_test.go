package envelope_test

import (
	"fmt"
	"log"

	"github.com/redrive-sqs/redrive/envelope"
)

func ExampleReset() {
	body, err := envelope.Reset([]byte(`{
  "job": "urn:shop:refund", "trace_id": "5d1c", "meta": {"schema_version": 1},
  "data": {"order": 9007199254740993, "amount": 1.10},
  "attempts": 3,
  "dead_letter": {"reason": "failed", "original_queue": "refunds"}
}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(body))
	// Output:
	// {
	//   "job": "urn:shop:refund", "trace_id": "5d1c", "meta": {"schema_version": 1},
	//   "data": {"order": 9007199254740993, "amount": 1.10},
	//   "attempts": 0
	// }
}

func ExampleCheck() {
	fmt.Println(envelope.Check([]byte(`{"order": 7}`)))
	fmt.Println(envelope.Check([]byte(`{"job": "urn:shop:refund", "meta": {"schema_version": 2}}`)))
	// Output:
	// not a BabelQueue envelope
	// damaged BabelQueue envelope: meta.schema_version is not 1
}
