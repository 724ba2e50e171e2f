package message

import (
	"encoding/base64"
	"strings"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// celery matches a task, which is a JSON object in base64.
func celery(v *View) (facts, bool) {
	if !strings.HasPrefix(v.Message.Body, "ey") { // The base64 of `{"` begins so.
		return facts{}, false
	}
	decoded, err := base64.StdEncoding.DecodeString(v.Message.Body)
	if err != nil {
		return facts{}, false
	}
	root, _ := jsonscan.Object(string(decoded), nil) // What is no JSON has no members.
	task := root.Get("headers").Get("task").Text()
	return facts{job: task}, task != ""
}
