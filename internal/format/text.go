package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxText bounds a file that is read as a definition.
const maxText = 64 << 20

// Decode returns a file's text as UTF-8, without its byte-order mark. If there
// is no mark, the named encoding applies, or else UTF-8. Bytes that do not
// decode become U+FFFD.
func Decode(data []byte, encodingName string) ([]byte, error) {
	charset, err := findEncoding(encodingName)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), data)
	// After a UTF-8 mark, the library passes bad bytes on.
	return bytes.ToValidUTF8(text, []byte(string(utf8.RuneError))), err
}

func findEncoding(name string) (encoding.Encoding, error) {
	charset, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	if err != nil {
		return nil, fmt.Errorf("there is no encoding %q; give --encoding a name such as gbk, big5, shift_jis, latin1 or utf-16le", name)
	}
	return charset, nil
}

// undecodable words the problem of a line or name that holds bad bytes.
func undecodable(what, encodingName string) string {
	return fmt.Sprintf("%s is not valid %s; use UTF-8, or name the encoding with --encoding, as in --encoding gbk", what, cmp.Or(encodingName, "UTF-8"))
}

func readText(fsys fs.FS, name, encodingName string) ([]byte, error) {
	// Opening a named pipe would wait for ever.
	if info, err := fs.Stat(fsys, name); err != nil {
		return nil, unreadable(err)
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("this is not a regular file; replace it with one")
	} else if info.Size() > maxText {
		return nil, fmt.Errorf("the file is over %d MiB; split it, or move it out of the project", maxText>>20)
	}
	data, err := fs.ReadFile(fsys, name)
	if err != nil {
		return nil, unreadable(err)
	}
	return Decode(data, encodingName)
}

// unreadable leaves out the path, which a problem has already.
func unreadable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("it cannot be read: %w", err)
}

// undecodableLine returns the first line of YAML text with bad bytes outside a
// comment, or 0. Only the parser can tell where a # starts a comment.
func undecodableLine(text []byte) int {
	const marks = "\x00\uFFFD" // NUL is the sign of UTF-16 read as UTF-8
	if !bytes.ContainsAny(text, marks) {
		return 0
	}
	from := 1
	var root yaml.Node
	if err := yaml.Unmarshal(text, &root); err == nil {
		if from = firstDamaged(&root); from == 0 {
			return 0
		}
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; number >= from && bytes.ContainsAny(line, marks) {
			return number
		}
	}
	return 0
}

func firstDamaged(node *yaml.Node) int {
	if strings.ContainsRune(node.Value, utf8.RuneError) {
		return node.Line
	}
	for _, child := range node.Content {
		if line := firstDamaged(child); line > 0 {
			return line
		}
	}
	return 0
}
