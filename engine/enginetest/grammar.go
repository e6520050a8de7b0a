package enginetest

import (
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A Grammar makes random commands from a file of rules:
//
//	command: sadd <key> <member>*300 | ~ smembers <key>
//	member: m<int:0:500> | <text:100> | ""
//	key: a | b
//
// A rule has alternatives, which may be empty, and a repeated name adds more.
// <rule>*n stands for 1 to n of them, usually few. Inside a word, <int:low:high>
// is a number and <text:n> up to n letters. A command may start with a mark
// that says how to compare replies: ~ in any order, ~2 as pairs in any order,
// ? by type and length only. The rule "peer: redis" makes Redis the reference.
//
// One command in 20 gets a bad argument, or one too few or too many.
type Grammar struct {
	t      testing.TB
	rules  map[string][]string
	random *rand.Rand
}

// A Sample is a random command.
type Sample struct {
	Args [][]byte
	Mark string
}

// LoadGrammar reads a grammar. The same seed gives the same commands.
func LoadGrammar(t testing.TB, path string, seed uint64) *Grammar {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	g := &Grammar{t: t, rules: map[string][]string{}, random: rand.New(rand.NewPCG(seed, 0))}
	for line := range strings.Lines(string(text)) {
		if name, alternatives, ok := strings.Cut(line, ":"); ok && !strings.HasPrefix(line, "#") {
			g.rules[name] = append(g.rules[name], strings.Split(alternatives, "|")...)
		}
	}
	return g
}

// Peer returns "valkey", or the reference that the grammar names.
func (g *Grammar) Peer() string { return strings.TrimSpace(append(g.rules["peer"], "valkey")[0]) }

var badArguments = []string{"", "x", "-1", "1.5", "nan", " 1", "+1", "9223372036854775808"}

// Next returns a command.
func (g *Grammar) Next() (sample Sample) {
	words := g.expand(nil, "command")
	if slices.Contains([]string{"~", "~2", "?"}, words[0]) {
		sample.Mark, words = words[0], words[1:]
	}
	if len(words) > 1 && g.random.IntN(20) == 0 {
		bad := badArguments[g.random.IntN(len(badArguments))]
		switch g.random.IntN(3) {
		case 0:
			words = words[:len(words)-1]
		case 1:
			words = append(words, bad)
		default:
			words[1+g.random.IntN(len(words)-1)] = bad
		}
	}
	for _, word := range words {
		sample.Args = append(sample.Args, []byte(word))
	}
	return sample
}

var (
	ruleUse = regexp.MustCompile(`^<([\w-]+)>(?:\*(\d+))?$`)
	builtIn = regexp.MustCompile(`<(?:int:(-?\d+):(-?\d+)|text:(\d+))>`)
)

func (g *Grammar) expand(words []string, rule string) []string {
	alternatives := g.rules[rule]
	if len(alternatives) == 0 {
		g.t.Fatalf("the grammar has no rule %q", rule)
	}
	for word := range strings.FieldsSeq(alternatives[g.random.IntN(len(alternatives))]) {
		use := ruleUse.FindStringSubmatch(word)
		if use == nil {
			words = append(words, builtIn.ReplaceAllStringFunc(strings.ReplaceAll(word, `""`, ""), g.fill))
			continue
		}
		most, _ := strconv.Atoi(use[2])
		if g.random.IntN(4) > 0 {
			most = min(most, 3)
		}
		for range 1 + g.random.IntN(max(1, most)) {
			words = g.expand(words, use[1])
		}
	}
	return words
}

func (g *Grammar) fill(placeholder string) string {
	parts := builtIn.FindStringSubmatch(placeholder)
	if longest, err := strconv.Atoi(parts[3]); err == nil {
		return strings.Repeat(string(rune('a'+g.random.IntN(26))), g.random.IntN(longest+1))
	}
	low, _ := strconv.ParseInt(parts[1], 10, 64)
	high, _ := strconv.ParseInt(parts[2], 10, 64)
	return strconv.FormatInt(low+g.random.Int64N(high-low+1), 10)
}
