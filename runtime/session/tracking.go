package session

import (
	"bytes"
	"slices"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/runtime/tracking"
)

func trackingCommands() engine.Family {
	return engine.Family{Name: "connection", Commands: []engine.Spec{
		{Name: "client|tracking", Usage: "ON|OFF [REDIRECT id] [BCAST] [PREFIX prefix ...] [OPTIN|OPTOUT] [NOLOOP]",
			Arity: -3, Flags: own, Run: handler((*Session).clientTracking)},
		{Name: "client|caching", Usage: "YES|NO", Arity: 3, Flags: own, Run: handler((*Session).clientCaching)},
		{Name: "client|getredir", Arity: 2, Flags: own, Run: handler((*Session).getRedirect)},
		{Name: "client|trackinginfo", Arity: 2, Flags: own, Run: handler((*Session).trackingInfo)},
	}}
}

// maxPrefixes bounds the work that one client's BCAST adds to every write.
const maxPrefixes = 1024

// A nearCache is what CLIENT TRACKING ON has asked for. A later one replaces it whole.
type nearCache struct {
	tracker                          *tracking.Tracker
	owner, redirect                  *Session
	broadcast, optIn, optOut, noLoop bool
	prefixes                         [][]byte
	broken                           atomic.Bool       // redirect has gone
	unconfirmed                      atomic.Bool       // the client has yet to hear that it tracks, so it has nothing to flush
	onRead                           func(*engine.Key) // nil with BCAST
}

func (s *Session) clientTracking(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	cache, err := s.parseTracking(args[3:])
	switch {
	case err != nil:
		return err
	case arg.Is(args[2], "off"):
		s.stopTracking()
		return ok(out)
	case !arg.Is(args[2], "on"):
		return engine.ErrSyntax
	case cache.broadcast && s.hub.Member && s.options.Routed:
		return engine.Error("ERR BCAST would miss the keys of the cluster's other nodes: use it at an edge, or over RESP at each node")
	}
	if err := cache.succeed(s.cache); err != nil {
		return err
	}
	options := tracking.Options{Client: s.client, Prefixes: cache.prefixes, Invalidate: cache.invalidate}
	if cache.noLoop {
		options.Ignore = s.client
	}
	if !cache.broadcast {
		cache.onRead = func(k *engine.Key) { s.noteRead(cache.tracker, k) }
	}
	_, held := out.(*confirmation)
	cache.unconfirmed.Store(held && cache.broadcast && s.cache == nil)
	s.hub.tracking.Start(cache.tracker, options)
	s.cache = cache
	s.chooseCaching(s.in(cachingChosen))
	return ok(out)
}

// maxTrackedLife keeps a far deadline within a Duration.
const maxTrackedLife = 24 * time.Hour

// noteRead tracks a key. A client cannot ask when a hash's next field expires, so one that may
// hold a lease loses the hash a whole lease before then: it has heard by the deadline, or serves nothing.
func (s *Session) noteRead(tracker *tracking.Tracker, k *engine.Key) {
	fields, timed := k.Object().(engine.Expirer)
	if !s.options.MayLease || !timed || k.Type() != engine.TypeHash || fields.NextDeadline() == engine.NoDeadline {
		s.hub.tracking.Read(tracker, k.Name())
		return
	}
	left := time.Duration(min(fields.NextDeadline()-k.Tx().NowMilli(), maxTrackedLife.Milliseconds())) * time.Millisecond
	s.hub.tracking.ReadFor(tracker, k.Name(), left-s.hub.settings.Get().MaxStaleness)
}

// A confirmation is the Pending of CLIENT TRACKING at an edge. BCAST is
// confirmed once the owner has the prefixes, so that no later change is missed.
type confirmation struct {
	engine.Tape
	session *Session
	outcome atomic.Pointer[error]
}

// isConfirmed reports whether a command may have to wait for a confirmation.
func (s *Session) isConfirmed(spec *engine.Spec) bool {
	return s.hub.Edge && spec.Name == "client|tracking" && s.client.Space().Partial()
}

func (s *Session) confirmTracking(call *engine.Call) Pending {
	c, before := &confirmation{session: s}, s.cache
	s.client.Run(call, c)
	cache := s.cache
	if cache == nil || cache == before || !cache.broadcast {
		c.Play(&s.out)
		return nil
	}
	s.hub.CatchUp(func(err error) {
		cache.unconfirmed.Store(false)
		c.outcome.Store(&err)
		s.Wake()
	})
	return c
}

func (c *confirmation) Answer(out engine.Reply) bool {
	switch outcome := c.outcome.Load(); {
	case outcome == nil:
		return false
	case *outcome != nil:
		c.session.stopTracking()
		out.Error(engine.Message(*outcome))
	default:
		c.Play(out)
	}
	return true
}

func (c *confirmation) Cancel(engine.Reply) bool { return false }

func (s *Session) parseTracking(args [][]byte) (*nearCache, error) {
	c := &nearCache{owner: s, tracker: new(tracking.Tracker)}
	for i := 0; i < len(args); i++ {
		switch option, hasValue := args[i], i+1 < len(args); {
		case arg.Is(option, "bcast"):
			c.broadcast = true
		case arg.Is(option, "optin"):
			c.optIn = true
		case arg.Is(option, "optout"):
			c.optOut = true
		case arg.Is(option, "noloop"):
			c.noLoop = true
		case arg.Is(option, "prefix") && hasValue:
			i++
			c.prefixes = append(c.prefixes, bytes.Clone(args[i]))
		case arg.Is(option, "redirect") && hasValue:
			if i++; c.redirect != nil {
				return nil, engine.Error("ERR A client can only redirect to a single other client")
			}
			id, err := arg.Int(args[i])
			if err != nil {
				return nil, err
			}
			if c.redirect = s.hub.find(id); c.redirect == nil || !s.mayRedirectTo(c.redirect) {
				return nil, engine.Error("ERR The client ID you want redirect to does not exist")
			}
		default:
			return nil, engine.ErrSyntax
		}
	}
	return c, nil
}

// mayRedirectTo keeps one user from pushing to the connections of another.
func (s *Session) mayRedirectTo(other *Session) bool {
	rights := s.client.Rights()
	return rights == nil || rights.Who() == other.client.Rights().Who()
}

// succeed checks the options, and takes over the tracker and prefixes of earlier ones, if any.
func (c *nearCache) succeed(old *nearCache) error {
	const unlessOff = "before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case len(c.prefixes) > 0 && !c.broadcast:
		return engine.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case old != nil && old.broadcast != c.broadcast:
		return engine.Error("ERR You can't switch BCAST mode on/off " + unlessOff)
	case c.broadcast && (c.optIn || c.optOut):
		return engine.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case c.optIn && c.optOut:
		return engine.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case old != nil && (c.optIn && old.optOut || c.optOut && old.optIn):
		return engine.Error("ERR You can't switch OPTIN/OPTOUT mode " + unlessOff)
	}
	var existing [][]byte
	if old != nil {
		c.tracker, existing = old.tracker, old.prefixes
	}
	if len(existing)+len(c.prefixes) > maxPrefixes {
		return engine.Errorf("ERR a client may track at most %d prefixes", maxPrefixes)
	}
	for i, prefix := range c.prefixes {
		if err := checkOverlap(prefix, existing, "an existing"); err != nil {
			return err
		}
		if err := checkOverlap(prefix, c.prefixes[i+1:], "another provided"); err != nil {
			return err
		}
	}
	if c.broadcast && len(c.prefixes) == 0 && !slices.ContainsFunc(existing, func(p []byte) bool { return len(p) == 0 }) {
		c.prefixes = [][]byte{{}}
	}
	c.prefixes = append(c.prefixes, existing...)
	slices.SortFunc(c.prefixes, bytes.Compare)
	return nil
}

func checkOverlap(prefix []byte, others [][]byte, which string) error {
	for _, other := range others {
		if bytes.HasPrefix(prefix, other) || bytes.HasPrefix(other, prefix) {
			return engine.Errorf("ERR Prefix %s overlaps with %s prefix %s. Prefixes for a single client must not overlap.",
				engine.Quote(prefix), which, engine.Quote(other))
		}
	}
	return nil
}

func (s *Session) stopTracking() {
	if s.cache != nil {
		s.hub.tracking.Stop(s.cache.tracker)
		s.cache = nil
		s.chooseCaching(false)
	}
}

// chooseCaching says whether CLIENT CACHING applies. OnRead is then set just if the client keeps what it reads.
func (s *Session) chooseCaching(chosen bool) {
	s.set(cachingChosen, chosen)
	s.client.OnRead = nil
	if c := s.cache; c != nil && (chosen && !c.optOut || !chosen && !c.optIn) {
		s.client.OnRead = c.onRead
	}
}

// cachesReads reports whether the client keeps what the running command reads, and hears of changes only for that reason.
func (s *Session) cachesReads() bool { return s.client.OnRead != nil }

func (c *nearCache) invalidate(keys [][]byte, position engine.Position) {
	switch {
	case keys == nil && c.unconfirmed.Load():
	case c.redirect == nil:
		c.owner.Push(invalidation{keys: keys}, position)
	case c.redirect.Ending():
		c.broken.Store(true)
		c.owner.Push(brokenRedirect(c.redirect.id), 0)
	default:
		c.redirect.Push(invalidation{keys, c.redirect}, position)
	}
}

// An invalidation is the push that names changed keys, or with none says that all have changed.
type invalidation struct {
	keys     [][]byte
	redirect *Session // the receiver, if it is not the client that tracks
}

func (i invalidation) Play(out engine.Reply) {
	switch {
	case out.Protocol() == 3:
		out.Push(2)
		texts(out, "invalidate")
	case i.redirect != nil && i.redirect.subscriptions.any():
		out.Push(3)
		texts(out, "message", "__redis__:invalidate")
	default: // In RESP2 it would be taken for a reply.
		return
	}
	if i.keys == nil {
		out.Null()
		return
	}
	out.Array(len(i.keys))
	for _, key := range i.keys {
		out.Bulk(key)
	}
}

func (i invalidation) Size() int { return pushOverhead + argsSize(i.keys) }

// brokenRedirect is the push that says that the client with this ID no longer takes invalidations.
type brokenRedirect int64

func (id brokenRedirect) Play(out engine.Reply) {
	if out.Protocol() == 3 {
		out.Push(2)
		texts(out, "tracking-redir-broken")
		out.Int(int64(id))
	}
}

func (brokenRedirect) Size() int { return pushOverhead }

func (s *Session) clientCaching(_ *engine.Tx, args [][]byte, out engine.Reply) error {
	switch yes, no := arg.Is(args[2], "yes"), arg.Is(args[2], "no"); {
	case s.cache == nil:
		return engine.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case yes && !s.cache.optIn:
		return engine.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case no && !s.cache.optOut:
		return engine.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !yes && !no:
		return engine.ErrSyntax
	}
	s.chooseCaching(true)
	return ok(out)
}

// redirectID returns -1 without tracking, and 0 without a redirect.
func (c *nearCache) redirectID() int64 {
	switch {
	case c == nil:
		return -1
	case c.redirect == nil:
		return 0
	}
	return c.redirect.id
}

func (s *Session) getRedirect(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	out.Int(s.cache.redirectID())
	return nil
}

func (s *Session) trackingInfo(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	flags, prefixes := []string{"off"}, [][]byte(nil)
	if c := s.cache; c != nil {
		chosen := s.in(cachingChosen)
		prefixes, flags = c.prefixes, those(
			flag{"on", true}, flag{"bcast", c.broadcast},
			flag{"optin", c.optIn}, flag{"caching-yes", c.optIn && chosen},
			flag{"optout", c.optOut}, flag{"caching-no", c.optOut && chosen},
			flag{"noloop", c.noLoop}, flag{"broken_redirect", c.broken.Load()})
	}
	out.Map(3)
	texts(out, "flags")
	out.Set(len(flags))
	texts(out, flags...)
	texts(out, "redirect")
	out.Int(s.cache.redirectID())
	texts(out, "prefixes")
	out.Array(len(prefixes))
	for _, prefix := range prefixes {
		out.Bulk(prefix)
	}
	return nil
}
