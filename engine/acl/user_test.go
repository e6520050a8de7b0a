package acl

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/brinkcache/brink/engine"
	"github.com/brinkcache/brink/engine/enginetest"
)

// Rules are what the log and the link carry, so they must lose nothing.
func TestRulesMakeTheSameUser(t *testing.T) {
	h := enginetest.New(t)
	catalog := NewCatalog(h.Engine.Commands())
	commandRules := []string{"+@all", "-@all", "+@read", "-@read", "+@string", "-@fast", "+GET", "-get", "+object", "-object|encoding", "+object|encoding"}
	words := append([]string{"on", "off", ">a", ">b", "nopass", "resetpass", "~a*", "%R~b", "%w~b", "allkeys", "resetkeys",
		"&c", "allchannels", "resetchannels", "db=2,1", "alldbs", "resetdbs"}, commandRules...)
	everything := &User{}
	everything.addKeys("*", engine.Reads)
	rapid.Check(t, func(r *rapid.T) {
		rules := rapid.SliceOf(rapid.SampledFrom(words)).Draw(r, "rules")
		user, err := User{}.With(rules, catalog)
		if err != nil {
			r.Fatal(err)
		}
		again, err := User{}.With(user.Rules(), nil)
		if err != nil || !slices.Equal(again.Rules(), user.Rules()) || again.Accepts("a", true) != user.Accepts("a", true) {
			r.Fatalf("%q came back as %v, %v", user.Rules(), again, err)
		}

		// The last rule that names a command decides.
		again.keys, again.bound = everything.keys, false
		for _, line := range []string{"get k", "object encoding k", "object refcount k", "hlen k"} {
			call, want := h.Call(line), false
			for _, rule := range rules {
				if slices.Contains(commandRules, rule) && slices.Contains(catalog.Rows(strings.ToLower(rule[1:])), call.Spec) {
					want = rule[0] == '+'
				}
			}
			if denial := h.Engine.Permit(again.Rights(engine.Identity{}, catalog), 0, call); (denial == nil) != want {
				r.Fatalf("%s: %v", line, denial)
			}
		}
	})
}

func tenant(t testing.TB) (*enginetest.Harness, *engine.Call) {
	h := enginetest.New(t)
	user, err := User{}.With([]string{"~tenant:42:*", "+@read", "db=0"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	h.Client.SetRights(user.Rights(engine.Identity{User: "u"}, NewCatalog(h.Engine.Commands())))
	return h, h.Call("get tenant:42:cart")
}

func TestPermitAllocatesNothingForOneKey(t *testing.T) {
	h, call := tenant(t)
	if allocations := testing.AllocsPerRun(100, func() { _ = h.Client.Permit(call) }); allocations > 0 || h.Client.Permit(call) != nil {
		t.Errorf("%v allocations, %v", allocations, h.Client.Permit(call))
	}
}

func BenchmarkPermit(b *testing.B) {
	h, call := tenant(b)
	for b.Loop() {
		_ = h.Client.Permit(call)
	}
}
