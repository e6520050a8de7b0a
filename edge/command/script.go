package command

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
)

// A Script is Lua source that any Runner can run.
type Script struct{ source, digest string }

// NewScript returns a script. A node compiles it when it first runs.
func NewScript(source string) *Script {
	digest := sha1.Sum([]byte(source))
	return &Script{source, hex.EncodeToString(digest[:])}
}

// Run runs the script with KEYS and ARGV. It sends the source only to a node that lacks it.
func (s *Script) Run(ctx context.Context, r Runner, keys []string, args ...any) Value {
	words := append(make([]any, 0, 3+len(keys)+len(args)), "EVALSHA", s.digest, len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	words = append(words, args...)
	reply := r.Do(ctx, words...)
	if Code(reply.Err()) == "NOSCRIPT" {
		words[0], words[1] = "EVAL", s.source
		return r.Do(ctx, words...)
	}
	return reply
}
