package settings

import (
	"fmt"
	"net/url"
	"strings"
)

// parseOrigins reads origins, and spells them as browsers do.
func parseOrigins(text string) (origins []string, err error) {
	for _, origin := range strings.Fields(strings.ReplaceAll(strings.ToLower(text), ",", " ")) {
		origin = strings.TrimSuffix(origin, "/")
		if origin != "*" {
			u, err := url.Parse(origin)
			if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
				return nil, fmt.Errorf("%q is neither * nor an origin such as https://app.example.com", origin)
			}
			if u.Scheme == "http" && u.Port() == "80" || u.Scheme == "https" && u.Port() == "443" {
				origin = strings.TrimSuffix(origin, ":"+u.Port())
			}
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func formatOrigins(origins []string) string { return strings.Join(origins, ",") }
