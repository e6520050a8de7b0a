package settings

import (
	"os"
	"strings"
	"testing"
)

func readConfig(t *testing.T, files ...string) (Settings, error) {
	t.Chdir(t.TempDir())
	for i, text := range files {
		if err := os.WriteFile(string(rune('a'+i))+".conf", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := Default()
	if err := s.ReadFile("a.conf"); err != nil {
		return s, err
	}
	return s, s.Validate()
}

func TestOrdinaryRedisConfLoads(t *testing.T) {
	s, err := readConfig(t, "\ufeff# Redis configuration\r\n"+strings.Join([]string{
		`DAEMONIZE no`, `logfile ""`, `Dir "/var/lib/my redis"  # the data`, `maxmemory 24GB`, `save 900 1`, `SAVE 300 10`,
		`AppendOnly Yes`, `appendfsync 'everysec'`, `oom-score-adj-values 0 200 800`, `repl-timeout 60`, `repl-timeout 30`, `hz 10`,
		`cluster-enabled no`, `tls-port 0`, `user default on nopass sanitize-payload ~* &* +@all`, `include [b-z].conf`,
	}, "\r\n"), "auto-aof-rewrite-min-size 1gb")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"dir": "/var/lib/my redis", "maxmemory": "25769803776", "save": "900 1 300 10", "appendonly": "yes", "appendfsync": "everysec",
		"auto-aof-rewrite-min-size": "1073741824", "maxmemory-policy": "noeviction",
	} {
		if row, _ := Lookup(name); row.Get(&s) != want {
			t.Errorf("%s is %q, want %q", name, row.Get(&s), want)
		}
	}
	if got := strings.Join(s.Ignored, " "); got != "daemonize logfile oom-score-adj-values repl-timeout hz cluster-enabled tls-port user" {
		t.Errorf("it ignored %s", got)
	}
}

func TestUserLinesKeepTheirQuotesAndNoPassword(t *testing.T) {
	s, err := readConfig(t, "USER ann on \">two words\" ~* +get # a comment\nuser bob on #"+strings.Repeat("0", 64)+" ~b* +set")
	if err != nil || len(s.Users) != 2 {
		t.Fatal(s.Users, err)
	}
	for i, want := range []string{"on #a03f1d61", "on #00000000"} {
		if got := strings.Join(s.Users[i].Rules, " "); !strings.HasPrefix(got, want) || !strings.Contains(got, "alldbs -@all +") {
			t.Errorf("%s has the rules %s", s.Users[i].Name, got)
		}
	}
}

func TestConfigThatWouldWeakenTheNodeStopsIt(t *testing.T) {
	for text, want := range map[string]string{
		`rename-command FLUSHALL ""`:                       "a.conf:1: rename-command is not supported",
		"\nuser default on #5e88 ~* &* +@all":              "a.conf:2: bad value for user: rule 2: The password hash",
		"user ann on hunter2":                              "a.conf:1: bad value for user: rule 2: Syntax error",
		"user ann\nuser ann":                               "declared twice",
		"user ann\nupstream ws://h":                        "takes its users from its upstream",
		"tls-auth-clients yes":                             "tls-auth-clients is not supported",
		"user default off":                                 "the default user is whoever holds",
		"aclfile users.acl":                                "aclfile is not supported",
		"TLS-PORT 6380":                                    "tls-port is not supported",
		"cluster-enabled yes":                              "cluster-enabled is not supported",
		"port 0\nunixsocket redis.sock":                    "choose a port",
		"appendonly yes":                                   "needs a dir",
		"save 60 1":                                        "needs a dir",
		"dir d\nappendonly no\nspace 1 appendfsync always": "needs appendonly yes",
		"apendfsync always":                                "did you mean appendfsync?",
		"include a.conf":                                   "include each other",
		"include none.conf":                                "none.conf",
	} {
		if _, err := readConfig(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
