package server

import (
	"embed"
	"net/http"
)

//go:embed pages
var pages embed.FS

func addPages(mux *http.ServeMux) {
	for pattern, name := range map[string]string{"/{$}": "home.html", "/setup": "setup.html", "/setup.js": "setup.js"} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			http.ServeFileFS(w, r, pages, "pages/"+name)
		})
	}
}
