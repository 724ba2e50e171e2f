package message

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/redrive-sqs/redrive/internal/message/jsonscan"
)

// symfonyJSON matches a Messenger message from Symfony's JSON serializer, whose stamps are in one attribute.
func symfonyJSON(v *View) (facts, bool) {
	attribute := v.header("X-Symfony-Messenger")
	if attribute == "" {
		return facts{}, false
	}
	headers, _ := jsonscan.Object(attribute, nil) // Unreadable headers give no facts.
	f := facts{job: v.header("type")}
	stamps := headers.Get(`X-Message-Stamp-Symfony\Component\Messenger\Stamp\ErrorDetailsStamp`).Text()
	if !jsonscan.IsContainer(stamps) {
		return f, true
	}
	for _, stamp := range jsonscan.Value(stamps).Elements() { // The last is the latest.
		f.reason, f.error = stamp.Value.Get("exceptionClass").Text(), stamp.Value.Get("exceptionMessage").Text()
	}
	return f, true
}

// stripSlashes undoes PHP's addslashes.
var stripSlashes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\0`, "\x00")

// symfonyPHP matches a Messenger envelope in PHP's serialization, which is in base64 if it is not UTF-8.
func symfonyPHP(v *View) (facts, bool) {
	text := v.Message.Body
	if strings.HasPrefix(text, "TzozNjpc") { // That is O:36:\ in base64.
		decoded, _ := base64.StdEncoding.DecodeString(text) // What was decoded before an error may still match.
		text = string(decoded)
	}
	if !strings.HasPrefix(text, `O:36:\"Symfony\\Component\\Messenger\\Envelope\"`) {
		return facts{}, false
	}
	text = stripSlashes.Replace(text)
	return facts{
		job:    phpText(text, "Envelope\x00message\";O:"),
		reason: phpText(text, `exceptionClass";s:`),
		error:  phpText(text, `exceptionMessage";s:`),
	}, true
}

// phpText reads the LENGTH:"TEXT" that follows the last occurrence of before.
func phpText(serialized, before string) string {
	at := strings.LastIndex(serialized, before)
	if at < 0 {
		return ""
	}
	digits, rest, _ := strings.Cut(serialized[at+len(before):], `:"`)
	length, err := strconv.Atoi(digits)
	if err != nil || length < 0 || length > len(rest) {
		return ""
	}
	return strings.ToValidUTF8(rest[:length], "\uFFFD")
}
