package testserver

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	netmail "net/mail"
	"net/url"
	"path/filepath"
	"sync"
	"testing"
)

func sharedMail(options string) func() (*Server, error) {
	return sync.OnceValues(func() (*Server, error) {
		return startSecure(recipe{
			program: "mailpit", usualFolders: "/opt/mailpit-env/bin",
			create: `echo "sealane:$(cat password)" >users`,
			serve: `"$BIN/mailpit" --smtp 127.0.0.1:$PORT --listen unix:"$PWD/api":600 --database mail.db --disable-version-check --smtp-disable-rdns` +
				` --smtp-auth-file users --smtp-tls-cert cert --smtp-tls-key key --smtp-allowed-recipients '@example\.com$' `,
			stopSignal: "KILL",
			ping:       knock,
		}, "", options)
	})
}

var mailServers = map[string]func() (*Server, error){"smtp": sharedMail("--smtp-require-starttls"), "smtps": sharedMail("--smtp-require-tls")}

// A MailServer needs TLS and the user sealane with [Password]. It takes mail
// for example.com only, and passes none on.
type MailServer struct{ *Server }

// Mail returns the one for a scheme: smtp, with STARTTLS, or smtps.
func Mail(t testing.TB, scheme string) MailServer {
	t.Helper()
	return MailServer{require(t, mailServers[scheme])}
}

// A Letter is a mail that has arrived. Bcc has those who got it without being in a header.
type Letter struct {
	ID, Subject, Text string
	From              netmail.Address
	To, Cc, Bcc       []netmail.Address
}

// Letters returns those that name an address in a header, the newest first.
func (s MailServer) Letters(t testing.TB, address string) []Letter {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(s.keeper.Dir, "api"))
	}}}
	get := func(path string, into any) {
		response, err := client.Get("http://localhost/api/v1/" + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(into); err != nil {
			t.Fatal(response.Status, err)
		}
	}
	var found struct{ Messages []Letter }
	get("search?query="+url.QueryEscape("addressed:"+address), &found)
	for i := range found.Messages {
		get("message/"+found.Messages[i].ID, &found.Messages[i])
	}
	return found.Messages
}
