package seqmark

import (
	"fmt"
	"os"
	"syscall"
)

// fileFacts is for the WIT's action file, of a file that is at path or is a draft that will be.
func fileFacts(file, path string) (map[string]any, error) {
	facts := map[string]any{"path": path}
	about, err := os.Stat(file)
	if err == nil {
		facts["born"] = fmt.Sprint(about.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
	}
	return facts, err
}

func life() uint32 { return 0 }
