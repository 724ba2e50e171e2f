package standin

import (
	"crypto/md5"
	"encoding/hex"
)

// reply has the members of every SQS action's reply. An action sets only its own.
// A list that is a pointer is written even when it is empty.
type reply struct {
	entryResult
	Successful, Failed *[]entryResult    `json:",omitempty"`
	Messages           []receivedMessage `json:",omitempty"`
	Attributes         map[string]string `json:",omitempty"`
	QueueURL           string            `json:"QueueUrl,omitempty"`
	QueueURLs          *[]string         `json:"QueueUrls,omitempty"`
	SourceURLs         *[]string         `json:"queueUrls,omitempty"`
	NextToken          string            `json:",omitempty"`
	ErrorType          string            `json:"__type,omitempty"`
	ErrorText          string            `json:"message,omitempty"`
}

// entryResult is the outcome of one entry of a send, delete or visibility change.
type entryResult struct {
	ID                                       string `json:"Id,omitempty"`
	MessageID                                string `json:"MessageId,omitempty"`
	MD5OfMessageBody, MD5OfMessageAttributes string `json:",omitempty"`
	MD5OfMessageSystemAttributes             string `json:",omitempty"`
	SequenceNumber, Code, Message            string `json:",omitempty"`
	SenderFault                              *bool  `json:",omitempty"`
}

type receivedMessage struct {
	MessageID                         string                    `json:"MessageId"`
	ReceiptHandle, Body               string                    `json:",omitempty"`
	MD5OfBody, MD5OfMessageAttributes string                    `json:",omitempty"`
	Attributes                        map[string]string         `json:",omitempty"`
	MessageAttributes                 map[string]attributeValue `json:",omitempty"`
}

// checksum returns the MD5 of content, or "" if there is no content.
func checksum(content string) string {
	if content == "" {
		return ""
	}
	sum := md5.Sum([]byte(content))
	return hex.EncodeToString(sum[:])
}
