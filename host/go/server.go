package seqmark

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	storeHeader = "Seqmark-Store"
	rounds      = 4
	// The pause before the second round. It doubles each round.
	firstPause     = 100 * time.Millisecond
	connectTimeout = 2 * time.Second
	replyBytesMax  = 64 << 20
)

// These can be sent again if a reply is lost. A change made twice could undo someone else's.
var repeatable = []string{"reserve", "number", "describe", "ledger"}

// servers gets a call to one of several servers that share a store.
type servers struct {
	urls  []string
	token string
	// The server may have closed a connection that was idle, which would leave a change in doubt.
	keeping, fresh *http.Client
	current        atomic.Int32
	// The store of the first server that answered.
	identity atomic.Pointer[string]
}

func openServer(urls string, o options) (store, error) {
	s := &servers{token: strings.TrimSpace(o.token)}
	for each := range strings.SplitSeq(urls, ",") {
		each = strings.TrimRight(strings.TrimSpace(each), "/")
		if strings.Contains(each, "@") {
			return nil, ErrInvalid.errorf("a server's URL takes no user name or password; give a token")
		}
		parts, err := url.Parse(each)
		if err != nil || (parts.Scheme != "http" && parts.Scheme != "https") || parts.Hostname() == "" || strings.ContainsAny(each, " ?#") {
			return nil, ErrInvalid.errorf("%q is not a server's URL, such as http://127.0.0.1:8282", each)
		}
		s.urls = append(s.urls, each)
	}
	if s.token == "" {
		return nil, ErrInvalid.errorf("a server needs a token; give seqmark.Token, or set SEQMARK_TOKEN")
	} else if strings.ContainsFunc(s.token, func(c rune) bool { return c < ' ' || c > '~' }) {
		return nil, ErrInvalid.errorf("the token holds a character that no token has; copy it again")
	} else if o.timeout <= 0 {
		return nil, ErrInvalid.errorf("a timeout cannot be %v", o.timeout)
	}
	transport := &http.Transport{DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, IdleConnTimeout: time.Minute, MaxIdleConnsPerHost: 32}
	if file := os.Getenv("SEQMARK_CA_CERT"); file != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if pem, _ := os.ReadFile(file); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, ErrInvalid.errorf("no certificate can be read from %s, which SEQMARK_CA_CERT names", file)
		}
	}
	once := transport.Clone()
	once.DisableKeepAlives = true
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.keeping = &http.Client{Transport: transport, Timeout: o.timeout, CheckRedirect: stay}
	s.fresh = &http.Client{Transport: once, Timeout: o.timeout, CheckRedirect: stay}
	return s, nil
}

func (s *servers) close() { s.keeping.CloseIdleConnections() }

func (s *servers) call(ctx context.Context, action, name, body string) (string, error) {
	var causes []string
	for round := range rounds {
		if round > 0 {
			select {
			case <-time.After(firstPause << (round - 1)):
			case <-ctx.Done():
			}
		}
		first, mayPass := int(s.current.Load()), false
		causes = nil
		for step := range s.urls {
			place := (first + step) % len(s.urls)
			reply, failure, isFinal := s.attempt(ctx, s.urls[place], action, name, body)
			if failure == nil {
				s.current.Store(int32(place))
				return reply, nil
			} else if isFinal || ctx.Err() != nil {
				return "", failure
			}
			causes, mayPass = append(causes, failure.Message), mayPass || failure.Code == ErrUnavailable
		}
		if !mayPass {
			return "", ErrOther.errorf("%s", strings.Join(causes, "; "))
		}
	}
	return "", ErrUnavailable.errorf("%s", strings.Join(causes, "; "))
}

func route(action, name string) (method, path string) {
	path = "/v1/sequences/" + url.PathEscape(name)
	switch {
	case action == "create":
		return http.MethodPost, "/v1/sequences"
	case action == "describe":
		return http.MethodGet, path
	case action == "alter":
		return http.MethodPatch, path
	case strings.HasPrefix(action, "ledger"):
		return http.MethodGet, path + "/" + action
	default:
		return http.MethodPost, path + "/" + action
	}
}

// attempt also says whether a failure is final, or lets another server be tried.
func (s *servers) attempt(ctx context.Context, server, action, name, body string) (string, *Error, bool) {
	verb, _, _ := strings.Cut(action, "?")
	client, canRepeat := s.fresh, slices.Contains(repeatable, verb)
	if canRepeat {
		client = s.keeping
	}
	doubt := func(failure *Error) (string, *Error, bool) {
		if !canRepeat {
			failure.Message += "; the change may have been made, so look before you try again"
		}
		return "", failure, !canRepeat
	}
	var isReached atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { isReached.Store(true) }})
	method, path := route(action, name)
	request, err := http.NewRequestWithContext(ctx, method, server+path, strings.NewReader(body))
	if err != nil {
		return "", ErrInvalid.errorf("%w", err), true
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	if identity := s.identity.Load(); identity != nil {
		// A server with another store refuses before it acts.
		request.Header.Set(storeHeader, *identity)
	}
	reply, err := client.Do(request)
	if err != nil && !isReached.Load() {
		return "", ErrUnavailable.errorf("cannot reach %s: %w", server, errors.Unwrap(err)), false
	}
	var text []byte
	if err == nil {
		defer reply.Body.Close()
		text, err = io.ReadAll(io.LimitReader(reply.Body, replyBytesMax))
	}
	if err != nil {
		return doubt(ErrUnavailable.errorf("no reply from %s: %w", server, err))
	}

	var problem struct{ Code, Detail string }
	status, identity := reply.StatusCode, reply.Header.Get(storeHeader)
	if status >= 300 && json.Unmarshal(text, &problem) != nil {
		problem.Detail = ""
	}
	if identity != "" {
		s.identity.CompareAndSwap(nil, &identity)
	}
	switch {
	case identity == "" && status == http.StatusServiceUnavailable && problem.Detail != "":
		// A server that is waiting for its store has done nothing.
		return "", ErrUnavailable.errorf("%s: %s", server, problem.Detail), false
	case identity == "" && status >= 500:
		return doubt(ErrUnavailable.errorf("%s answered %d, but not as a Seqmark server", server, status))
	case identity == "":
		return "", ErrOther.errorf("%s answered %d, but not as a Seqmark server", server, status), false
	case identity != *s.identity.Load():
		return "", ErrOther.errorf("%s has another store (%s, not %s), whose IDs could repeat these; check the URLs", server, identity, *s.identity.Load()), false
	case status < 300:
		return string(text), nil, true
	case Code(problem.Code) == ErrUnavailable:
		return doubt(ErrUnavailable.errorf("%s: %s", server, problem.Detail))
	default:
		return "", codeNamed(problem.Code).errorf("%s", problem.Detail), true
	}
}
