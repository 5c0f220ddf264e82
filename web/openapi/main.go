// Openapi prints the API's description, from which the console's client is generated.
package main

import (
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/sealane-dev/sealane/internal/api"
)

func main() {
	answer := httptest.NewRecorder()
	api.New(api.Config{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, api.Prefix+"/openapi.json", nil))
	if _, err := answer.Body.WriteTo(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
