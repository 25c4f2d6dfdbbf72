package seqmark

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
)

// module is a core module, which is compiled when it is first needed.
type module func() (*compiled, error)

type compiled struct {
	runtime wazero.Runtime
	code    wazero.CompiledModule
}

func newModule(binary []byte, addImports func(context.Context, wazero.Runtime) error) module {
	return sync.OnceValues(func() (*compiled, error) {
		ctx := context.Background()
		runtime := wazero.NewRuntime(ctx)
		if err := addImports(ctx, runtime); err != nil {
			return nil, err
		}
		code, err := runtime.CompileModule(ctx, binary)
		return &compiled{runtime, code}, err
	})
}

// instance speaks the canonical ABI, as docs/core-module.md has it. It is for one goroutine at a time.
type instance struct {
	module    module
	ctx       context.Context
	wasm      api.Module
	functions map[string]api.Function
}

// trap is what a failure inside the module panics with, until guard makes an error of it.
type trap struct{ error }

// guard runs some calls. After a trap the instance is replaced, and what it held is a gap.
func (i *instance) guard(calls func() error) (err error) {
	if i.wasm == nil {
		made, err := i.module()
		if err == nil {
			i.wasm, err = made.runtime.InstantiateModule(i.ctx, made.code, wazero.NewModuleConfig().WithName(""))
		}
		if err != nil {
			return ErrOther.errorf("cannot start the allocator: %w", err)
		}
		i.functions = map[string]api.Function{}
	}
	defer func() {
		if cause := recover(); cause != nil {
			i.close()
			err = ErrOther.errorf("the allocator failed: %v", cause)
		}
	}()
	return calls()
}

func (i *instance) close() {
	if i.wasm != nil {
		_ = i.wasm.Close(i.ctx)
		i.wasm = nil
	}
}

func (i *instance) run(export string, arguments ...uint64) uint32 {
	function := i.functions[export]
	if function == nil {
		function = i.wasm.ExportedFunction(export)
		i.functions[export] = function
	}
	results, err := function.Call(i.ctx, arguments...)
	if err != nil {
		panic(trap{err})
	}
	if len(results) == 0 {
		return 0
	}
	return api.DecodeU32(results[0])
}

// call runs an export that gives a result whose value lies at an offset, and has read take that.
func (i *instance) call(export string, offset uint32, read func(at uint32), arguments ...uint64) error {
	at := i.run(export, arguments...)
	defer i.run("cabi_post_"+export, uint64(at))
	if i.flag(at) {
		return &Error{Code: codes[i.bytes(at+offset, 1)[0]], Message: i.text(at + offset + 4)}
	}
	read(at + offset)
	return nil
}

// bytes is good only until the next call, which may move the memory.
func (i *instance) bytes(at, length uint32) []byte {
	view, ok := i.wasm.Memory().Read(at, length)
	if !ok {
		panic(trap{ErrOther})
	}
	return view
}

func (i *instance) flag(at uint32) bool  { return i.bytes(at, 1)[0] != 0 }
func (i *instance) u32(at uint32) uint32 { return binary.LittleEndian.Uint32(i.bytes(at, 4)) }
func (i *instance) u64(at uint32) uint64 { return binary.LittleEndian.Uint64(i.bytes(at, 8)) }
func (i *instance) text(at uint32) string {
	return string(i.bytes(i.u32(at), i.u32(at+4)))
}

func (i *instance) block(at uint32) Block {
	return Block{First: int64(i.u64(at)), Step: int64(i.u64(at + 8)), Count: int64(i.u64(at + 16))}
}

func (i *instance) allocate(alignment, size int) uint32 {
	at := i.run("cabi_realloc", 0, 0, uint64(alignment), uint64(size))
	clear(i.bytes(at, uint32(size)))
	return at
}

// lower gives the module a copy of some text, which it frees.
func (i *instance) lower(text string) (at, length uint64) {
	start := i.allocate(1, len(text))
	copy(i.bytes(start, uint32(len(text))), text)
	return uint64(start), uint64(len(text))
}

func (i *instance) setFlag(at uint32, value bool) {
	i.bytes(at, 1)[0] = byte(asNumber(value))
}

func (i *instance) setU64(at uint32, value uint64) {
	binary.LittleEndian.PutUint64(i.bytes(at, 8), value)
}

func (i *instance) setSpan(at uint32, start, length uint64) {
	i.setU64(at, start|length<<32)
}

func (i *instance) setText(at uint32, text string) {
	start, length := i.lower(text)
	i.setSpan(at, start, length)
}

// setResult writes a result with alignment 4, but for its value.
func (i *instance) setResult(at uint32, failure *Error) {
	i.setFlag(at, failure != nil)
	if failure != nil {
		i.bytes(at+4, 1)[0] = byte(slices.Index(codes, failure.Code))
		i.setText(at+8, validText(failure.Message))
	}
}

func asNumber(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}
