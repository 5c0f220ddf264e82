package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
)

// A Key encrypts what a server must be able to read again.
type Key [32]byte

// NewKey returns a random one.
func NewKey() (k Key) {
	rand.Read(k[:])
	return k
}

// ParseKey reads what [Key.Text] wrote.
func ParseKey(text string) (Key, error) {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(raw) != len(Key{}) {
		return Key{}, errors.New("a key is 32 bytes in base64, as `openssl rand -base64 32` prints")
	}
	return Key(raw), nil
}

// Text returns the key in base64.
func (k Key) Text() string { return base64.StdEncoding.EncodeToString(k[:]) }

// Seal encrypts a secret so that it opens only under the same label.
func (k Key) Seal(label, secret string) []byte {
	return k.gcm().Seal(nil, nil, []byte(secret), []byte(label))
}

// Open fails for another key or label, and for bytes that were changed.
func (k Key) Open(label string, sealed []byte) (string, error) {
	secret, err := k.gcm().Open(nil, nil, sealed, []byte(label))
	return string(secret), err
}

func (k Key) gcm() cipher.AEAD {
	block, _ := aes.NewCipher(k[:]) // neither fails for a key of this size
	gcm, _ := cipher.NewGCMWithRandomNonce(block)
	return gcm
}
