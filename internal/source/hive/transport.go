package hive

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/sealane-dev/sealane/internal/source"
	"github.com/sealane-dev/sealane/internal/source/network"
)

// dial returns a transport that closes when life ends.
func dial(life context.Context, s *source.Source, user, password string, config *thrift.TConfiguration) (thrift.TTransport, error) {
	secure, err := network.TLS(s, network.TLSMode(s, "false"))
	if err != nil {
		return nil, err
	}
	if s.Options["transport"] == "http" {
		return overHTTP(life, s, secure, user+":"+password)
	}
	conn, err := new(net.Dialer).DialContext(life, "tcp", s.Address())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(life, func() { conn.Close() })
	var stream io.ReadWriter = conn
	if secure != nil {
		stream = tls.Client(conn, secure)
	}
	if s.Options["transport"] == "nosasl" {
		return thrift.NewStreamTransportRW(stream), nil
	}
	// After PLAIN, which protects no message, SASL's frames are Thrift's own.
	return thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(stream), config), signIn(stream, user, password)
}

var errRefused = errors.New("the server said")

// signIn is the PLAIN exchange of Thrift's SASL specification.
func signIn(stream io.ReadWriter, user, password string) error {
	const start, complete = 1, 5
	message := func(status byte, body string) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{status}, uint32(len(body))), body...)
	}
	if _, err := stream.Write(append(message(start, "PLAIN"), message(complete, "\x00"+user+"\x00"+password)...)); err != nil {
		return err
	}
	var header [5]byte
	if _, err := io.ReadFull(stream, header[:]); err != nil || header[0] == 0 || header[0] > complete {
		return errors.Join(errors.New("the server does not answer SASL; check the options transport and tls"), err)
	}
	body, err := io.ReadAll(io.LimitReader(stream, min(int64(binary.BigEndian.Uint32(header[1:])), 1<<12)))
	if header[0] != complete {
		return fmt.Errorf("%w %q", errRefused, body)
	}
	return err
}

func overHTTP(life context.Context, s *source.Source, secure *tls.Config, credentials string) (thrift.TTransport, error) {
	address := &url.URL{Scheme: "http", Host: s.Address()}
	if secure != nil {
		address.Scheme = "https"
	}
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: secure}}
	context.AfterFunc(life, client.CloseIdleConnections)
	transport, err := thrift.NewTHttpClientWithOptions(address.JoinPath(s.Option("http_path", "cliservice")).String(), thrift.THttpClientOptions{Client: client})
	if err == nil {
		transport.(*thrift.THttpClient).SetHeader("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
	}
	return transport, err
}
