package message

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// celery matches a task: a JSON object, in base64 unless the app has switched that off.
func celery(v *View) (facts, bool) {
	_, task := celeryInBase64(v.Message.Body)
	if v.root.Get("properties").IsObject() {
		task = cmp.Or(task, celeryTask(v.root))
	}
	return facts{job: task}, task != ""
}

// celeryInBase64 decodes text, and gives the name of its task, or "" if it is none.
func celeryInBase64(text string) (decoded, task string) {
	if !strings.HasPrefix(text, "ey") { // The base64 of `{"` begins so.
		return "", ""
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", ""
	}
	decoded = string(data)
	root, _ := jsonscan.Object(decoded, nil) // What is no JSON has no members.
	return decoded, celeryTask(root)
}

func celeryTask(root jsonscan.Members) string { return root.Get("headers").Get("task").Text() }
