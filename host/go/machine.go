package seqmark

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
)

// folder is one of the seqmark command's: that of a variable, or else the platform's.
func folder(variable, xdg, underHome, elsewhere string) string {
	home, _ := os.UserHomeDir()
	switch {
	case os.Getenv(variable) != "":
		return os.Getenv(variable)
	case runtime.GOOS == "windows":
		return filepath.Join(os.Getenv("LOCALAPPDATA"), elsewhere)
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library/Application Support", elsewhere)
	case filepath.IsAbs(os.Getenv(xdg)):
		return filepath.Join(os.Getenv(xdg), "seqmark")
	default:
		return filepath.Join(home, underHome, "seqmark")
	}
}

func defaultStore() (string, error) {
	path := filepath.Join(folder("SEQMARK_HOME", "XDG_DATA_HOME", ".local/share", "seqmark"), "seqmark.db")
	if !filepath.IsAbs(path) {
		return "", ErrInvalid.errorf("there is no data folder; set SEQMARK_HOME to an absolute path")
	}
	return path, nil
}

func witnessFile() string {
	return filepath.Join(folder("SEQMARK_WITNESS", "XDG_STATE_HOME", ".local/state", "seqmark-witness"), "witness.db")
}

func makeWitness() error {
	path := witnessFile()
	if !filepath.IsAbs(path) {
		return errors.New("its folder is not an absolute path")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// Never one that is there, since closing it would drop SQLite's locks on it.
	made, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return made.Close()
}

// whereabouts is for the WIT's action witness.
func whereabouts(path string) map[string]any {
	host, _ := os.Hostname()
	account, facts := "", map[string]any{}
	if current, err := user.Current(); err == nil {
		account = current.Username
	}
	// If it cannot be made, the first statement says why.
	if makeWitness() == nil {
		facts, _ = fileFacts(witnessFile(), witnessFile())
	}
	temporary, _ := filepath.EvalSymlinks(os.TempDir())
	return map[string]any{
		"place":        path,
		"is_temporary": temporary != "" && strings.HasPrefix(path, temporary+string(filepath.Separator)),
		"boot":         readOrNothing("/proc/sys/kernel/random/boot_id"),
		"machine":      account + "@" + host,
		"file":         facts,
	}
}

func readOrNothing(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
