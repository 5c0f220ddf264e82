package ssh_test

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sealane-dev/sealane/internal/source"
	sshsource "github.com/sealane-dev/sealane/internal/source/ssh"
	"github.com/sealane-dev/sealane/internal/task"
	sshtask "github.com/sealane-dev/sealane/internal/task/ssh"
	"github.com/sealane-dev/sealane/internal/task/tasktest"
	"github.com/sealane-dev/sealane/internal/testserver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type machine struct {
	tasktest.Rig
	address, account, folder string
}

func newMachine(t *testing.T) *machine {
	t.Parallel()
	port, account, folder := testserver.SSH(t)
	m := &machine{tasktest.Rig{Type: sshtask.Type, Kind: sshsource.Kind}, fmt.Sprint("127.0.0.1:", port), account, folder}
	m.Env = []string{"SEALANE_TASK=job"}
	m.use(m.address, "key_file="+folder+"/key&host_key="+m.fingerprint("host_ed25519"))
	return m
}

func (m *machine) use(address, options string) {
	m.URL = "ssh://" + m.account + "@" + address + "?" + options
}

func (m *machine) fingerprint(name string) string {
	return strings.Fields(string(must(exec.Command("ssh-keygen", "-lf", filepath.Join(m.folder, name+".pub")).Output())))[1]
}

func script(text string) string {
	return fmt.Sprintf("source: it\nscript: %s\n", must(json.Marshal(text)))
}

func TestScriptAndValuesArriveAsTheyAre(t *testing.T) {
	m, dir := newMachine(t), t.TempDir()
	const value = "a 'b' \"$(exit 1)\" `c` \\ !\nd é"
	m.Env = []string{"value=old", "value=" + value, "folder=x", "script=y", "mark=z"}
	attempt := m.Start(t, script(`echo "in $PWD, $folder$script$mark"; echo oops >&2; cat
printf 'seen<<END\n%s\nEND\n' "$value" >> "$SEALANE_OUTPUT"`)+"dir: "+dir)
	result := attempt.Ends(task.Succeeded, "")
	if want := string(must(json.Marshal(map[string]string{"seen": value}))); string(result.Output) != want {
		t.Errorf("the output is %s, want %s", result.Output, want)
	}
	if want := "in " + dir + ", xyz\noops\n"; attempt.Log() != want {
		t.Errorf("the log is %q, want %q", attempt.Log(), want)
	}
}

func TestFailures(t *testing.T) {
	m := newMachine(t)
	if result := m.Start(t, script("#!/bin/sh\nfalse\nexit 127")).Ends(task.Failed, "exit status 127"); result.ExitCode != 127 {
		t.Errorf("the exit code is %d", result.ExitCode)
	}
	m.Start(t, script("false; true")).Ends(task.Failed, "exit status 1")
	m.Start(t, script("kill 0")).Ends(task.Failed, "exit status 143")
	m.Start(t, script(`head -c 3000000 /dev/zero > "$SEALANE_OUTPUT"`)).Ends(task.Failed, "over the limit")
	attempt := m.Start(t, script("echo ran")+"dir: -nowhere")
	if attempt.Ends(task.Failed, "exit status 1"); !strings.Contains(attempt.Log(), "-nowhere: No such") || strings.Contains(attempt.Log(), "ran") {
		t.Errorf("the log is %q", attempt.Log())
	}
}

// family starts processes in the script's group and, where they can be found, outside it.
func family(then string) string {
	escape := ""
	if runtime.GOOS == "linux" {
		escape = "setsid"
	}
	return script("env -i sleep 600 & a=$!; " + escape + " sleep 600 & echo pids $$,$a,$!; " + then)
}

// living returns those of the family's processes that have not exited.
func living(attempt *tasktest.Attempt) []string {
	states, _ := exec.Command("ps", "-o", "stat=", "-p", attempt.Await(`pids (\S+)\n`)[1]).Output() // it fails if there are none
	return regexp.MustCompile(`(?m)^ *[^Z\s]`).FindAllString(string(states), -1)
}

func TestNothingIsLeftRunning(t *testing.T) {
	testserver.Need(t, "ps")
	for name, c := range map[string]struct {
		then    string
		outcome task.Outcome
	}{"at the end": {"", task.Succeeded}, "when stopped": {"wait", task.Cancelled}} {
		t.Run(name, func(t *testing.T) {
			attempt := newMachine(t).Start(t, family(c.then))
			if attempt.Await("pids"); c.outcome == task.Cancelled {
				if len(living(attempt)) != 3 {
					t.Error("the family is not whole")
				}
				attempt.Stop()
			}
			if attempt.Ends(c.outcome, ""); living(attempt) != nil {
				t.Error("processes are left")
			}
		})
	}
}

func TestTimeoutKillsWhatIgnoresSIGTERM(t *testing.T) {
	testserver.Need(t, "ps")
	slow(t)
	m := newMachine(t)
	m.Timeout = 10 * time.Second
	attempt := m.Start(t, family("trap '' TERM; sleep 600"))
	if attempt.Ends(task.TimedOut, ""); living(attempt) != nil {
		t.Error("processes are left")
	}
}

func slow(t *testing.T) {
	if os.Getenv("SEALANE_SLOW") == "" {
		t.Skip("this test is slow; set SEALANE_SLOW=1 to run it")
	}
}

// A cable carries one connection until it is cut.
type cable struct {
	io.Writer
	cut *atomic.Bool
}

func (c cable) Write(p []byte) (int, error) {
	if c.cut.Load() {
		return len(p), nil
	}
	return c.Writer.Write(p)
}

func TestADeadConnectionStopsTheScript(t *testing.T) {
	testserver.Need(t, "ps")
	for _, how := range []string{"closed", "silent"} {
		t.Run(how, func(t *testing.T) {
			if how == "silent" {
				slow(t)
			}
			m, listener := newMachine(t), must(net.Listen("tcp", "127.0.0.1:0"))
			defer listener.Close()
			m.URL = strings.Replace(m.URL, m.address, listener.Addr().String(), 1)
			attempt := m.Start(t, family("wait"))
			near, far, cut := must(listener.Accept()), must(net.Dial("tcp", m.address)), new(atomic.Bool)
			defer near.Close()
			defer far.Close()
			go func() { _, _ = io.Copy(cable{near, cut}, far) }()
			go func() { _, _ = io.Copy(cable{far, cut}, near) }()

			attempt.Await("pids")
			if cut.Store(true); how == "closed" {
				near.Close()
				far.Close()
			}
			attempt.Ends(task.Lost, "the connection was lost")
			for deadline := time.Now().Add(time.Minute); living(attempt) != nil; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("processes are left")
				}
			}
		})
	}
}

func TestHostKeysAreChecked(t *testing.T) {
	m := newMachine(t)
	login, seen := "key_file="+m.folder+"/key", regexp.QuoteMeta(m.fingerprint("host_ed25519"))
	hosts := filepath.Join(t.TempDir(), "known_hosts")
	know := func(key string) {
		line := "[" + strings.Replace(m.address, ":", "]:", 1) + " " + string(must(os.ReadFile(filepath.Join(m.folder, key+".pub"))))
		if err := os.WriteFile(hosts, []byte(line), 0o600); err != nil {
			t.Fatal(err)
		}
		m.use(m.address, login+"&known_hosts="+hosts)
	}
	m.use(m.address, login)
	m.Start(t, script("true")).Ends(task.Failed, "not trusted: the source names none.* set host_key="+seen)
	m.use(m.address, login+"&host_key="+m.fingerprint("key"))
	m.Start(t, script("true")).Ends(task.Failed, "may be another machine.*"+seen)
	know("key")
	m.Start(t, script("true")).Ends(task.Failed, "key mismatch.*"+seen+".* put this line in")
	know("host_ecdsa")
	m.Start(t, script("true")).Ends(task.Succeeded, "")
}

func TestKeys(t *testing.T) {
	m := newMachine(t)
	pin := "host_key=" + m.fingerprint("host_ed25519")
	key := must(ssh.ParseRawPrivateKey(must(os.ReadFile(m.folder + "/key"))))
	locked := "&key=" + url.QueryEscape(string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("open"))))))
	m.use(m.address, pin+locked+"&passphrase=open")
	m.Start(t, script("true")).Ends(task.Succeeded, "")
	m.use(m.address, pin+locked)
	m.Start(t, script("true")).Ends(task.Failed, "passphrase protected")
	m.use(m.address, pin+"&key_file="+m.folder+"/host_ecdsa")
	m.Start(t, script("true")).Ends(task.Failed, "the user, key or password was refused")
}

// OpenSSH knows only the system's passwords, so the library plays the server.
func TestPasswords(t *testing.T) {
	var offered atomic.Int32
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
		if offered.Add(1); string(password) != "hunter2" {
			return nil, errors.New("wrong")
		}
		return nil, nil
	}}
	key := must(ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	config.AddHostKey(key)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _, _, _ = ssh.NewServerConn(conn, config)
		}
	}()
	test := func(password, hostKey string) string {
		s := must(source.Kinds{sshsource.Kind}.Parse("it", fmt.Sprintf("ssh://me:%s@%s?host_key=%s", password, listener.Addr(), hostKey)))
		return fmt.Sprint(s.Kind.Test(t.Context(), s))
	}
	if got := test("hunter2", "SHA256:other"); !strings.Contains(got, "not trusted") || offered.Load() != 0 {
		t.Errorf("with another host key: %s; %d passwords were sent", got, offered.Load())
	}
	for password, want := range map[string]string{"hunter2": "SSH-2.0-Go", "hunter3": "was refused"} {
		if got := test(password, ssh.FingerprintSHA256(key.PublicKey())); !strings.Contains(got, want) || strings.Contains(got, password) {
			t.Errorf("with %s: %s", password, got)
		}
	}
}
