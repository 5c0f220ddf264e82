package api

import (
	"github.com/sealane-dev/sealane/internal/control"
	"github.com/sealane-dev/sealane/internal/store"
)

// A TestMessage says where a channel's test goes.
type TestMessage struct {
	SecretURL
	To []string `json:"to,omitempty" maxItems:"100" doc:"Addresses, for mail."`
}

// ChannelTest is the input of [TestChannel].
type ChannelTest struct {
	OfSecret
	Body TestMessage
}

// The routes of channels and alerts.
var (
	ListChannels = route("GET /channels", "list-channels", "List channels", func(c *caller, _ None) ([]store.Secret, error) {
		return c.Channels(c.ctx, c.actor)
	})

	GetChannel = route("GET /channels/{name}", "get-channel", "Get a channel, without its secrets", func(c *caller, in OfSecret) (store.Secret, error) {
		return c.Channel(c.actor, in.Name)
	})

	SetChannel = route("PUT /channels/{name}", "set-channel", "Add or change a channel", func(c *caller, in SecretInput) (store.Secret, error) {
		return c.SetChannel(c.actor, in.Name, in.Body.URL)
	})

	DeleteChannel = route("DELETE /channels/{name}", "delete-channel", "Delete a channel that no workflow notifies", func(c *caller, in OfSecret) (None, error) {
		return None{}, c.DeleteChannel(c.ctx, c.actor, in.Name)
	})

	TestChannel = route("POST /channels/{name}/test", "test-channel", "Send a message through a channel, saved or not", func(c *caller, in ChannelTest) (control.Trial, error) {
		return c.TestChannel(c.ctx, c.actor, in.Name, in.Body.URL, in.Body.To)
	})

	ListAlerts = route("GET /alerts", "list-alerts", "List alerts with what has become of them, the newest first", func(c *caller, in control.AlertQuery) (control.Page[control.Alert], error) {
		return c.Alerts(c.ctx, c.actor, in)
	})
)
