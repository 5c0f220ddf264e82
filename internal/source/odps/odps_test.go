package odps_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/odps"
)

// standIn has the project sales, and checks a request as MaxCompute's SDK signs one.
func standIn(w http.ResponseWriter, r *http.Request) {
	signed := []string{r.Method, r.Header.Get("Content-MD5"), r.Header.Get("Content-Type"), r.Header.Get("Date"), strings.TrimPrefix(r.URL.Path, "/api")}
	signature := hmac.New(sha1.New, []byte("key"))
	signature.Write([]byte(strings.Join(signed, "\n")))
	if r.Header.Get("Authorization") != "ODPS id:"+base64.StdEncoding.EncodeToString(signature.Sum(nil)) {
		http.Error(w, "SignatureNotMatch", http.StatusForbidden)
	} else if r.URL.Path != "/api/projects/sales" {
		http.Error(w, "NoSuchObject", http.StatusNotFound)
	}
}

func TestConnection(t *testing.T) {
	secure, plain := httptest.NewTLSServer(http.HandlerFunc(standIn)), httptest.NewServer(http.HandlerFunc(standIn))
	defer secure.Close()
	defer plain.Close()
	hosts := strings.NewReplacer("SECURE", secure.Listener.Addr().String(), "PLAIN", plain.Listener.Addr().String())
	for url, want := range map[string]string{
		"odps://id:key@SECURE/sales?tls=skip-verify": "MaxCompute project sales",
		"odps://id:key@PLAIN/sales?tls=false":        "MaxCompute project sales",
		"odps://id:key@SECURE/sales":                 "certificate",
		"odps://id:wrong@PLAIN/sales?tls=false":      "SignatureNotMatch",
		"odps://id:key@PLAIN/sails?tls=false":        `does not show project "sails"`,
		"odps://id@PLAIN/sales":                      "needs an AccessKey",
	} {
		got := ""
		s, err := source.Kinds{odps.Kind}.Parse("odps", hosts.Replace(url))
		if err == nil {
			got, err = s.Kind.Test(t.Context(), s)
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", url, got, want)
		}
	}
}
