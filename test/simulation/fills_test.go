package simulation

import "time"

// An origin is what the key "page" caches.
type origin struct {
	version int64
	// era counts the moments that void a right. rights has how many were granted within each.
	era    int
	rights map[int]int
}

// changeOrigin is a writer that invalidates the page, and sees that it is never filled with an older version.
func (tr *trial) changeOrigin() {
	if page := tr.direct.now("get", "page"); page != nil {
		tr.require("no stale fill", number(page) == tr.origin.version, page, tr.origin.version)
	}
	if tr.chance(400 * time.Millisecond) {
		tr.origin.version++
		tr.origin.era++
		tr.direct.now("del", "page")
	}
}

// loader holds its right for longer than the trial lasts, because that timer is not simulated.
func (tr *trial) loader(n *node) func() {
	c := tr.client(n)
	var (
		right  any
		loaded int64
	)
	return func() {
		switch era := tr.origin.era; {
		case !c.idle() || !tr.chance(60*time.Millisecond):
		case right != nil:
			c.call(func(any, string) {}, "fill", "page", right, loaded)
			right = nil
		default:
			c.call(func(reply any, code string) {
				if code != "" || reply.([]any)[0] != "fill" {
					return
				}
				if right, loaded = reply.([]any)[1], tr.origin.version; era == tr.origin.era {
					tr.origin.rights[era]++
					tr.require("one filler", tr.origin.rights[era] == 1, era)
				}
			}, "claim", "page", time.Hour.Milliseconds(), 0)
		}
	}
}
