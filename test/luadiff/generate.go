// Package luadiff compares Brink's Lua with lua5.1 and with Valkey's, on random programs and random input.
package luadiff

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

//go:embed programs.grammar
var grammar string

const (
	// maxExpressionDepth and maxBlockDepth keep programs small, and within Lua's limits on locals and upvalues.
	maxExpressionDepth = 3
	maxBlockDepth      = 3
	maxStatements      = 3
)

var placeholder = regexp.MustCompile(`\$([a-z]+)(?::([a-z]+))?(?::([abc])\b)?`)

// A rule lists the templates that may replace a placeholder. Leaves end the recursion.
type rule struct{ all, leaves []string }

// usesMetatables matches the templates that half of all programs do without, which lets the compiler prove more.
var usesMetatables = regexp.MustCompile(`(?i)obj|metatable`)

func parseGrammar(metatables bool) map[string]*rule {
	rules := map[string]*rule{}
	var current *rule
	for line := range strings.Lines(grammar) {
		mark, template, _ := strings.Cut(strings.TrimSpace(line), " ")
		template = strings.ReplaceAll(template, " ¶ ", "\n")
		if mark != "rule" && !metatables && usesMetatables.MatchString(template) {
			continue
		}
		switch mark {
		case "rule":
			current = &rule{}
			rules[template] = current
		case ".":
			current.leaves = append(current.leaves, template)
			fallthrough
		case "|":
			current.all = append(current.all, template)
		}
	}
	return rules
}

type variable struct {
	name, kind string
	assignable bool
}

type generator struct {
	rules   map[string]*rule
	random  *rand.Rand
	scope   []variable
	names   int
	depth   int // Of expressions.
	nesting int // Of blocks.
	// floor is where the variables of the innermost pure function start. It assigns no others, since Lua
	// leaves it open whether x + f() reads x before or after the call.
	floor int
}

// Program returns the Lua program for a seed. It always ends, and returns a log of what it saw.
func Program(seed uint64) string {
	g := generator{rules: parseGrammar(seed%2 == 0), random: rand.New(rand.NewPCG(seed, 0))}
	return g.expand(strings.Join(g.rules["program"].all, "\n"))
}

func pick[T any](g *generator, choices []T) T { return choices[g.random.IntN(len(choices))] }

// expand fills in a template. The grammar's header describes the placeholders.
func (g *generator) expand(template string) string {
	labels := map[string]string{}
	var after, inside []variable
	text := placeholder.ReplaceAllStringFunc(template, func(match string) string {
		parts := placeholder.FindStringSubmatch(match)
		word, kind, label := parts[1], parts[2], parts[3]
		switch word {
		case "local", "param", "const", "name":
			g.names++
			v := variable{name: fmt.Sprint(kind, g.names), kind: kind, assignable: word != "const"}
			if word == "local" {
				after = append(after, v)
			} else if word != "name" {
				inside = append(inside, v)
			}
			labels[label] = v.name
			return v.name
		case "var", "set":
			labels[label] = g.variable(kind, word == "set", labels)
			return labels[label]
		case "block", "pure":
			return g.block(inside, word == "pure", kind)
		}
		if name, ok := labels[word]; ok {
			return name
		}
		return g.apply(word)
	})
	g.scope = append(g.scope, after...)
	return text
}

func (g *generator) apply(name string) string {
	choices := g.rules[name].all
	if leaves := g.rules[name].leaves; len(leaves) > 0 && (g.depth >= maxExpressionDepth || g.random.IntN(4) == 0) {
		choices = leaves
	}
	g.depth++
	defer func() { g.depth-- }()
	return g.expand(pick(g, choices))
}

// variable picks one that is in scope, more often a recent one. One to assign is not among those already labelled.
func (g *generator) variable(kind string, assign bool, labels map[string]string) string {
	var names []string
	for i, v := range g.scope {
		// Only procedures assign to outer variables, so a pure function calls none.
		outer := i < g.floor && (assign || kind == "proc")
		if v.kind == kind && !outer && (!assign || v.assignable && labels["a"] != v.name) {
			names = append(names, v.name)
		}
	}
	if len(names) == 0 {
		return "spare." + kind
	}
	return pick(g, names[g.random.IntN(len(names)):])
}

// block returns some statements that see the given variables, then the rule named last, if any.
func (g *generator) block(variables []variable, pure bool, last string) string {
	saved := *g
	defer func() { g.scope, g.depth, g.nesting, g.floor = saved.scope, saved.depth, saved.nesting, saved.floor }()
	if pure {
		g.floor = len(g.scope)
	}
	g.scope, g.depth = slices.Concat(g.scope, variables), 0
	g.nesting++

	choices, count := g.rules["statement"].all, 1+g.random.IntN(maxStatements)
	if g.nesting == 1 {
		count += pick(g, []int{0, 1, 3, 12}) // A short program gets more of its operations in line.
	} else if g.nesting > maxBlockDepth {
		choices = g.rules["statement"].leaves
	}
	text := "\n"
	for range count {
		text += g.expand(pick(g, choices)) + "\n"
	}
	if last != "" {
		text += g.apply(last) + "\n"
	}
	return text
}
