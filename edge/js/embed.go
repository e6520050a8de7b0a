// Package js holds the JavaScript client, so that a Go program can serve it to browsers.
package js

import "embed"

// Core has the ES modules that need no library, in the folder core. A page imports core/index.js.
//
//go:embed core/*.js
var Core embed.FS
