//go:build unix

package seqmark

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// fileFacts is for the WIT's action file, of a file that is at path or is a draft that will be.
func fileFacts(file, path string) (map[string]any, error) {
	facts := map[string]any{"path": path, "born": born(file)}
	about, err := os.Stat(file)
	if err != nil {
		return facts, err
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return facts, err
	}
	own := about.Sys().(*syscall.Stat_t)
	facts["inode"], facts["links"] = fmt.Sprint(own.Ino), own.Nlink
	facts["folder_inode"] = fmt.Sprint(folder.Sys().(*syscall.Stat_t).Ino)
	return facts, nil
}
