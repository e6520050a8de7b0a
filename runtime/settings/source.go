package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/brinkcache/brink/engine/resp"
)

const envPrefix = "BRINK_"

// ConfigVariable names the config file in the environment.
const ConfigVariable = envPrefix + "CONFIG"

// serviceLink matches the variables that Kubernetes sets for a service whose name starts with brink.
var serviceLink = regexp.MustCompile(`^\w*_(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP)\w*=|PORT=(tcp|udp)://)`)

// ReadEnvironment applies the BRINK_ variables among NAME=value pairs. An empty one counts as unset.
func (s *Settings) ReadEnvironment(pairs []string) error {
	for _, pair := range slices.Sorted(slices.Values(pairs)) {
		variable, text, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(variable, envPrefix)
		if !ours || text == "" || variable == ConfigVariable || serviceLink.MatchString(pair) {
			continue
		}
		if err := s.Set(name, text); err != nil {
			return fmt.Errorf("environment variable %s: %w", variable, err)
		}
	}
	return nil
}

// ReadFile applies a file in the syntax of redis.conf.
func (s *Settings) ReadFile(path string) error {
	if err := s.readFile(path, 0); err != nil {
		return err
	}
	if s.Port == 0 && slices.Contains(s.Ignored, "unixsocket") {
		return fmt.Errorf("%s: port 0 with unixsocket keeps Redis off the network, but Brink listens only on TCP: choose a port", path)
	}
	return nil
}

// maxIncludeDepth ends files that include each other.
const maxIncludeDepth = 8

func (s *Settings) include(pattern string, depth int) error {
	paths, err := filepath.Glob(pattern)
	if depth == maxIncludeDepth {
		return errors.New("the files include each other")
	} else if !strings.ContainsAny(pattern, "*?[") {
		paths = []string{pattern}
	}
	for _, path := range paths {
		if err == nil {
			err = s.readFile(path, depth+1)
		}
	}
	return err
}

// ReadText returns a file's text in UTF-8. A byte order mark may say that the file is in UTF-16.
func ReadText(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(encoding.BOMOverride(transform.Nop), content)
	}
	return content, err
}

func (s *Settings) readFile(path string, depth int) error {
	content, err := ReadText(path)
	if err != nil {
		return fmt.Errorf("config file: %w", err)
	}
	for i, line := range lineBreak.Split(string(content), -1) {
		if err := s.readLine(line, depth); err != nil {
			return fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	return nil
}

var (
	lineBreak = regexp.MustCompile(`\r*\n|\r`)
	// beforeComment matches the words of a line up to one that starts with #.
	beforeComment = regexp.MustCompile(`^(\s*("(\\.|[^"\\])*"|'(\\'|[^'])*'|[^\s#]\S*))*`)
	// userLine is the same for a user, where only a lone # starts a comment: a password's hash starts with one too.
	userLine = regexp.MustCompile(`^(?i:user)(\s+("(\\.|[^"\\])*"|'(\\'|[^'])*'|[^\s#]\S*|#\S+))+`)
)

func (s *Settings) readLine(line string, depth int) error {
	line = strings.TrimFunc(line, unicode.IsSpace)
	line = cmp.Or(userLine.FindString(line), beforeComment.FindString(line))
	words, err := resp.SplitInline([]byte(line))
	if err != nil || len(words) == 0 {
		return err
	}
	name, text := string(words[0]), string(bytes.Join(words[1:], []byte(" ")))
	row, err := Lookup(name)
	switch {
	case strings.EqualFold(name, "include"):
		return s.include(text, depth)
	case err != nil:
		return s.passOver(name, text, err)
	case len(words) == 1:
		return fmt.Errorf(`%s has no value: write "" for an empty one, and quote one that starts with #`, row.Name)
	case row.Name == userSetting: // Its words keep their quotes.
		text = line[len(userSetting):]
	case len(words) > 2 && row.Secret:
		return errors.New("a secret with spaces needs quotes")
	case row.NoEffect:
		s.ignore(row.Name)
	}
	return row.Set(s, text)
}
