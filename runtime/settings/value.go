package settings

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value reads and writes one setting as text.
type value struct {
	parse  func(s *Settings, text string) error
	format func(s *Settings) string
}

// A field points at one of the settings.
type field[T any] func(*Settings) *T

func typed[T any](at field[T], parse func(string) (T, error), format func(T) string) value {
	return value{
		parse: func(s *Settings, text string) error {
			parsed, err := parse(text)
			if err == nil {
				*at(s) = parsed
			}
			return err
		},
		format: func(s *Settings) string { return format(*at(s)) },
	}
}

func verbatim(at field[string]) value {
	return typed(at, func(text string) (string, error) { return text, nil }, func(text string) string { return text })
}

func between(n, low, high int) error {
	if n < low || n > high {
		return fmt.Errorf("argument must be between %d and %d inclusive", low, high)
	}
	return nil
}

func integer(at field[int], low, high int) value {
	return typed(at, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return 0, errors.New("argument couldn't be parsed into an integer")
		}
		return n, between(n, low, high)
	}, strconv.Itoa)
}

func size(at field[int], low int) value {
	return typed(at, func(text string) (int, error) {
		n, err := parseSize(text)
		if err != nil {
			return 0, err
		}
		return n, between(n, low, math.MaxInt)
	}, strconv.Itoa)
}

// parseSize reads bytes in Redis's units: 1k is 1000 and 1kb is 1024.
func parseSize(text string) (int, error) {
	digits := strings.TrimRight(text, "kmgbKMGB ")
	units := map[string]int{"": 1, "b": 1, "k": 1e3, "kb": 1 << 10, "m": 1e6, "mb": 1 << 20, "g": 1e9, "gb": 1 << 30}
	unit := units[strings.ToLower(strings.TrimSpace(text[len(digits):]))]
	n, err := strconv.Atoi(digits)
	if err != nil || unit == 0 || n < 0 || n > math.MaxInt/unit {
		return 0, errors.New("argument must be a memory value, such as 4096, 64mb or 1gb")
	}
	return n * unit, nil
}

// duration needs a unit, because Redis's own settings disagree on what a bare number means.
func duration(at field[time.Duration]) value {
	return typed(at, func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		if err != nil || d < time.Millisecond {
			return 0, errors.New("argument must be a duration of at least 1ms, with its unit, such as 500ms or 2s")
		}
		return d, nil
	}, time.Duration.String)
}

func seconds(at field[time.Duration]) value {
	return typed(at, func(text string) (time.Duration, error) {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return 0, errors.New("argument must be a whole number of seconds")
		}
		return time.Duration(n) * time.Second, nil
	}, func(d time.Duration) string { return strconv.Itoa(int(d / time.Second)) })
}

// choice is one of names, each of which stands for the meaning at its index.
func choice[T comparable](at field[T], names []string, meanings ...T) value {
	return typed(at, func(text string) (meaning T, err error) {
		if i := slices.Index(names, strings.ToLower(text)); i >= 0 {
			return meanings[i], nil
		}
		return meaning, fmt.Errorf("argument(s) must be one of the following: %s", strings.Join(names, ", "))
	}, func(meaning T) string {
		if i := slices.Index(meanings, meaning); i >= 0 {
			return names[i]
		}
		return fmt.Sprint(meaning)
	})
}

func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

func parseAddresses(text string) (addresses []Address, err error) {
	aliases := map[string]string{"*": "0.0.0.0", "::*": "::", "localhost": "127.0.0.1"}
	for _, word := range splitList(text) {
		var address Address
		word, address.Optional = strings.CutPrefix(word, "-")
		if alias, ok := aliases[strings.ToLower(word)]; ok {
			word = alias
		}
		if address.IP, err = netip.ParseAddr(word); err != nil {
			return nil, fmt.Errorf("%q is not an IP address", word)
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, errors.New("it needs at least one IP address")
	}
	return addresses, nil
}

func formatAddresses(addresses []Address) string {
	words := make([]string, len(addresses))
	for i, address := range addresses {
		if words[i] = address.IP.String(); address.Optional {
			words[i] = "-" + words[i]
		}
	}
	return strings.Join(words, " ")
}

func parseUpstream(text string) ([]string, error) {
	urls := splitList(text)
	for _, word := range urls {
		if u, err := url.Parse(word); err != nil || u.Scheme != "ws" && u.Scheme != "wss" || u.Hostname() == "" || u.User != nil {
			return nil, errors.New("each URL must look like ws://host:7379 or wss://host, with any token in upstream-token")
		}
	}
	return urls, nil
}

// parseOutputLimits reads groups of a class, a hard limit, a soft limit and seconds.
func parseOutputLimits(s *Settings, text string) error {
	for group := range slices.Chunk(strings.Fields(strings.ToLower(text)), 4) {
		if len(group) < 4 || !slices.Contains([]string{"normal", "replica", "slave", "pubsub"}, group[0]) {
			return errors.New("argument must be a class and three limits, such as pubsub 32mb 0 0")
		}
		hard, err := parseSize(group[1])
		if err != nil {
			return err
		}
		if group[0] == "pubsub" {
			s.MaxPushes = hard
		}
	}
	return nil
}
