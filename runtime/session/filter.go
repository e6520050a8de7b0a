package session

import (
	"net"
	"slices"
	"strings"
	"time"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/acl"
	"github.com/brinkcache/brink/engine/arg"
	"github.com/brinkcache/brink/engine/number"
	"github.com/brinkcache/brink/runtime/access"
)

const filterUsage = "[ID id ...] [TYPE type] [ADDR ip:port] [LADDR ip:port] [IP ip] [USER name] [NAME name] [LIB-NAME name] " +
	"[LIB-VER version] [DB space] [FLAGS flags] [CAPA capabilities] [MAXAGE seconds] [IDLE seconds] [SKIPME YES|NO]"

// A filter says whether CLIENT LIST or CLIENT KILL applies to a session.
type filter func(*observation) bool

// choose returns the sessions that pass all the filters in args. Most can be negated, as in NOT-ID.
func (s *Session) choose(args [][]byte, skipMe bool) ([]*observation, error) {
	var filters []filter
	for len(args) > 0 {
		if len(args) < 2 {
			return nil, engine.ErrSyntax
		}
		if arg.Is(args[0], "skipme") {
			if skipMe = arg.Is(args[1], "yes"); !skipMe && !arg.Is(args[1], "no") {
				return nil, engine.ErrSyntax
			}
			args = args[2:]
			continue
		}
		name, negated := strings.CutPrefix(strings.ToLower(string(args[0])), "not-")
		passes, used, err := s.parseFilter(name, args[1:])
		if err != nil {
			return nil, err
		}
		filters, args = append(filters, func(o *observation) bool { return passes(o) != negated }), args[1+used:]
	}
	s.publish()
	return slices.DeleteFunc(s.hub.observeAll(), func(o *observation) bool {
		return skipMe && o.session == s || slices.ContainsFunc(filters, func(passes filter) bool { return !passes(o) })
	}), nil
}

// parseFilter also returns how many of the values it has used.
func (s *Session) parseFilter(name string, values [][]byte) (f filter, used int, err error) {
	value := string(values[0])
	switch name {
	case "id":
		return idFilter(values)
	case "type":
		f, err = typeFilter(values[0])
	case "addr":
		f = func(o *observation) bool { return o.session.options.Remote == value }
	case "laddr":
		f = func(o *observation) bool { return o.session.options.Local == value }
	case "ip":
		f = func(o *observation) bool {
			ip, _, _ := net.SplitHostPort(o.session.options.Remote)
			return ip == value
		}
	case "user":
		f = func(o *observation) bool { return acl.NameOf(o.session.client.Rights()) == value }
		if value != acl.Default && s.hub.Access.Users.User(value) == nil && !strings.HasPrefix(value, access.NamePrefix) {
			err = engine.Errorf("ERR No such user %s", engine.Quote(values[0]))
		}
	case "name":
		f = func(o *observation) bool { return o.labels.name == value }
	case "lib-name":
		f = func(o *observation) bool { return o.labels.library == value }
	case "lib-ver":
		f = func(o *observation) bool { return o.labels.libraryVersion == value }
	case "capa":
		f = func(o *observation) bool { return strings.Trim(value, o.labels.capabilities) == "" }
	case "flags":
		if f = func(o *observation) bool { return strings.Trim(value, o.flags()) == "" }; strings.Trim(value, "OSMPxbtRBdcuAUreTIiEN") != "" {
			err = engine.Errorf("ERR Unknown flags found in the provided filter: %.128s", value)
		}
	case "db":
		f, err = spaceFilter(values[0], s.hub.engine.Spaces())
	case "maxage":
		f, err = timeFilter(name, values[0], func(o *observation) time.Duration { return o.age })
	case "idle":
		f, err = timeFilter(name, values[0], func(o *observation) time.Duration { return o.idle })
	default:
		err = engine.ErrSyntax
	}
	return f, 1, err
}

func idFilter(values [][]byte) (f filter, used int, err error) {
	ids := map[int64]bool{}
	for ; used < len(values); used++ {
		id, isNumber := number.ParseInt(values[used])
		if !isNumber {
			break
		}
		if id < 1 {
			return nil, 0, engine.Error("ERR client-id should be greater than 0")
		}
		ids[id] = true
	}
	if used == 0 {
		return nil, 0, engine.ErrSyntax
	}
	return func(o *observation) bool { return ids[o.session.id] }, used, nil
}

func typeFilter(name []byte) (filter, error) {
	switch strings.ToLower(string(name)) {
	case "normal":
		return func(o *observation) bool { return !o.subscribed() }, nil
	case "pubsub":
		return (*observation).subscribed, nil
	case "master", "primary", "replica", "slave":
		return func(*observation) bool { return false }, nil
	}
	return nil, engine.Errorf("ERR Unknown client type %s", engine.Quote(name))
}

func spaceFilter(value []byte, spaces int) (filter, error) {
	space, err := arg.IntOr(value, engine.Error("ERR DB is not an integer or out of range"))
	if err == nil && (space < 0 || space >= int64(spaces)) {
		err = engine.Errorf("ERR DB number should be between 0 and %d", spaces-1)
	}
	return func(o *observation) bool { return int64(o.space) == space }, err
}

func timeFilter(name string, value []byte, elapsed func(*observation) time.Duration) (filter, error) {
	seconds, err := arg.IntOr(value, engine.Errorf("ERR %s is not an integer or out of range", name))
	if err == nil && seconds < 1 {
		err = engine.Errorf("ERR %s should be greater than 0", name)
	}
	return func(o *observation) bool { return int64(elapsed(o)/time.Second) >= seconds }, err
}
