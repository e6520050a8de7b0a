package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func get(t *testing.T, s *Settings, name string) string {
	t.Helper()
	row, err := Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return row.value.format(s)
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestValues(t *testing.T) {
	for _, c := range [][3]string{
		{"script-memory", "2GB", "2147483648"},
		{"script-memory", "5m", "5000000"},
		{"script-memory", "64 mb", "67108864"},
		{"max-staleness", "1500MS", "1.5s"},
		{"script-scope", "Node", "node"},
		{"RequirePass", "a b", "a b"},
		{"bind", "localhost -::1", "127.0.0.1 -::1"},
		{"upstream", "ws://a:1, wss://b", "ws://a:1,wss://b"},
		{"space", "2 LOCAL name limits, 1 name sessions, 1 local", "2 name limits local, 1 local"},
		{"notify-keyspace-events", "EKg$lshzxetm", "AKEm"},
		{"notify-keyspace-events", "nKx", "xnK"},
		{"client-output-buffer-limit", "normal 0 0 0 pubsub 1mb 8mb 60", "pubsub 1048576 0 0"},
	} {
		s := Default()
		if err := s.Set(c[0], c[1]); err != nil || get(t, &s, c[0]) != c[2] {
			t.Errorf("%s %s: got %q, %v; want %q", c[0], c[1], get(t, &s, c[0]), err, c[2])
		}
	}
}

func TestBadValuesNameTheirCause(t *testing.T) {
	for _, c := range [][3]string{
		{"prot", "1", `unknown setting "prot"; did you mean port?`},
		{"max_stalenes", "1s", "did you mean max-staleness?"},
		{"zzzzzzzz", "1", "--help"},
		{"port", "65536", "bad value for port: argument must be between 0 and 65535"},
		{"script-memory", "1tb", "memory value"},
		{"script-memory", "99999999999gb", "memory value"},
		{"script-timeout", "5000", "with its unit"},
		{"timeout", "-1", "whole number of seconds"},
		{"script-scope", "all", "slot, node"},
		{"bind", "example.com", "not an IP address"},
		{"bind", "", "at least one"},
		{"upstream", "localhost:7379", "ws://"},
		{"upstream", "ws://user:secret@host", "upstream-token"},
		{"space", "local", "number"},
		{"space", "1 name a:b", "a name is"},
		{"space", "1 remote", `"remote"`},
		{"notify-keyspace-events", "KQ", "Invalid event class"},
		{"save", "900", "pairs of seconds and changes"},
	} {
		s := Default()
		expectError(t, s.Set(c[0], c[1]), c[2])
	}
}

func TestValidate(t *testing.T) {
	for text, want := range map[string]string{
		"bind 0.0.0.0":                   "set a token",
		"bind 127.0.0.1 -::*":            "set a token",
		"port 7379":                      "the same",
		"space 16":                       "raise databases",
		"space 1 name a\nspace 2 name a": "both named a",
	} {
		s, err := readText(t, text)
		if err != nil {
			t.Fatal(err)
		}
		expectError(t, s.Validate(), want)
	}
	expectError(t, new(Settings).Validate(), "bad value for bind")
}

func TestLiveChangeIsAllOrNothing(t *testing.T) {
	s, _ := readText(t, "bind *\ntoken sesame")
	live, err := NewLive(&s)
	if err != nil {
		t.Fatal(err)
	}
	expectError(t, live.Change(func(s *Settings) error {
		s.Token = ""
		return s.Set("hz", "1")
	}), "set a token")
	if !reflect.DeepEqual(live.Get(), &s) {
		t.Errorf("the settings became %+v", live.Get())
	}
}

func readText(t *testing.T, text string) (Settings, error) {
	path := filepath.Join(t.TempDir(), "brink.conf")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s := Default()
	err := s.ReadFile(path)
	return s, err
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const plain = "port 7000\nrequirepass \"a #b\"\nscript-memory 1gb\nspace 1 local\nspace 2 name b\n"
	want := Default()
	want.Port, want.Token, want.ScriptMemory, want.Spaces = 7000, "a #b", 1<<30, []Space{{Number: 1, Local: true}, {Number: 2, Name: "b"}}
	for name, text := range map[string]string{
		"plain":       plain,
		"CRLF, BOM":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":      "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"comments":    "# it's a comment\n\n  #port 1\n" + strings.ReplaceAll(plain, "\n", "\t# don't \"\n"),
		"as it comes": "port 1\n\tPORT  \"7000\"#c\nRequirePass 'a #b'\nSCRIPT_MEMORY 1GB \nspace \"1 local\"\nspace 2 name 'b'",
	} {
		if got, err := readText(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, _ := readText(t, "token a#b"); got.Token != "a#b" {
		t.Errorf("a # inside a word gave %q", got.Token)
	}
}

func TestFileErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"# c\r\n\r\nprot 1":   `brink.conf:3: unknown setting "prot"; did you mean port?`,
		"port 1\nport x":      "brink.conf:2: bad value for port",
		"token \"a":           "brink.conf:1: unbalanced quotes",
		"requirepass #sesame": "token has no value",
		"requirepass = a":     "needs quotes",
	} {
		_, err := readText(t, text)
		expectError(t, err, want)
	}
}

func TestEnvironment(t *testing.T) {
	s := Default()
	err := s.ReadEnvironment([]string{
		"BRINK_HTTP_PORT=1", "BRINK_TOKEN=a=b", "BRINK_BIND=", "BRINK_CONFIG=x", "PORT=2",
		"BRINK_PORT=tcp://10.0.0.1:6379", "BRINK_SERVICE_HOST=10.0.0.1", "BRINK_EDGE_PORT_7379_TCP_PROTO=tcp",
	})
	if err != nil || s.HTTPPort != 1 || s.Token != "a=b" || s.Port != 6379 {
		t.Errorf("got %+v, %v", s, err)
	}
	expectError(t, s.ReadEnvironment([]string{"BRINK_TOKN=x"}), `environment variable BRINK_TOKN: unknown setting "TOKN"; did you mean token?`)
}

func TestContractSaysWhatSurvivesAndWhatMayBeEvicted(t *testing.T) {
	for lines, want := range map[string]string{
		"maxmemory 64mb":       "It keeps nothing on disk. It evicts any key at 64 MB (allkeys-lfu).",
		"maxmemory 64mb;dir d": "Every acknowledged write is on disk, in d. It evicts nothing and refuses writes at 64 MB (noeviction).",
		"maxmemory 64mb;dir d;appendfsync everysec;space 1 maxmemory 8mb maxmemory-policy volatile-lru cache": "It logs to d, and a power cut loses about a second of writes. " +
			"Space 1 is not kept. It evicts nothing and refuses writes at 64 MB (noeviction); space 1 evicts keys with a TTL at 8 MB (volatile-lru).",
	} {
		s := Default()
		for line := range strings.SplitSeq(lines, ";") {
			name, value, _ := strings.Cut(line, " ")
			if err := s.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
		if got := s.Survival() + " " + s.Eviction(); got != want {
			t.Errorf("with %s:\n got %s\nwant %s", lines, got, want)
		}
	}
}

func TestSecretJoinedToItsNameIsNotRepeated(t *testing.T) {
	for line, want := range map[string]string{
		"requirepass=hunter2":                 `"requirepass" is followed by "="`,
		"user\u00a0ann\u00a0on\u00a0>hunter2": `"user" is followed by "\u00a0"`,
	} {
		path := filepath.Join(t.TempDir(), "brink.conf")
		if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		s := Default()
		if err := s.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s and no secret", line, err, want)
		}
	}
}
