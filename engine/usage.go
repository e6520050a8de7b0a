package engine

import (
	"cmp"
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

// A usage is an entry's 24 bits about when and how often its key was used.
//
//	  23   22             8 7        0
//	+-----+----------------+---------+
//	|  0  |      tick      |  count  |  used lately
//	|  1  | time / 10 min  |  count  |  since aged by the janitor
//	+-----+----------------+---------+
//
// The count is Redis's logarithmic one, but exact for a key's first few uses.
type usage uint32

const (
	countBits = 8
	stamps    = 1 << 15
	aged      = stamps << countBits

	// agedSeconds is the unit of an aged stamp, which so wraps after 227 days.
	agedSeconds = 600
	// agingTicks is how often the janitor ages stamps, and how old those are. It leaves twice as long to spare.
	agingTicks = stamps / 4

	// newCount is that of a new key, as in Redis. Up to exactCount, each use in another tick adds one.
	newCount   = 5
	exactCount = 12

	// ticksPerTurnover is how many ticks pass while a budget's contents are replaced once.
	ticksPerTurnover = 128
)

func (u usage) count() uint32 { return uint32(u) & math.MaxUint8 }
func (u usage) stamp() uint32 { return uint32(u) >> countBits % stamps }

func (u usage) withCount(count uint32) usage { return u&^math.MaxUint8 | usage(count) }

// A usageClock ticks each second, and whenever a part of its budget has been
// replaced. So it orders keys by last use however fast they come and go.
type usageClock struct {
	tick    atomic.Uint32
	seconds atomic.Uint32 // Unix time, as of the janitor's last step

	logFactor, decaySeconds atomic.Uint32
	periodTick              atomic.Uint32 // the first of the present period of decay

	started uint32
	began   [stamps]atomic.Uint32 // the second of each tick
	turned  atomic.Int64          // bytes since the last tick
	mu      sync.Mutex            // for advancing
}

func (c *usageClock) start(now int64) {
	c.seconds.Store(uint32(now))
	c.started = uint32(now)
	c.began[0].Store(uint32(now))
}

func (c *usageClock) tune(logFactor, decayMinutes int) {
	c.logFactor.Store(uint32(logFactor))
	c.decaySeconds.Store(uint32(min(int64(decayMinutes)*60, math.MaxUint32)))
}

func (c *usageClock) advance() (tick uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.began[(c.tick.Load()+1)%stamps].Store(c.seconds.Load())
	return c.tick.Add(1)
}

func (c *usageClock) setTime(now int64) {
	if before := c.seconds.Swap(uint32(now)); before != uint32(now) {
		if tick := c.advance(); c.periodsSince(before) > 0 {
			c.periodTick.Store(tick)
		}
	}
}

// turn notes that bytes of a budget with this limit have been filled or replaced.
func (c *usageClock) turn(bytes, limit int64) {
	if c.turned.Add(bytes) >= limit/ticksPerTurnover {
		c.turned.Store(0)
		c.advance()
	}
}

// now returns the usage of a key that is used now.
func (c *usageClock) now(count uint32) usage { return usage(c.tick.Load()%stamps<<countBits | count) }

// age returns the ticks since a use. Aged stamps come after all others.
func (c *usageClock) age(u usage) uint32 {
	if u&aged != 0 {
		return stamps + c.idle(u)
	}
	return (c.tick.Load() - u.stamp()) % stamps
}

// idle returns the seconds since a use.
func (c *usageClock) idle(u usage) uint32 {
	now := c.seconds.Load()
	if u&aged != 0 {
		return (now/agedSeconds - u.stamp()) % stamps * agedSeconds
	}
	// The ticks before the first are taken to have come each second, for SetIdle.
	return now - min(now, cmp.Or(c.began[u.stamp()].Load(), c.started-(stamps-u.stamp())))
}

// agedBy returns u as it is after so many idle seconds.
func (c *usageClock) agedBy(u usage, idle uint32) usage {
	return usage(aged | (c.seconds.Load()-idle)/agedSeconds%stamps<<countBits | u.count())
}

// convert ages an entry's stamp, if it is old enough.
func (c *usageClock) convert(e entry) {
	if u := e.usage(); u&aged == 0 && c.age(u) >= agingTicks {
		e.setUsage(c.agedBy(u, c.idle(u)))
	}
}

func (c *usageClock) periodsSince(second uint32) uint32 {
	period, now := c.decaySeconds.Load(), c.seconds.Load()
	if period == 0 || second > now {
		return 0
	}
	return now/period - second/period
}

// decayed returns the count, less one for each period of decay that has begun since the use.
func (c *usageClock) decayed(u usage) uint32 {
	if c.age(u) <= c.tick.Load()-c.periodTick.Load() && u&aged == 0 {
		return u.count()
	}
	return u.count() - min(u.count(), c.periodsSince(c.seconds.Load()-c.idle(u)))
}

// merit is the count that eviction goes by. Decay spares its exact part, or a
// cache that turns over in hours would know nothing of frequency.
func (c *usageClock) merit(u usage) uint32 {
	if u.count() <= exactCount {
		return u.count()
	}
	return max(c.decayed(u), exactCount)
}

// touch counts a use of an existing key.
func (k *Key) touch() {
	c, u := &k.shard.budget.clock, k.entry.usage()
	count := u.count()
	if next := c.now(count); next != u {
		if count < exactCount {
			k.entry.setUsage(next + 1)
			return
		}
		count = c.merit(u)
		u = next.withCount(count)
		k.entry.setUsage(u)
	}
	const goldenRatio = 0x9e3779b9 // Its multiples are spread evenly, which is all the chance that this needs.
	client := k.tx.client
	client.dice += goldenRatio
	odds := uint64(count-min(count, newCount))*uint64(c.logFactor.Load()) + 1
	if uint64(client.dice)*odds < 1<<32 && count < math.MaxUint8 {
		k.entry.setUsage(u + 1)
	}
}

// firstUsage returns the usage of a key that is being created.
func (k *Key) firstUsage() usage {
	b, count := k.shard.budget, uint32(newCount)
	if ghosts := k.shard.store.ghosts; ghosts != nil {
		count = b.readmit(ghosts.take(k.hash))
	}
	return b.clock.now(count)
}

// Idle returns how long ago an existing key was last used. Beyond two hours it is to the nearest ten minutes.
func (k *Key) Idle() time.Duration {
	return time.Duration(k.shard.budget.clock.idle(k.entry.usage())) * time.Second
}

// SetIdle makes an existing key look last used about that long ago.
func (k *Key) SetIdle(idle time.Duration) {
	c, u := &k.shard.budget.clock, k.entry.usage()
	seconds := uint32(min(idle/time.Second, (stamps-1)*agedSeconds))
	tick := c.tick.Load()
	then := func(age int) usage { return usage((tick-uint32(age))%stamps<<countBits | u.count()) }
	if age := sort.Search(agingTicks, func(age int) bool { return c.idle(then(age)) >= seconds }); age < agingTicks {
		k.entry.setUsage(then(age))
	} else {
		k.entry.setUsage(c.agedBy(u, seconds))
	}
}

// Frequency returns an existing key's logarithmic count of uses, from 0 to 255.
func (k *Key) Frequency() int { return int(k.shard.budget.clock.decayed(k.entry.usage())) }

// SetFrequency replaces an existing key's count of uses.
func (k *Key) SetFrequency(count uint8) { k.entry.setUsage(k.shard.budget.clock.now(uint32(count))) }
