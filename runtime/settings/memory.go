package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/brinkcache/brink/engine"
)

// Memory is the settings about a node that is full or busy.
type Memory struct {
	MaxMemory int           // in bytes; zero is no limit
	Policy    engine.Policy // zero leaves it to EvictionPolicy

	MaxClientMemory int // in bytes; zero is no limit

	SlowMicros, MaxSlowEntries int

	EvictionSamples, LFULogFactor, LFUDecayMinutes int
}

var memoryRows = []Row{
	{Name: "maxmemory", Default: "75%", Live: true,
		Help:  "Memory for keys and values, as a size or as a share of the container's limit, else of the machine's memory. 0 is no limit.",
		value: typed(func(s *Settings) *int { return &s.MaxMemory }, parseMemory, strconv.Itoa)},
	{Name: "maxmemory-policy", Live: true,
		Help: "What a full node evicts: " + strings.Join(policyNames(), ", ") + ". Unless set, it is allkeys-lfu, or noeviction with dir.",
		value: value{
			parse:  typed(func(s *Settings) *engine.Policy { return &s.Policy }, parsePolicy, nil).parse,
			format: func(s *Settings) string { return s.EvictionPolicy().String() },
		}},
	{Name: "maxmemory-samples", Default: "5", Live: true,
		Help:  "How hard eviction looks for the best key to give up. More is more exact, and slower.",
		value: integer(func(s *Settings) *int { return &s.EvictionSamples }, 1, 64)},
	{Name: "lfu-log-factor", Default: "10", Live: true,
		Help:  "How slowly a key's count of uses, which OBJECT FREQ shows, grows. With 0, each use adds one.",
		value: integer(func(s *Settings) *int { return &s.LFULogFactor }, 0, math.MaxInt32)},
	{Name: "lfu-decay-time", Default: "1", Live: true,
		Help:  "Minutes in which that count falls by one. 0 is never.",
		value: integer(func(s *Settings) *int { return &s.LFUDecayMinutes }, 0, math.MaxInt32)},
	{Name: "maxmemory-clients", Default: "15%", Live: true,
		Help:  "Memory for all clients' waiting requests and unread replies, given as maxmemory is, and apart from it. Beyond it, those with the most are disconnected. 0 is no limit.",
		value: typed(func(s *Settings) *int { return &s.MaxClientMemory }, parseMemory, strconv.Itoa)},
	{Name: "slowlog-log-slower-than", Default: "10000", Live: true,
		Help:  "Microseconds from which a command enters SLOWLOG. -1 is never.",
		value: integer(func(s *Settings) *int { return &s.SlowMicros }, -1, math.MaxInt32)},
	{Name: "slowlog-max-len", Default: "128", Live: true,
		Help:  "Commands that SLOWLOG keeps.",
		value: integer(func(s *Settings) *int { return &s.MaxSlowEntries }, 0, math.MaxInt32)},
}

// parseMemory reads a size, or a percentage of the memory that the process may use.
func parseMemory(text string) (int, error) {
	digits, relative := strings.CutSuffix(text, "%")
	if !relative {
		return parseSize(text)
	}
	percent, err := strconv.ParseUint(strings.TrimSpace(digits), 10, 8)
	if err != nil || percent > 100 {
		return 0, errors.New("a percentage must be a whole number from 0 to 100")
	}
	total, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	return int(min(total/100*percent, math.MaxInt)), err
}

func policyNames() (names []string) {
	for policy := engine.NoEviction; policy <= engine.VolatileTTL; policy++ {
		names = append(names, policy.String())
	}
	return names
}

func parsePolicy(text string) (engine.Policy, error) {
	i := slices.Index(policyNames(), strings.ToLower(text))
	if i < 0 && text != "" {
		return 0, fmt.Errorf("argument(s) must be one of the following: %s", strings.Join(policyNames(), ", "))
	}
	return engine.NoEviction + engine.Policy(i), nil
}

// EvictionPolicy returns the policy of the spaces that declare none.
func (s *Settings) EvictionPolicy() engine.Policy { return s.policyOf(Space{}) }

// policyOf evicts by default only what is not kept on disk.
func (s *Settings) policyOf(space Space) engine.Policy {
	if s.Dir != "" && space.Durability != InMemory {
		return cmp.Or(space.Policy, s.Policy, engine.NoEviction)
	}
	return cmp.Or(space.Policy, s.Policy, engine.AllKeysLFU)
}

// SpacesApart returns the numbers of the spaces that have a budget of their own.
func (s *Settings) SpacesApart() (numbers []int) {
	for _, space := range s.Spaces {
		if space.MaxMemory > 0 {
			numbers = append(numbers, space.Number)
		}
	}
	return numbers
}

// sharedMemory returns what the spaces with a budget of their own leave to the others.
func (s *Settings) sharedMemory() int {
	if s.MaxMemory == 0 {
		return engine.NoLimit
	}
	left := s.MaxMemory
	for _, space := range s.Spaces {
		left = max(left-space.MaxMemory, -1)
	}
	return left
}

// Limits returns the memory settings as the engine takes them.
func (s *Settings) Limits() engine.Limits {
	limits := engine.Limits{Shared: s.sharedMemory(), Samples: s.EvictionSamples, LogFactor: s.LFULogFactor, DecayMinutes: s.LFUDecayMinutes}
	classes := map[Space]int{}
	for number := range s.Databases {
		space := s.Space(number)
		space.Number, space.Name, space.Policy = 0, "", s.policyOf(space)
		if _, known := classes[space]; !known {
			classes[space] = len(classes)
		}
		limits.Spaces = append(limits.Spaces, engine.SpaceLimits{Policy: space.Policy, Bytes: space.MaxMemory, Class: classes[space]})
	}
	return limits
}

// Eviction says in a sentence what may be evicted.
func (s *Settings) Eviction() string {
	fate := func(limit int, policy engine.Policy) string {
		const megabyte = 1 << 20
		verdict := map[bool]string{true: "evicts keys with a TTL", false: "evicts any key"}[policy >= engine.VolatileLFU]
		switch {
		case limit == 0:
			return "has no memory limit, and evicts nothing"
		case policy == engine.NoEviction:
			verdict = "evicts nothing and refuses writes"
		}
		return fmt.Sprintf("%s at %.0f MB (%s)", verdict, math.Ceil(float64(limit)/megabyte), policy)
	}
	sentence := "It " + fate(s.MaxMemory, s.EvictionPolicy())
	for _, space := range s.Spaces {
		if policy := s.policyOf(space); space.MaxMemory > 0 || policy != s.EvictionPolicy() {
			sentence += fmt.Sprintf("; space %s %s", cmp.Or(space.Name, strconv.Itoa(space.Number)), fate(cmp.Or(space.MaxMemory, s.MaxMemory), policy))
		}
	}
	return sentence + "."
}
