package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A preset is what a service wants of a webhook's request.
type preset struct {
	hosts []string
	signs bool
	pause time.Duration
	// verdict is the field of the answer that is 0 on success, for a service that
	// reports errors with status 200.
	verdict string
	// request returns the body, and may add to the URL.
	request func(m Message, secret string, target *url.URL) any
}

const plainWebhook = "webhook"

type object = map[string]any

var presets = map[string]preset{
	plainWebhook: {request: func(m Message, _ string, _ *url.URL) any { return m }},
	"slack":      {hosts: []string{"hooks.slack.com"}, pause: time.Second, request: slack},
	"dingtalk":   {hosts: []string{"oapi.dingtalk.com"}, signs: true, pause: botPause, verdict: "errcode", request: dingTalk},
	"feishu":     {hosts: []string{"open.feishu.cn", "open.larksuite.com"}, signs: true, pause: time.Second, verdict: "code", request: feishu},
	"wecom":      {hosts: []string{"qyapi.weixin.qq.com"}, pause: botPause, verdict: "errcode", request: weCom},
}

// botPause keeps under 20 messages a minute.
const botPause = 3100 * time.Millisecond

func kindOfHost(host string) string {
	for kind, p := range presets {
		if slices.Contains(p.hosts, strings.ToLower(host)) {
			return kind
		}
	}
	return plainWebhook
}

// chat returns a message as at most limit bytes. Even in plain text these
// services read <at>, <@user> and <a href>, and have no escape for them, so the
// bracket gives way to one that looks like it.
func chat(m Message, limit int) string {
	defuse := strings.NewReplacer("<", "‹", "@", "＠", "](", "] (")
	m.Text, m.Log = defuse.Replace(m.Subject+"\n\n"+m.Text), defuse.Replace(m.Log)
	return m.body(limit)
}

// slack takes 3,000 characters in a section, and text for its notifications.
func slack(m Message, _ string, _ *url.URL) any {
	return object{
		"text": chat(Message{Subject: m.Subject}, 300), "mrkdwn": false, "unfurl_links": false,
		"blocks": []object{{"type": "section", "text": object{"type": "plain_text", "emoji": false, "text": chat(m, 3000)}}},
	}
}

// under20KB leaves room for JSON's escapes, which can double a text.
const under20KB = 9000

func dingTalk(m Message, secret string, target *url.URL) any {
	if secret != "" {
		now, query := strconv.FormatInt(time.Now().UnixMilli(), 10), target.Query()
		query.Set("timestamp", now)
		query.Set("sign", sign(secret, now+"\n"+secret))
		target.RawQuery = query.Encode()
	}
	return object{"msgtype": "text", "text": object{"content": chat(m, under20KB)}}
}

func feishu(m Message, secret string, _ *url.URL) any {
	body := object{"msg_type": "text", "content": object{"text": chat(m, under20KB)}}
	if secret != "" {
		now := strconv.FormatInt(time.Now().Unix(), 10)
		body["timestamp"], body["sign"] = now, sign(now+"\n"+secret, "")
	}
	return body
}

func weCom(m Message, _ string, _ *url.URL) any {
	return object{"msgtype": "text", "text": object{"content": chat(m, 2048)}}
}

func sign(key, text string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
