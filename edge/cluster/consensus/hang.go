package consensus

import (
	"errors"

	"github.com/hashicorp/raft"

	"github.com/brinkcache/brink/engine/watchdog"
)

// hangLimit is how long a leader may take to write to its log.
const hangLimit = 2 * attemptLimit

// A watchedLog knows when its disk hangs.
type watchedLog struct {
	raft.LogStore
	writing watchdog.Watchdog
}

func (l *watchedLog) StoreLogs(logs []*raft.Log) error {
	return l.writing.Do(func() error { return l.LogStore.StoreLogs(logs) })
}

// A mutedTransport lets the others elect a leader while this one's disk hangs. Raft would go on with its heartbeats, and commit nothing.
type mutedTransport struct {
	*raft.NetworkTransport
	log *watchedLog
}

func (t mutedTransport) AppendEntries(id raft.ServerID, to raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	if t.log.writing.Overdue(hangLimit) {
		return errors.New("the disk hangs")
	}
	return t.NetworkTransport.AppendEntries(id, to, request, response)
}
