package store

import (
	"errors"
	"strings"
	"time"

	"github.com/brinkcache/brink/runtime/disk"
)

// An empty file says by its name that edges may hold leases of a length.
const stalenessPrefix = "max-staleness-"

// NoteStaleness makes sure that later starts know of the leases which this one
// will grant, and returns the longest that it or an earlier one may have granted.
func NoteStaleness(dir disk.Dir, current time.Duration) (longest time.Duration, err error) {
	noted, err := notedStaleness(dir)
	longest = current
	for _, length := range noted {
		longest = max(longest, length)
	}
	name := stalenessPrefix + current.String()
	if _, known := noted[name]; known || err != nil {
		return longest, err
	}
	file, err := dir.Create(name)
	if err != nil {
		return longest, err
	}
	return longest, errors.Join(file.Close(), dir.Sync())
}

// ForgetStaleness is for when the leases of earlier starts have run out.
func ForgetStaleness(dir disk.Dir, current time.Duration) error {
	noted, err := notedStaleness(dir)
	for name, length := range noted {
		if length != current {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return err
}

func notedStaleness(dir disk.Dir) (map[string]time.Duration, error) {
	names, err := dir.List()
	noted := map[string]time.Duration{}
	for _, name := range names {
		text, found := strings.CutPrefix(name, stalenessPrefix)
		if length, err := time.ParseDuration(text); found && err == nil {
			noted[name] = length
		}
	}
	return noted, err
}
