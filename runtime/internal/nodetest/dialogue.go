package nodetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Dialogues runs testdata/*.txt. A line "== title" starts a test on a new node,
// and may be followed by "with name value" for its settings. Then a letter
// names a client, which connects when it is first named, so that IDs count from 1:
//
//	a> GET k => "v"    sends commands, separated by " ; ", and receives the replies, if any
//	a? GET k => "v"    repeats a command until it gets the reply
//	a< "v"             receives
//	a. closed          expects the node to close the connection
//	a. hangs up        closes it
func Dialogues(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no dialogues in testdata")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, dialogue := range strings.Split("\n"+string(text), "\n== ")[1:] {
			lines := strings.Split(strings.TrimSpace(dialogue), "\n")
			t.Run(lines[0], func(t *testing.T) { play(t, lines[1:]) })
		}
	}
}

func play(t *testing.T, lines []string) {
	var given []string
	for ; strings.HasPrefix(lines[0], "with "); lines = lines[1:] {
		given = append(given, strings.TrimPrefix(lines[0], "with "))
	}
	node, clients := Start(t, given...), map[byte]*Conn{}
	for _, line := range lines {
		t.Log(line)
		if clients[line[0]] == nil {
			clients[line[0]] = Dial(t, node)
		}
		c, rest := clients[line[0]], line[3:]
		commands, replies, answered := strings.Cut(rest, " => ")
		switch {
		case line[1] == '>':
			if c.Send(strings.Split(commands, " ; ")...); answered {
				c.Receive(strings.Split(replies, " ; ")...)
			}
		case line[1] == '?':
			c.Await(commands, replies)
		case line[1] == '<':
			c.Receive(strings.Split(rest, " ; ")...)
		case line[1:] == ". closed":
			c.ExpectClosed()
		case line[1:] == ". hangs up":
			c.Close()
		default:
			t.Fatal("not a line of a dialogue")
		}
	}
}
