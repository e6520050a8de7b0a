package settings

import (
	"strings"
	"testing"
)

// A line is refused, or gives values that CONFIG GET can show and a new node can be given.
func FuzzLine(f *testing.F) {
	for _, row := range table {
		f.Add(row.Name + " " + row.Default)
	}
	for _, line := range []string{
		`Dir "/a b" # c`, "save 900 1 300 10", "space 1 name s maxmemory 10% maxmemory-policy noeviction local", `user a on ">p w" ~* +get`,
		"maxmemory 1.5gb", "notify-keyspace-events KEA", "allowed-origins https://a.example", "upstream ws://a:1,wss://b",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		s, again := Default(), Default()
		if s.readLine(line, maxIncludeDepth) != nil || s.Validate() != nil { // At that depth, it includes no file.
			return
		}
		for _, row := range table {
			shown := row.Get(&s)
			if shown == row.Get(&again) || strings.Contains(shown, Redacted) {
				continue
			}
			if err := row.Set(&again, shown); err != nil || row.Get(&again) != shown {
				t.Errorf("%s is shown as %q, which gives %q, %v", row.Name, shown, row.Get(&again), err)
			}
		}
	})
}
