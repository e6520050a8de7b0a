//go:build linux

package main

import (
	"crypto/sha1"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
)

//go:embed scripts/*.lua
var scriptFiles embed.FS

// scriptKeys is how many keys a script's calls are spread over.
const scriptKeys = 10_000

// A script's first line gives its target, then what follows the digest in EVALSHA.
var scriptHeader = regexp.MustCompile(`^-- bench ([\d.]+)x: (.+)`)

func scriptGroups(overrides string) (groups []group, err error) {
	names, _ := fs.Glob(scriptFiles, "scripts/*.lua")
	for _, name := range names {
		source, _ := scriptFiles.ReadFile(name)
		header := scriptHeader.FindStringSubmatch(string(source))
		if header == nil {
			return nil, fmt.Errorf("%s does not start with a bench line", name)
		}
		if overrides != "" {
			if other, err := os.ReadFile(filepath.Join(overrides, path.Base(name))); err == nil {
				source = other
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		target, _ := strconv.ParseFloat(header[1], 64)
		groups = append(groups, group{
			scripts: []string{string(source)},
			rows:    []row{{path.Base(name), 16, scriptKeys, fmt.Sprintf("evalsha %x %s", sha1.Sum(source), header[2]), target}},
		})
	}
	return groups, nil
}
