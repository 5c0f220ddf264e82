package sql

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

type tokenKind int

const (
	blank tokenKind = iota // white space or a comment
	word
	quoted
	placeholder // :name
	symbol
	delimiter // the one that a DELIMITER line has set
)

// A lexer cuts a script into just the tokens that splitting and binding need.
type lexer struct {
	*dialect
	text      string
	offset    int
	line      int
	delimiter string // empty while it is ;
}

func (l *lexer) take(length int) string {
	token := l.text[l.offset : l.offset+length]
	l.offset += length
	l.line += strings.Count(token, "\n")
	return token
}

// next leaves the lexer at the token if it is faulty.
func (l *lexer) next() (tokenKind, string, error) {
	rest := l.text[l.offset:]
	kind, length := l.measure(rest)
	if length < 0 {
		return kind, "", fmt.Errorf("the quote or comment that starts with %.12q is never closed", rest)
	}
	if kind != blank && (!utf8.ValidString(rest[:length]) || rest[0] == 0) {
		return kind, "", errors.New("this is not UTF-8; save the file as that, or name its encoding, as in encoding: gbk")
	}
	return kind, l.take(length), nil
}

var dollarTag = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)

// measure returns a negative length for a token that does not end.
func (l *lexer) measure(rest string) (tokenKind, int) {
	c := rest[0]
	switch {
	case l.delimiter != "" && strings.HasPrefix(rest, l.delimiter):
		return delimiter, len(l.delimiter)
	case c == ' ' || '\t' <= c && c <= '\r':
		return blank, 1
	case l.startsLineComment(rest):
		return blank, len(firstLine(rest))
	case l.dialect == mysqlDialect && (strings.HasPrefix(rest, "/*!") || strings.HasPrefix(rest, "/*M!")):
		return quoted, l.commentLength(rest) // the server runs what is in it
	case strings.HasPrefix(rest, "/*"):
		return blank, l.commentLength(rest)
	case strings.IndexByte(l.quotes, c) >= 0:
		return quoted, quoteLength(rest, 0, strings.IndexByte(l.backslashes, c) >= 0)
	case l.dialect == postgresDialect && c|0x20 == 'e' && strings.HasPrefix(rest[1:], "'"):
		return quoted, quoteLength(rest, 1, true)
	case l.dialect == hiveDialect && c|0x20 == 'r' && strings.HasPrefix(rest[1:], "'"):
		return quoted, quoteLength(rest, 1, false)
	case l.dialect == postgresDialect && c == '$' && dollarTag.MatchString(rest):
		tag := dollarTag.FindString(rest)
		if end := strings.Index(rest[len(tag):], tag); end >= 0 {
			return quoted, end + 2*len(tag)
		}
		return quoted, -1
	case c == ':' && l.mayBind() && argName.MatchString(rest[1:]):
		return placeholder, 1 + len(argName.FindString(rest[1:]))
	case inWord(c):
		length := 1
		for length < len(rest) && inWord(rest[length]) && (l.delimiter == "" || !strings.HasPrefix(rest[length:], l.delimiter)) {
			length++
		}
		return word, length
	}
	return symbol, 1
}

func inWord(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= utf8.RuneSelf
}

// mayBind is false for a colon that follows an operand or another colon, as
// those of x::date, a[i:j], label:BEGIN and struct<a:int> do.
func (l *lexer) mayBind() bool {
	return l.offset == 0 || !inWord(l.text[l.offset-1]) && strings.IndexByte(":)]'\"`", l.text[l.offset-1]) < 0
}

func (l *lexer) startsLineComment(rest string) bool {
	if l.dialect == mysqlDialect { // where 5--1 is 6
		return rest[0] == '#' || strings.HasPrefix(rest, "--") && (len(rest) == 2 || rest[2] <= ' ')
	}
	return strings.HasPrefix(rest, "--")
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func (l *lexer) commentLength(rest string) int {
	for i, depth := 2, 1; i+1 < len(rest); i++ {
		switch pair := rest[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			depth, i = depth-1, i+1
		case pair == "/*" && l.nestedComments:
			depth, i = depth+1, i+1
		}
	}
	return -1
}

// quoteLength measures a token whose opening quote is at rest[open].
func quoteLength(rest string, open int, backslashes bool) int {
	closer := rest[open]
	if closer == '[' {
		closer = ']'
	}
	for i := open + 1; i < len(rest); i++ {
		switch {
		case rest[i] == '\\' && backslashes, rest[i] == closer && closer != ']' && i+1 < len(rest) && rest[i+1] == closer:
			i++
		case rest[i] == closer:
			return i + 1
		}
	}
	return -1
}
