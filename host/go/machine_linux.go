package seqmark

import (
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From Linux's vmclock-abi.h, in words.
const (
	disruptionMarker, flags, generation = 4, 6, 26
	hasGeneration                       = 1 << 8
)

func born(file string) string {
	var about unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, file, 0, unix.STATX_BTIME, &about) != nil || about.Mask&unix.STATX_BTIME == 0 {
		return ""
	}
	return fmt.Sprint(about.Btime.Sec*1e9 + int64(about.Btime.Nsec))
}

func mapWords(device string) []uint32 {
	file, err := os.Open(device)
	if err != nil {
		return nil
	}
	defer file.Close()
	page, err := unix.Mmap(int(file.Fd()), 0, 4*(generation+1), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	return unsafe.Slice((*uint32)(unsafe.Pointer(&page[0])), generation+1)
}

var lifeWord = func() *uint32 {
	clock := mapWords("/dev/vmclock0")
	if clock != nil && clock[flags]&hasGeneration != 0 {
		return &clock[generation]
	} else if generations := mapWords("/dev/sysgenid"); generations != nil {
		return &generations[0]
	} else if clock != nil {
		return &clock[disruptionMarker]
	}
	return new(uint32)
}()

// life changes when this machine is resumed from a snapshot, if its hypervisor tells of that.
func life() uint32 { return atomic.LoadUint32(lifeWord) }
