package http

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/sealane-dev/sealane/internal/source/web"
	"github.com/sealane-dev/sealane/internal/workflow"
)

// A scope is what an expression sees of a reply.
type scope struct {
	Status  int               `expr:"status"`
	Headers map[string]string `expr:"headers"` // by their names in lower case
	Body    string            `expr:"body"`
	JSON    any               `expr:"json"` // nil if the body is not JSON

	reply  *web.Reply
	client *web.Client
}

func newScope(client *web.Client, reply *web.Reply) *scope {
	s := &scope{Status: reply.Status, Headers: map[string]string{}, Body: string(reply.Body), reply: reply, client: client}
	for name, values := range reply.Header {
		s.Headers[strings.ToLower(name)] = strings.Join(values, ", ")
	}
	s.JSON, _ = workflow.Decode(reply.Body) // an expression that needs it fails, and shows the body
	return s
}

func compile(text string) (*vm.Program, error) {
	program, err := expr.Compile(text, expr.Env(scope{}))
	if err != nil {
		return nil, fmt.Errorf("in `%s`: %s", text, firstLine(err))
	}
	return program, nil
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (s *scope) value(text string) (any, error) {
	program, err := compile(text)
	if err != nil {
		return nil, err
	}
	value, err := expr.Run(program, *s)
	if err != nil {
		return nil, fmt.Errorf("in `%s`: %s; the reply is %s", text, s.client.Hide(firstLine(err)), s.reply)
	}
	if value == nil {
		return nil, fmt.Errorf("`%s` has no value; the reply is %s", text, s.reply)
	}
	return value, nil
}

func (s *scope) holds(text string) (bool, error) {
	value, err := s.value(text)
	truth, ok := value.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("`%s` is neither true nor false; compare it with ==", text)
	}
	return truth, err
}
