//go:build unix

package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// resolve returns the file to execute, or says why the command cannot start.
func (c Command) resolve(inherited []string) (string, error) {
	hasNUL := func(s string) bool { return strings.IndexByte(s, 0) >= 0 }
	if len(c.Args) == 0 {
		return "", errors.New("there is no command to run")
	}
	if i := slices.IndexFunc(c.Env, hasNUL); i >= 0 {
		name, _, _ := strings.Cut(c.Env[i], "=")
		return "", fmt.Errorf("variable %q holds a NUL byte, which no process can be given", name)
	}
	if slices.ContainsFunc(c.Args, hasNUL) || hasNUL(c.Dir) {
		return "", errors.New("an argument or the folder holds a NUL byte, which no process can be given")
	}

	name := c.Args[0]
	if strings.Contains(name, "/") {
		return c.absolute(name), nil
	}
	search, unusable := searchPath(inherited, c.Env), ""
	for folder := range strings.SplitSeq(search, ":") {
		path := c.absolute(filepath.Join(folder, name))
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
			continue
		}
		if stat.Mode&0o111 != 0 {
			return path, nil
		}
		unusable = path
	}
	if unusable != "" {
		return "", c.explain(unusable, syscall.EACCES)
	}
	if info, err := os.Stat(c.absolute(name)); err == nil && !info.IsDir() {
		return "", fmt.Errorf("command %q not found on PATH; for the file in the task's folder, write ./%s", name, name)
	}
	return "", fmt.Errorf("command %q not found on PATH (%s)", name, search)
}

// absolute does not clean the path, since ".." after a link is not lexical.
func (c Command) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return c.Dir + "/" + strings.TrimPrefix(path, "./")
}

func searchPath(inherited, own []string) string {
	for _, env := range [][]string{own, inherited} {
		for _, pair := range slices.Backward(env) {
			if path, ok := strings.CutPrefix(pair, "PATH="); ok {
				return path
			}
		}
	}
	return "/usr/local/bin:/usr/bin:/bin"
}

// explain finds the cause behind the system's refusal to start the command:
// one number can stand for its folder, its file or that file's interpreter.
func (c Command) explain(path string, errno syscall.Errno) error {
	const searchable = 1 // X_OK
	if err := syscall.Access(c.Dir+"/.", searchable); err != nil {
		return fmt.Errorf("cannot run in folder %s: %w", c.Dir, err)
	}
	info, err := os.Stat(path)
	switch {
	case errno == syscall.E2BIG:
		return fmt.Errorf("cannot start %s: its arguments or environment are too long (Linux allows 128 KiB for each); pass large values in a file", c.Args[0])
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%s does not exist", path)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file that can be run", path)
	case errno == syscall.EACCES && info.Mode()&0o111 == 0:
		return fmt.Errorf("%s is not executable; run chmod +x on it", path)
	case errno == syscall.ENOEXEC:
		return fmt.Errorf("%s is not a program for this machine; a script needs a first line such as #!/bin/sh", path)
	case errno == syscall.ENOENT:
		return missingInterpreter(path)
	}
	return fmt.Errorf("cannot start %s: %w", path, errno)
}

func missingInterpreter(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	switch {
	case !bytes.HasPrefix(line, []byte("#!")):
		return fmt.Errorf("%s needs a dynamic loader that this machine does not have", path)
	case bytes.HasSuffix(line, []byte("\r")):
		return fmt.Errorf("%s has Windows (CRLF) line ends, which break its #! line; save it with LF", path)
	}
	return fmt.Errorf("%s names an interpreter that does not exist: %s", path, line)
}
