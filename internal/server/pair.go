package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sealane-dev/sealane/internal/store"
)

const identityFile = "database.id"

// pair keeps a data folder and a database together. With another's, logs, run
// folders and workers' results would be taken for those of runs with the same IDs.
func pair(ctx context.Context, data string, db *store.Store) error {
	identity, err := db.Identity(ctx)
	if err != nil {
		return err
	}
	name := filepath.Join(data, identityFile)
	known, err := os.ReadFile(name)
	if err == nil && strings.TrimSpace(string(known)) != identity {
		return fmt.Errorf("%s belongs to another database; give the --db that it was used with, or a new folder with --data", data)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if projects, err := db.LastProjectID(ctx); err != nil {
		return err
	} else if projects > 0 {
		return fmt.Errorf("the database's files and logs are not in %s; give the folder that it was used with, with --data", data)
	}
	return writeDurably(name, identity+"\n")
}
