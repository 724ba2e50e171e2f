// Package sample picks messages at random, but the same ones in any order of arrival.
package sample

import (
	"crypto/sha256"
	"encoding/binary"
)

// Rank is a message's place in a random order. The messages of lowest rank are a fair sample.
func Rank(id string) uint64 {
	sum := sha256.Sum256([]byte(id))
	return binary.BigEndian.Uint64(sum[:])
}
