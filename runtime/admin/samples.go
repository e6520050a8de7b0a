package admin

import "github.com/brinkcache/brink/engine"

// throughput is a set of totals, or of rates per second.
type throughput struct{ commands, received, sent int64 }

// Sample updates the rates and the peak that INFO shows. Call it about once a second.
func (a *Admin) Sample() {
	a.usedMemory()
	totals, _ := a.throughput()
	now := a.node.Hub.Uptime()
	a.mu.Lock()
	defer a.mu.Unlock()
	rate := func(total, before int64) int64 {
		return int64(float64(max(total-before, 0)) / (now - a.sampled).Seconds())
	}
	a.rates = throughput{rate(totals.commands, a.latest.commands), rate(totals.received, a.latest.received), rate(totals.sent, a.latest.sent)}
	a.latest, a.sampled = totals, now
}

func (a *Admin) throughput() (totals, rates throughput) {
	for _, spec := range allRows(a.node.Engine) {
		totals.commands += spec.Figures().Calls
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	received, sent := a.node.Traffic()
	totals.received, totals.sent = received-a.baseline.received, sent-a.baseline.sent
	return totals, a.rates
}

// usedMemory returns what the keys and values occupy, and the most that they were seen to.
func (a *Admin) usedMemory() (used, peak int) {
	used = a.node.Engine.UsedMemory()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.peakMemory = max(a.peakMemory, used)
	return used, a.peakMemory
}

func (a *Admin) resetFigures(_ *engine.Tx, _ [][]byte, out engine.Reply) error {
	a.node.Engine.ResetFigures()
	a.node.Hub.ResetTotals()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.baseline.received, a.baseline.sent = a.node.Traffic()
	a.latest, a.peakMemory = throughput{}, 0
	out.Status("OK")
	return nil
}
