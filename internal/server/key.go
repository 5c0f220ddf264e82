package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sealane-dev/sealane/internal/auth"
	"github.com/sealane-dev/sealane/internal/store"
)

const keyFile = "secret.key"

// key returns the one that was given, or else the data folder's. It makes one
// only while nothing is stored that another encrypted.
func (s *server) key(ctx context.Context, db *store.Store) (auth.Key, error) {
	if s.Key != nil {
		return *s.Key, nil
	}
	name := filepath.Join(s.Data, keyFile)
	if text, err := os.ReadFile(name); err == nil {
		key, err := auth.ParseKey(string(text))
		if err != nil {
			err = fmt.Errorf("%s is damaged: %w; restore it from a backup", name, err)
		}
		return key, err
	} else if !errors.Is(err, fs.ErrNotExist) {
		return auth.Key{}, err
	}
	if needed, err := db.AnySecret(ctx); err != nil {
		return auth.Key{}, err
	} else if needed {
		return auth.Key{}, fmt.Errorf("the database holds encrypted secrets, but their key is missing; restore %s, or set SEALANE_KEY", name)
	}
	key := auth.NewKey()
	return key, writeDurably(name, key.Text()+"\n")
}

// writeDurably leaves a private file whole or absent, also after a power cut.
func writeDurably(name, text string) error {
	dir, err := os.Open(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	draft, err := os.OpenFile(name+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.WriteString(text)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft.Name(), name), dir.Sync())
}
