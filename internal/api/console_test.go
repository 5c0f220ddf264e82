package api_test

import (
	"regexp"
	"testing"
)

func TestDrafts(t *testing.T) {
	handler, token := newServer(t)
	const draft = "POST /projects/p/draft"
	for _, r := range []row{
		{request: "POST /projects", body: `{"name":"p"}`, status: 200},
		{request: "GET /form", status: 200, has: `"short":"script"`},
		{request: draft, body: `{"name":"w","source":"tasks:\n  b: {shell: x}\n  a:\n    needs: c\n    shell: y\n"}`, status: 200, has: `"task":"a"`},
		{request: draft, body: `{"name":"w","source":"tasks: {b: {shell: 007}, a: {priority: 7}}"}`, status: 200, has: `{"b":{"shell":"007"},"a":{"priority":7}}`},
		{request: draft, body: `{"name":"w","source":"tasks: ["}`, status: 200, has: `"line":`, lacks: `"document"`},
		{request: draft, body: `{"name":"w","source":"tasks: {a: {shell: x}}\nlayout: {gone: [1, 2]}"}`, status: 200, has: `"warning"`, lacks: `"error"`},
		{request: draft, body: `{"name":"w","source":"tasks: {a: {shell: x}}\nlayout: {a: [1]}"}`, status: 200, has: "not two numbers"},
		{
			request: draft, body: `{"name":"w","source":"tasks:\n  a: # why\n    shell: x\n  b: {}\n","edits":[{"path":["tasks","a"],"rename":"c: d"}]}`,
			status: 200, has: regexp.QuoteMeta(`tasks:\n  \"c: d\": # why\n    shell: x\n  b: {}\n`),
		},
		{request: draft, body: `{"name":"w","source":"tasks: {a: {}, b: {}}","edits":[{"path":["tasks","a"],"rename":"b"}]}`, status: 400, has: "already"},
		{request: "GET /projects/p/workflows", status: 200, lacks: `"name"`},

		{request: "PUT /projects/p/workflows/w", body: `{"base":0,"source":"tasks: {Load_all: {shell: x}, loadsall: {shell: x}}"}`, status: 200},
		{request: "PUT /projects/p/workflows/w", body: `{"base":1,"edits":[{"path":["layout","loadsall"],"value":[1,2]}]}`, status: 200},
		{request: "GET /projects/p/workflows/w/diff", status: 200, has: `"differences":\[]`},
		{request: "GET /search?text=load_", status: 200, has: `"task":"Load_all"`, lacks: "loadsall"},
	} {
		r.check(t, handler, token)
	}
}
