package seqmark

import (
	"errors"
	"fmt"
	"slices"
)

// Code says why a call failed. Each is an error, so test for one with [errors.Is].
type Code string

// The codes, which are the same in every host.
const (
	ErrNotFound      Code = "not-found"
	ErrAlreadyExists Code = "already-exists"
	ErrExhausted     Code = "exhausted"
	ErrWouldReissue  Code = "would-reissue"
	ErrInvalid       Code = "invalid"
	ErrDenied        Code = "denied"
	ErrUnavailable   Code = "unavailable"
	ErrStoreRewound  Code = "store-rewound"
	ErrOther         Code = "other"
)

// In the order of the WIT's variant.
var codes = []Code{
	ErrNotFound, ErrAlreadyExists, ErrExhausted, ErrWouldReissue, ErrInvalid,
	ErrDenied, ErrUnavailable, ErrStoreRewound, ErrOther,
}

func (code Code) Error() string { return string(code) }

// Error is every failure. The code is for programs, and the message for people.
type Error struct {
	Code    Code
	Message string
	cause   error
}

func (e *Error) Error() string { return fmt.Sprintf("seqmark: %s: %s", e.Code, e.Message) }

// Unwrap gives the code, and any cause such as [context.Canceled].
func (e *Error) Unwrap() []error {
	if e.cause == nil {
		return []error{e.Code}
	}
	return []error{e.Code, e.cause}
}

// errorf wraps what the format marks with %w.
func (code Code) errorf(format string, values ...any) *Error {
	made := fmt.Errorf(format, values...)
	return &Error{Code: code, Message: made.Error(), cause: errors.Unwrap(made)}
}

func codeNamed(name string) Code {
	if slices.Contains(codes, Code(name)) {
		return Code(name)
	}
	return ErrOther
}

// codeOf gives "" for no error.
func codeOf(err error) (code Code) {
	errors.As(err, &code)
	return code
}
