package dashboard

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
)

func get(path string) *httptest.ResponseRecorder {
	routes, response := http.NewServeMux(), httptest.NewRecorder()
	Register(routes)
	routes.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response
}

func TestAllThatThePageNamesIsServed(t *testing.T) {
	reference := regexp.MustCompile(`(?m)(?:^(?:import|export) .* from |<(?:link|script|img) .*(?:href|src)=)"([^"]+)"`)
	seen := map[string]bool{}
	var visit func(*url.URL)
	visit = func(at *url.URL) {
		if seen[at.Path] {
			return
		}
		seen[at.Path] = true
		response := get(at.Path)
		if response.Code != http.StatusOK || !strings.HasPrefix(response.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s: %d, %v", at, response.Code, response.Header())
		}
		for _, match := range reference.FindAllStringSubmatch(response.Body.String(), -1) {
			visit(at.ResolveReference(&url.URL{Path: match[1]}))
		}
	}
	visit(&url.URL{Path: "/ui"})
	if !seen["/ui/js/core/session.js"] || !seen["/ui/dashboard/page/style.css"] {
		t.Errorf("the page names only %v", seen)
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/ui/js/core", "/ui/js/embed.go", "/ui/dashboard/page/", "/ui/dashboard/page/missing.js"} {
		if code := get(path).Code; code != http.StatusNotFound {
			t.Errorf("%s: %d", path, code)
		}
	}
	if to := get("/ui/").Header().Get("Location"); to != "../ui" {
		t.Errorf("/ui/ leads to %q", to)
	}
}
