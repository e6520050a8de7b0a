package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/brinkcache/brink/engine"
)

// A Space is what has been declared about one numbered database.
type Space struct {
	Number int
	Name   string
	// Local makes the space belong to an edge itself, rather than to its upstream.
	Local bool
	// MaxMemory and Policy are zero unless the space has its own.
	MaxMemory int
	Policy    engine.Policy
	// Durability is zero unless the space has its own.
	Durability Durability
}

// Space returns the declaration of a space, or one with nothing but its number.
func (s *Settings) Space(number int) Space {
	if i := slices.IndexFunc(s.Spaces, func(space Space) bool { return space.Number == number }); i >= 0 {
		return s.Spaces[i]
	}
	return Space{Number: number}
}

// spaceName keeps a name safe to show in INFO and in the label of a metric.
var spaceName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// parseSpaces adds declarations, separated by commas. Each replaces any earlier one of its space.
func parseSpaces(s *Settings, text string) error {
	for declaration := range strings.SplitSeq(text, ",") {
		words := strings.Fields(declaration)
		if len(words) == 0 {
			continue
		}
		space, err := parseSpace(words)
		if err != nil {
			return err
		}
		s.Spaces = append(slices.DeleteFunc(s.Spaces, func(old Space) bool { return old.Number == space.Number }), space)
	}
	return nil
}

func parseSpace(words []string) (space Space, err error) {
	if space.Number, err = strconv.Atoi(words[0]); err != nil || space.Number < 0 {
		return space, errors.New("it must start with the number of a space")
	}
	for i := 1; i < len(words) && err == nil; i++ {
		switch strings.ToLower(words[i]) {
		case "local":
			space.Local = true
		case "cache":
			space.Durability = InMemory
		case "appendfsync":
			i++
			space.Durability, err = parseSpaceFsync(words[i:])
		case "name":
			if i++; i == len(words) || !spaceName.MatchString(words[i]) {
				return space, errors.New("a name is a letter, then up to 63 letters, digits, - and _")
			}
			space.Name = words[i]
		case "maxmemory":
			if i++; i == len(words) {
				return space, errors.New("maxmemory needs a size")
			}
			space.MaxMemory, err = parseSize(words[i])
		case "maxmemory-policy", "policy":
			if i++; i == len(words) {
				return space, errors.New("maxmemory-policy needs a policy")
			}
			space.Policy, err = parsePolicy(words[i])
		default:
			return space, fmt.Errorf("a space takes `name NAME`, `maxmemory SIZE`, `maxmemory-policy POLICY`, `appendfsync WHEN`, `cache` and `local`, not %q", words[i])
		}
	}
	return space, err
}

func formatSpaces(s *Settings) string {
	declarations := make([]string, len(s.Spaces))
	for i, space := range s.Spaces {
		declarations[i] = strconv.Itoa(space.Number)
		if space.Name != "" {
			declarations[i] += " name " + space.Name
		}
		if space.MaxMemory > 0 {
			declarations[i] += " maxmemory " + strconv.Itoa(space.MaxMemory)
		}
		if space.Policy != 0 {
			declarations[i] += " maxmemory-policy " + space.Policy.String()
		}
		if space.Durability == InMemory {
			declarations[i] += " cache"
		} else if space.Durability != 0 {
			declarations[i] += " appendfsync " + space.Durability.String()
		}
		if space.Local {
			declarations[i] += " local"
		}
	}
	return strings.Join(declarations, ", ")
}

func (s *Settings) validateSpaces() error {
	if s.sharedMemory() < 0 {
		return fmt.Errorf("the spaces' own budgets add up to more than maxmemory (%d bytes)", s.MaxMemory)
	}
	named := map[string]int{}
	for _, space := range s.Spaces {
		if space.Number >= s.Databases {
			return fmt.Errorf("space %d is declared, but the spaces are 0 to %d: raise databases", space.Number, s.Databases-1)
		}
		if other, taken := named[space.Name]; taken && space.Name != "" {
			return fmt.Errorf("spaces %d and %d are both named %s", other, space.Number, space.Name)
		}
		named[space.Name] = space.Number
	}
	return nil
}
