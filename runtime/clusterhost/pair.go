package clusterhost

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brinkcache/brink/edge/cluster"
	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/edge/mesh"
	"github.com/brinkcache/brink/edge/replica"
	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/wake"
)

var allSlots = topology.Slots{End: engine.Slots}

// A pair is the role of a node in no cluster: a primary, or after replicaof the
// replica of one. With no Raft to ask, a primary keeps its in-sync set itself, and only an operator promotes a replica.
type pair struct {
	*Host
	id        string
	listeners []cluster.Listener
	primary   atomic.Pointer[string] // as in the setting; empty if this is one
	consents  atomic.Bool            // to have its data replaced by any that the primary has

	bell    wake.Bell
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	required []topology.Member

	placing sync.Mutex // taken after mu
	mode    engine.SlotMode
	refuses engine.Error
}

func newPair(h *Host) *pair {
	p := &pair{Host: h, id: topology.NewID(), bell: wake.NewBell(), stop: func() {}}
	h.openMesh(p.id, replica.Config{
		Annex: h.Annex,
		Self: func() (topology.Member, string, error) {
			origin, err := h.Store.Origin()
			return topology.Member{ID: p.id, Boot: p.id, Origin: origin}, h.addr, err
		},
		OnChange: p.bell.Ring,
		OnClear:  func() { p.place(engine.Arriving, engine.ErrReadOnly) },
	})
	h.Hub.Signpost = p.direct
	primary := h.settings.Get().ReplicaOf
	if p.primary.Store(&primary); primary != "" {
		p.place(engine.Arriving, engine.ErrReadOnly)
	} else {
		p.place(engine.Served, h.refusal(0))
	}
	return p
}

func (p *pair) start() {
	if len(p.settings.Get().Upstream) > 0 { // An edge has no data to be the primary of.
		return
	}
	if primary := *p.primary.Load(); primary != "" {
		p.replicas.Follow(p.source(primary))
	} else {
		p.replicas.Lead("", nil)
	}
	var ctx context.Context
	ctx, p.stop = context.WithCancel(context.Background())
	p.running.Go(func() {
		ticker := time.NewTicker(replica.BeatInterval)
		defer ticker.Stop()
		for ctx.Err() == nil {
			p.step()
			select {
			case <-ticker.C:
			case <-p.bell:
			case <-ctx.Done():
			}
		}
	})
}

func (p *pair) close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewellLimit)
	defer cancel()
	_ = p.replicas.Secure(ctx) // The last writes leave before the node does.
	p.stop()
	p.running.Wait()
}

func (p *pair) step() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replicas.Tick(time.Now())
	if *p.primary.Load() != "" {
		p.placing.Lock()
		defer p.placing.Unlock()
		if p.replicas.Whole() {
			p.placeLocked(engine.Mirrored, engine.ErrReadOnly)
		}
		return
	}
	var required []topology.Member
	for _, r := range p.replicas.Replicas() {
		if r.Ready || !r.Failed && slices.Contains(p.required, r.Member) {
			required = append(required, r.Member)
		}
	}
	p.required = required
	p.replicas.Require(required)
	p.place(engine.Served, p.refusal(len(required)))
}

func (p *pair) place(mode engine.SlotMode, refusal engine.Error) {
	p.placing.Lock()
	defer p.placing.Unlock()
	p.placeLocked(mode, refusal)
}

func (p *pair) placeLocked(mode engine.SlotMode, refusal engine.Error) {
	if mode == p.mode && refusal == p.refuses {
		return
	}
	var placement *engine.Placement
	if p.mode, p.refuses = mode, refusal; mode != engine.Served || refusal != "" {
		placement = &engine.Placement{Refusal: refusal}
		placement.Set(0, engine.Slots, mode)
	}
	p.Engine.Place(placement)
	p.Hub.Reroute()
}

func (p *pair) direct(engine.Slot) error {
	switch p.Engine.Mode(0) {
	case engine.Arriving:
		return engine.Error("LOADING This replica has yet to load its primary's data")
	case engine.Mirrored: // Only a command that was waiting to write gets here.
		return engine.Error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
	}
	return nil
}

// replicate makes the node the replica of a primary, or with "" a primary itself.
func (p *pair) replicate(primary string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := *p.primary.Swap(&primary)
	switch {
	case was == "" && primary == "":
		return
	case was == "":
		p.place(engine.Mirrored, engine.ErrReadOnly)
		p.Engine.Settle(0, engine.Slots)
		for _, l := range p.listeners {
			l.Leaving(allSlots)
		}
	}
	p.replicas.Stop(false)
	if p.required = nil; primary != "" {
		p.consents.Store(true)
		p.replicas.Follow(p.source(primary))
		return
	}
	p.place(engine.Paused, "")
	p.replicas.Lead("", nil)
	p.takeOver([]topology.Slots{allSlots}, true)
	for _, l := range p.listeners {
		l.Arriving(allSlots)
	}
	p.place(engine.Served, p.refusal(0))
}

func (p *pair) source(primary string) replica.Source {
	return replica.Source{
		Accept: p.accept,
		Locate: func(ctx context.Context) (mesh.Peer, *mesh.Client, error) {
			s := p.settings.Get()
			url, token, err := locate(ctx, primary, cmp.Or(s.PrimaryToken, s.Token), s.CertFile != "", p.TLS)
			return mesh.Peer{URL: url}, mesh.NewClient(p.id, func() string { return token }, p.TLS), err
		},
	}
}

// accept keeps a primary that has lost its data from emptying a store that still has it.
func (p *pair) accept(primary topology.Member, reloads bool) error {
	own, err := p.Store.Origin()
	holds := slices.ContainsFunc(p.Engine.AllSpaces(), func(space int) bool { return p.Engine.Space(space).Usage().Keys > 0 })
	switch {
	case err != nil:
		return err
	case reloads && holds && primary.Origin != own && p.settings.Get().Dir != "" && !p.consents.Load():
		return errors.New("the primary's data is not what this store has a copy of, as when it has restarted empty. " +
			"To replace the store's, send it REPLICAOF again; to keep it, REPLICAOF NO ONE")
	}
	p.consents.Store(false)
	return p.Store.AdoptOrigin(primary.Origin)
}
