package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"sync"
	"testing"
)

var sharedSSH = sync.OnceValues(func() (*Server, error) {
	return start(recipe{
		program: "sshd", usualFolders: "/usr/sbin",
		keepRoot: true, // nobody has no shell to log in to
		create: `for kind in ed25519 ecdsa; do ssh-keygen -q -N '' -t $kind -f host_$kind; done &&` +
			` ssh-keygen -q -N '' -t ed25519 -f key && { [ "$(id -u)" != 0 ] || mkdir -p /run/sshd; }`,
		serve: `"$BIN/sshd" -De -f /dev/null -h "$PWD/host_ed25519" -h "$PWD/host_ecdsa" -o ListenAddress=127.0.0.1:$PORT -o PidFile=none` +
			` -o AuthorizedKeysFile="$PWD/key.pub" -o StrictModes=no -o PasswordAuthentication=no -o KbdInteractiveAuthentication=no` +
			` -o MaxStartups=100 -o PermitUserRC=no -o SetEnv=HOME="$PWD"`,
		stopSignal: "TERM",
		ping:       awaitGreeting,
	})
})

// SSH returns the port on 127.0.0.1 of an OpenSSH server, and the one account
// to use on it, which is the test's own. The folder holds that account's private
// key, named key, and the host's keys, host_ed25519.pub and host_ecdsa.pub.
func SSH(t testing.TB) (port int, account, folder string) {
	t.Helper()
	server := require(t, sharedSSH)
	self, err := user.Current()
	if err != nil {
		lack(t, fmt.Errorf("the user %d has no account to log in to: %w", os.Getuid(), err))
	}
	if entry, _ := exec.Command("getent", "passwd", self.Uid).Output(); regexp.MustCompile(`/(nologin|false)\n`).Match(entry) {
		lack(t, fmt.Errorf("the account %s has no login shell", self.Username))
	}
	return server.Port, self.Username, server.keeper.Dir
}
