package main

import "testing"

func TestOnlyWorkInFlightRaisesTheAllowanceForGarbage(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct{ live, scanned, data, want int }{
		{live: 96, scanned: 90, data: 94, want: 6},
		{live: 20, scanned: 18, data: 2, want: 16},
		{live: 96, scanned: 90, data: 2, want: 24},
	} {
		if got := (heapFigures{live: c.live * mib, scanned: c.scanned * mib}).allowance(c.data * mib); got != c.want*mib {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
