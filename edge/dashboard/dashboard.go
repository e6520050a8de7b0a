// Package dashboard serves the operator's page at /ui. Its files hold no data and
// need no token: the page reads the node over /ws, with the rights of whoever signs in.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/brinkcache/brink/edge/js"
)

//go:embed page
var page embed.FS

// policy allows the node's own files and socket, and no way of turning text into markup or code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Register adds the page's routes. Below /ui the files lie as they do below the
// folder edge, so that the page's imports hold in both places.
func Register(routes *http.ServeMux) {
	routes.HandleFunc("GET /ui", func(w http.ResponseWriter, r *http.Request) { serve(w, r, page, "page/index.html") })
	routes.HandleFunc("GET /ui/{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "../ui") // Relative, for a proxy that adds a prefix.
		w.WriteHeader(http.StatusMovedPermanently)
	})
	for prefix, files := range map[string]fs.FS{"/ui/dashboard/": page, "/ui/js/": js.Core} {
		routes.HandleFunc("GET "+prefix, func(w http.ResponseWriter, r *http.Request) {
			serve(w, r, files, strings.TrimPrefix(r.URL.Path, prefix))
		})
	}
}

func serve(w http.ResponseWriter, r *http.Request, files fs.FS, name string) {
	// The system's own table can give .js a type that browsers refuse to run.
	kind, known := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}[path.Ext(name)]
	content, err := fs.ReadFile(files, name)
	if !known || err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", kind+"; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cache-Control", "no-cache")
	_, _ = w.Write(content)
}
