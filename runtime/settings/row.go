package settings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Row describes one setting.
type Row struct {
	Name, Alias string
	Default     string
	Help        string
	// Live settings can be changed by CONFIG SET.
	Live bool
	// Secret values are never shown.
	Secret bool
	// Repeatable settings add to their earlier values.
	Repeatable bool
	// NoEffect settings are accepted only for the sake of those who tune Redis.
	NoEffect bool

	value value
}

// Table returns every setting, in the order of the docs.
func Table() []Row { return slices.Clone(table) }

// Names returns the setting's name, and then its alias if it has one.
func (r Row) Names() []string { return strings.Fields(r.Name + " " + r.Alias) }

// Get returns the setting's value as text that is fit to show.
func (r Row) Get(s *Settings) string {
	text := r.value.format(s)
	if r.Secret && text != "" {
		return Redacted
	}
	return text
}

// Redacted is shown in place of a secret.
const Redacted = "(redacted)"

// Set changes the setting from text. The error wraps the bare reason.
func (r Row) Set(s *Settings, text string) error {
	if r.Secret && text == Redacted { // A tool that writes back what it has read must not make this the password.
		return fmt.Errorf("bad value for %s: %w", r.Name, fmt.Errorf("%s stands for a hidden secret, and cannot be one", Redacted))
	}
	if err := r.value.parse(s, text); err != nil {
		return fmt.Errorf("bad value for %s: %w", r.Name, err)
	}
	return nil
}

// Lookup finds a setting by its name or alias, in any case. If there is none,
// the error suggests the nearest.
func Lookup(name string) (Row, error) {
	const longestShown = 64
	wanted := strings.ReplaceAll(strings.ToLower(name[:min(len(name), longestShown)]), "_", "-")
	nearest, least := "", len(wanted)/3+2
	for _, row := range table {
		if slices.Contains(row.Names(), wanted) {
			return row, nil
		}
	}
	if parts := runOnName.FindStringSubmatch(name); parts != nil { // The rest may be a secret.
		return Row{}, fmt.Errorf("unknown setting: %.*q is followed by %+q, where a space should be", longestShown, parts[1], parts[2])
	}
	for _, row := range table {
		for _, known := range row.Names() {
			if distance := editDistance(wanted, known); distance < least {
				nearest, least = known, distance
			}
		}
	}
	if nearest == "" {
		return Row{}, fmt.Errorf("unknown setting %.*q; `brink serve --help` lists the settings", longestShown, name)
	}
	return Row{}, fmt.Errorf("unknown setting %.*q; did you mean %s?", longestShown, name, nearest)
}

// runOnName matches a name and the first character after it, if that cannot be part of one.
var runOnName = regexp.MustCompile(`^([\w-]+)([^\w-])`)

// editDistance counts the insertions, deletions and replacements that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
