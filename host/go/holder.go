package seqmark

import (
	"context"
	_ "embed"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tetratelabs/wazero"
)

//go:embed seqmark.core.wasm
var holderBinary []byte

const holderExport = "seqmark:hosting/holder@1.1.0#"

// The exports of holder call no import, so these only have to be there.
var holderModule = newModule(holderBinary, func(ctx context.Context, runtime wazero.Runtime) error {
	reserve := func(_, _, _, _ uint32, _ uint64, _ uint32, _ uint64, _ uint32, _, _ uint64, _ uint32) {
		panic("the holder has called its store")
	}
	_, err := runtime.NewHostModuleBuilder("seqmark:ids/store@1.0.0").
		NewFunctionBuilder().WithFunc(reserve).Export("reserve").
		NewFunctionBuilder().WithFunc(nowMs).Export("now-ms").
		Instantiate(ctx)
	return err
})

func nowMs() uint64 { return uint64(time.Now().UnixMilli()) }

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// checkText refuses what JSON and the module would silently make other text of.
func checkText(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return ErrInvalid.errorf("%.60q is not UTF-8", text)
		}
	}
	return nil
}

// holder has the blocks, and every rule about them. Any goroutine can call it, and none waits in it for a store.
type holder struct {
	mutex sync.Mutex
	instance
}

type position struct {
	Generation uint64 `json:"generation"`
	Tidemark   int64  `json:"tidemark,string"`
}

// wanted is the WIT's record. As JSON it is the body of a request to reserve.
type wanted struct {
	key, name string
	ticket    uint64
	Need      uint64    `json:"need"`
	Want      *uint64   `json:"want"`
	Seen      *position `json:"seen"`
}

type reservation struct {
	Block struct {
		First int64  `json:"first,string"`
		Step  int64  `json:"step,string"`
		Count uint64 `json:"count"`
	} `json:"block"`
	Generation uint64  `json:"generation"`
	Auto       bool    `json:"auto"`
	Layout     *string `json:"layout"`
}

// taken is one ID or number from memory, if there was any.
type taken struct {
	ok, isLow, expires bool
	id                 int64
	number             string
}

func (h *holder) with(calls func() error) error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.guard(calls)
}

// named calls an export whose first parameter is a name, and whose last is the time.
func (h *holder) named(export, name string, offset uint32, read func(at uint32), between ...uint64) error {
	return h.with(func() error {
		at, length := h.lower(name)
		return h.call(holderExport+export, offset, read, append(append([]uint64{at, length}, between...), nowMs())...)
	})
}

func (h *holder) take(name string) (one taken, err error) {
	err = h.named("take", name, 8, func(at uint32) {
		one = taken{ok: h.u32(at+4) > 0, expires: h.flag(at + 8), isLow: h.flag(at + 24)}
		if one.ok {
			one.id = int64(h.u64(h.u32(at)))
		}
	}, 1)
	return one, err
}

func (h *holder) takeNumber(name string) (one taken, err error) {
	err = h.named("take-number", name, 4, func(at uint32) {
		one = taken{ok: h.flag(at), isLow: h.flag(at + 12)}
		if one.ok {
			one.number = h.text(at + 4)
		}
	})
	return one, err
}

// takeBlock gives an empty block if one is needed from the store.
func (h *holder) takeBlock(name string, count uint64) (block Block, err error) {
	err = h.named("take-block", name, 8, func(at uint32) {
		if h.flag(at) {
			block = h.block(at + 8)
		}
	}, count)
	return block, err
}

// takeUpTo gives evenly spaced IDs that do not expire, if there are any.
func (h *holder) takeUpTo(name string, most uint64) (block Block) {
	_ = h.with(func() error {
		start, length := h.lower(name)
		if at := h.run(holderExport+"take-up-to", start, length, most, 1, nowMs()); h.flag(at) && !h.flag(at+32) {
			block = h.block(at + 8)
		}
		return nil
	})
	return block
}

func (h *holder) ask(name string, count uint64, isBlock bool) (w wanted, err error) {
	if err := checkText(name); err != nil {
		return w, err
	}
	err = h.named("ask", name, 8, func(at uint32) {
		w = wanted{key: h.text(at), name: h.text(at + 8), Need: h.u64(at + 16), ticket: h.u64(at + 64)}
		if want := h.u64(at + 32); h.flag(at + 24) {
			w.Want = &want
		}
		if h.flag(at + 40) {
			w.Seen = &position{h.u64(at + 48), int64(h.u64(at + 56))}
		}
	}, count, asNumber(isBlock))
	return w, err
}

func (h *holder) supply(w wanted, r reservation) error {
	return h.with(func() error {
		at := h.allocate(8, 128)
		h.setText(at, w.key)
		h.setText(at+8, w.name)
		h.setU64(at+16, w.Need)
		if w.Want != nil {
			h.setFlag(at+24, true)
			h.setU64(at+32, *w.Want)
		}
		if w.Seen != nil {
			h.setFlag(at+40, true)
			h.setU64(at+48, w.Seen.Generation)
			h.setU64(at+56, uint64(w.Seen.Tidemark))
		}
		for place, value := range []uint64{w.ticket, uint64(r.Block.First), uint64(r.Block.Step), r.Block.Count, r.Generation} {
			h.setU64(at+64+8*uint32(place), value)
		}
		h.setFlag(at+104, r.Auto)
		if r.Layout != nil {
			h.setFlag(at+108, true)
			h.setText(at+112, *r.Layout)
		}
		h.setU64(at+120, nowMs())
		return h.call(holderExport+"supply", 4, func(uint32) {}, uint64(at))
	})
}

// A trap drops everything, so these two cannot fail.

func (h *holder) dropBlock(name string) {
	_ = h.with(func() error {
		at, length := h.lower(name)
		h.run("seqmark:ids/sequence@1.0.0#drop-block", at, length)
		return nil
	})
}

func (h *holder) dropAll() {
	_ = h.with(func() error {
		h.run("seqmark:hosting/lifecycle@1.1.0#drop-all")
		return nil
	})
}
