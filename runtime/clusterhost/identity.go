package clusterhost

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/brinkcache/brink/edge/cluster/topology"
	"github.com/brinkcache/brink/runtime/disk"
	"github.com/brinkcache/brink/runtime/settings"
)

const identityName = "identity.json"

// An identity is who a node is, for as long as its cluster-dir lasts.
type identity struct {
	ID string
	// Cluster is empty until the node is enlisted.
	Cluster string
	// Store says that it was enlisted with a dir.
	Store bool `json:",omitzero"`
}

func saveIdentity(dir disk.Dir, id identity) error {
	text, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return disk.WriteFile(dir, identityName, append(text, '\n'))
}

func (h *Host) clusterDir() disk.OS {
	switch s := h.settings.Get(); {
	case s.ClusterDir != "":
		return disk.OS(s.ClusterDir)
	case s.Dir != "":
		return disk.OS(filepath.Join(s.Dir, "cluster"))
	default:
		return disk.OS(fmt.Sprint("brink-cluster-", s.HTTPPort))
	}
}

// loadIdentity locks the cluster-dir, and makes an identity if it has none.
func (h *Host) loadIdentity() (dir disk.OS, self topology.Status, err error) {
	dir = h.clusterDir()
	if s := h.settings.Get(); s.Dir == "" || filepath.Clean(s.Dir) != filepath.Clean(string(dir)) { // The store has locked its own.
		unlock, err := dir.Lock()
		if err != nil {
			return dir, self, err
		}
		h.unlock = unlock
	}
	var id identity
	text, err := disk.ReadFile(dir, identityName)
	if errors.Is(err, fs.ErrNotExist) {
		id.ID = topology.NewID()
		err = saveIdentity(dir, id)
	} else if err == nil && (json.Unmarshal(text, &id) != nil || id.ID == "") {
		err = fmt.Errorf("%s is damaged: restore it, or empty the node's dir and cluster-dir so that it comes back as a new replica", dir.Path(identityName))
	} else if id.Store && h.settings.Get().Dir == "" {
		err = fmt.Errorf("%s is that of a store, whose writes would be lost without a dir: start the node with --dir", dir.Path(identityName))
	}
	if err != nil {
		return dir, self, err
	}
	self = topology.Status{Member: topology.Member{ID: id.ID, Boot: topology.NewID()}, Cluster: id.Cluster, URL: h.url, Addr: h.addr, Store: h.settings.Get().Dir != ""}
	self.Durable = self.Store && h.settings.Get().Logs() && !slices.ContainsFunc(h.Engine.AllSpaces(), func(space int) bool {
		return h.settings.Get().Keeps(space) && h.settings.Get().Durability(space) != settings.SyncAlways
	})
	self.Origin, err = h.Store.Origin()
	return dir, self, err
}
