package settings

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Durability says when a write is acknowledged.
type Durability uint8

// The durabilities. The zero value leaves a space's to appendfsync.
const (
	SyncAlways      Durability = iota + 1 // once it is on disk
	SyncEverySecond                       // once the operating system has it, which is made to sync every second
	SyncNever                             // once the operating system has it
	InMemory                              // at once; it never reaches the disk
)

// durabilityNames are those of the durabilities, from the first.
var durabilityNames = []string{"always", "everysec", "no"}

// String returns the value of appendfsync that asks for the durability.
func (d Durability) String() string {
	if d == 0 || d == InMemory {
		return ""
	}
	return durabilityNames[d-1]
}

// A Switch is a setting that is on, off, or left to the others.
type Switch uint8

// The positions of a Switch.
const (
	Automatic Switch = iota
	On
	Off
)

// A SaveRule asks for a snapshot once that long has passed since the last, with that many changes.
type SaveRule struct {
	After   time.Duration
	Changes int64
}

// Disk is the settings of persistence.
type Disk struct {
	Dir        string
	AppendOnly Switch
	Fsync      Durability
	// Save is nil for the usual rules, and empty for none.
	Save           []SaveRule
	StopWrites     bool
	CompactPercent int
	CompactMinSize int
}

// automatic is the text of a setting that is left to the others.
const automatic = "auto"

var diskRows = []Row{
	{Name: "dir",
		Help:  "Directory that keeps the data, which makes the node a store. Without it, the node is a cache and writes nothing to disk.",
		value: verbatim(func(s *Settings) *string { return &s.Dir })},
	{Name: "appendonly", Default: automatic, Live: true,
		Help: "Whether a store logs each write: yes, or no for snapshots only. auto is yes if there is a dir.",
		value: value{
			choice(func(s *Settings) *Switch { return &s.AppendOnly }, []string{"yes", "no", automatic}, On, Off, Automatic).parse,
			func(s *Settings) string { return map[bool]string{true: "yes", false: "no"}[s.Logs()] }}},
	{Name: "appendfsync", Default: "always", Live: true,
		Help:  "When the log is synced: always, before each reply; everysec, which a power cut can cost a second of writes; or no, when the system chooses.",
		value: choice(func(s *Settings) *Durability { return &s.Fsync }, durabilityNames, SyncAlways, SyncEverySecond, SyncNever)},
	{Name: "save", Default: automatic, Live: true, Repeatable: true,
		Help:  "Pairs of SECONDS CHANGES, after which a snapshot is taken, or \"\" for none. auto is none with a log, and 3600 1 300 100 60 10000 without.",
		value: value{parseSave, formatSave}},
	{Name: "stop-writes-on-bgsave-error", Default: "yes", Live: true,
		Help:  "Whether a store that has no log refuses writes while its snapshots fail.",
		value: choice(func(s *Settings) *bool { return &s.StopWrites }, []string{"yes", "no"}, true, false)},
	{Name: "auto-aof-rewrite-percentage", Default: "100", Live: true,
		Help:  "Size of the log, against the last snapshot's, at which a new snapshot replaces both. 0 is never.",
		value: integer(func(s *Settings) *int { return &s.CompactPercent }, 0, math.MaxInt32)},
	{Name: "auto-aof-rewrite-min-size", Default: "64mb", Live: true,
		Help:  "Size below which the log is left to grow.",
		value: size(func(s *Settings) *int { return &s.CompactMinSize }, 0)},
}

// Logs reports whether the node logs each write.
func (s *Settings) Logs() bool { return s.Dir != "" && s.AppendOnly != Off }

// Owns reports whether a space is the node's own, rather than its upstream's.
func (s *Settings) Owns(space int) bool { return len(s.Upstream) == 0 || s.Space(space).Local }

// Keeps reports whether a space is kept on disk.
func (s *Settings) Keeps(space int) bool { return s.Durability(space) != InMemory }

// Durability returns that of a space, as it is while the node Logs.
func (s *Settings) Durability(space int) Durability {
	switch declared := s.Space(space).Durability; {
	case s.Dir == "" || !s.Owns(space):
		return InMemory
	case declared != 0:
		return declared
	}
	return s.Fsync
}

// Survival says in a sentence what a restart keeps.
func (s *Settings) Survival() (sentence string) {
	switch {
	case s.Dir == "":
		return "It keeps nothing on disk."
	case !s.Logs():
		sentence = "It keeps snapshots in %s, and a crash loses the writes since the last."
	case s.Fsync == SyncAlways:
		sentence = "Every acknowledged write is on disk, in %s."
	case s.Fsync == SyncEverySecond:
		sentence = "It logs to %s, and a power cut loses about a second of writes."
	default:
		sentence = "It logs to %s, and a power cut loses what the system has not yet written."
	}
	sentence = fmt.Sprintf(sentence, s.Dir)
	if len(s.Upstream) > 0 {
		sentence += " That goes for local spaces only."
	}
	for _, space := range s.Spaces {
		if space.Durability == InMemory {
			sentence += fmt.Sprintf(" Space %d is not kept.", space.Number)
		} else if space.Durability != 0 {
			sentence += fmt.Sprintf(" Space %d has appendfsync %s.", space.Number, space.Durability)
		}
	}
	return sentence
}

// SaveRules returns the rules in force.
func (s *Settings) SaveRules() []SaveRule {
	if s.Save == nil && s.Dir != "" && !s.Logs() {
		return []SaveRule{{time.Hour, 1}, {5 * time.Minute, 100}, {time.Minute, 10000}}
	}
	return s.Save
}

// parseSave adds to the rules, as the lines of a redis.conf do.
func parseSave(s *Settings, text string) error {
	words, rules := strings.Fields(text), slices.Clone(s.Save)
	switch {
	case strings.EqualFold(text, automatic):
		rules, words = nil, nil
	case len(words) == 0:
		rules = []SaveRule{}
	}
	for pair := range slices.Chunk(words, 2) {
		seconds, badSeconds := strconv.ParseUint(pair[0], 10, 31)
		changes, badChanges := strconv.ParseUint(pair[len(pair)-1], 10, 63)
		if len(pair) < 2 || seconds == 0 || badSeconds != nil || badChanges != nil {
			return errors.New("Invalid save parameters: give pairs of seconds and changes, such as 300 100")
		}
		rules = append(rules, SaveRule{time.Duration(seconds) * time.Second, int64(changes)})
	}
	s.Save = rules
	return nil
}

func formatSave(s *Settings) string {
	var words []string
	for _, rule := range s.SaveRules() {
		words = append(words, fmt.Sprintf("%d %d", rule.After/time.Second, rule.Changes))
	}
	return strings.Join(words, " ")
}

func parseSpaceFsync(words []string) (Durability, error) {
	if len(words) > 0 {
		if i := slices.Index(durabilityNames, strings.ToLower(words[0])); i >= 0 {
			return Durability(i + 1), nil
		}
	}
	return 0, errors.New("a space's appendfsync is always, everysec or no")
}

// validateDisk refuses to promise a durability that is not there.
func (s *Settings) validateDisk() error {
	promise := ""
	switch {
	case s.AppendOnly == On:
		promise = "appendonly yes"
	case len(s.Save) > 0:
		promise = "save"
	}
	for _, space := range s.Spaces {
		if space.Durability == 0 || space.Durability == InMemory {
			continue
		}
		if promise = fmt.Sprintf("the appendfsync of space %d", space.Number); s.Dir != "" && (!s.Logs() || !s.Owns(space.Number)) {
			return fmt.Errorf("%s needs appendonly yes and, on an edge, a local space", promise)
		}
	}
	if promise != "" && s.Dir == "" {
		return fmt.Errorf("%s needs a dir, without which a node keeps nothing on disk", promise)
	}
	return nil
}
