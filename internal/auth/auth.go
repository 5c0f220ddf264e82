// Package auth makes and checks what proves who someone is.
package auth

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
)

// NewToken returns a secret of 130 random bits. Its prefix lets scanners find a leaked one.
func NewToken() string { return "sealane_" + rand.Text() }

// HashToken returns what is stored of a token. It is too random to need a slow hash.
func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

const (
	passwordFormat = "$argon2id$v=19$m=%d,t=%d,p=1$%s"
	passwordKiB    = 19 << 10
	passwordPasses = 2
)

// hashing bounds the memory that a flood of logins can take.
var hashing = make(chan struct{}, 2)

func derive(password string, salt []byte, kib, passes uint32) string {
	hashing <- struct{}{}
	defer func() { <-hashing }()
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(passwordFormat, kib, passes, encode(salt)+"$"+encode(argon2.IDKey([]byte(password), salt, passes, kib, 1, 32)))
}

// HashPassword returns what is stored of a password, in the PHC string format.
func HashPassword(password string) string {
	return derive(password, []byte(rand.Text()), passwordKiB, passwordPasses)
}

// CheckPassword takes as long without a hash as with one, so that it does not
// tell which accounts exist.
func CheckPassword(hash, password string) bool {
	var kib, passes uint32
	var rest string
	if _, err := fmt.Sscanf(hash, passwordFormat, &kib, &passes, &rest); err != nil {
		HashPassword(password)
		return false
	}
	encoded, _, _ := strings.Cut(rest, "$")
	salt, err := base64.RawStdEncoding.DecodeString(encoded)
	return err == nil && subtle.ConstantTimeCompare([]byte(derive(password, salt, kib, passes)), []byte(hash)) == 1
}
