//go:build unix && !linux

package seqmark

func born(string) string { return "" }

func life() uint32 { return 0 }
