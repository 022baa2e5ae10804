// Package egress is the sandbox's only way out: an HTTP proxy that lets commands
// reach the allowed hosts, and asks the user about the others.
package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"hx/internal/config"
	"hx/internal/event"
)

// GoModulesPath is where the proxy offers the user's downloaded Go modules.
const GoModulesPath = "/go-modules"

const dialTimeout = 30 * time.Second

// Options is what a proxy needs besides the settings.
type Options struct {
	Ask  func(context.Context, event.Approval) event.Answer
	Warn func(string)
	// GoModules is the download directory of the user's module cache, or empty.
	// Offering it spares a private cache the network for what the user has.
	GoModules string
}

// A Proxy is safe for concurrent use.
type Proxy struct {
	*gate
	goModules string
	// upstream names the proxy through which hx itself must go, if any.
	upstream  func(*http.Request) (*url.URL, error)
	transport *http.Transport
	server    *http.Server

	ctx    context.Context
	cancel context.CancelFunc
	// starting orders each addition to wg before Close's wait.
	starting sync.Mutex
	wg       sync.WaitGroup
}

// New returns a proxy that is yet to be given a listener.
func New(cfg *config.Config, opts Options) *Proxy {
	p := &Proxy{gate: newGate(cfg, opts), goModules: opts.GoModules, upstream: http.ProxyFromEnvironment}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.transport = &http.Transport{
		Proxy:              func(r *http.Request) (*url.URL, error) { return p.upstream(r) },
		DialContext:        p.dial,
		DisableCompression: true,
		IdleConnTimeout:    time.Minute,
	}
	p.server = &http.Server{
		Handler:     http.HandlerFunc(p.handle),
		BaseContext: func(net.Listener) context.Context { return p.ctx },
		ErrorLog:    log.New(io.Discard, "", 0),
	}
	return p
}

// Serve answers on l until l or the proxy is closed.
func (p *Proxy) Serve(l net.Listener) {
	p.spawn(func() { _ = p.server.Serve(l) }) // it always ends with an error
}

// Close ends every connection.
func (p *Proxy) Close() {
	p.starting.Lock()
	p.cancel()
	p.starting.Unlock()
	p.server.Close()
	p.transport.CloseIdleConnections()
	p.wg.Wait()
}

// spawn runs f in the background. After Close, f finds the context ended and
// only has to clean up.
func (p *Proxy) spawn(f func()) {
	p.starting.Lock()
	if p.ctx.Err() == nil {
		defer p.starting.Unlock()
		p.wg.Go(f)
		return
	}
	p.starting.Unlock()
	f()
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	if r.URL.Host == "" {
		p.serveModule(w, r)
		return
	}
	to, err := parseTarget(r.URL)
	if err == nil {
		err = p.admit(r.Context(), to)
	}
	if err != nil {
		http.Error(w, "hx sandbox: "+err.Error(), http.StatusForbidden)
		return
	}
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, "hx sandbox: "+err.Error(), http.StatusBadGateway)
	}
	r = r.WithContext(context.WithValue(r.Context(), targetKey{}, to))
	r.URL.Host = to.String()
	if r.Method != http.MethodConnect {
		(&httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport: p.transport, FlushInterval: -1, ErrorHandler: fail, ErrorLog: p.server.ErrorLog,
		}).ServeHTTP(w, r)
		return
	}
	far, err := p.tunnel(r.Context(), to)
	if err != nil {
		fail(w, r, err)
		return
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		far.Close()
		return
	}
	// A failure here shows in the copying.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = far.Write(early)
	_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
	p.spawn(func() { splice(p.ctx, near, far) })
}

// serveModule serves only what never changes. A list of versions must come from
// the real registry.
func (p *Proxy) serveModule(w http.ResponseWriter, r *http.Request) {
	name, ok := strings.CutPrefix(r.URL.Path, GoModulesPath+"/")
	if ok && p.goModules != "" && slices.Contains([]string{".mod", ".zip", ".info"}, path.Ext(name)) {
		if f, err := os.OpenInRoot(p.goModules, name); err == nil {
			defer f.Close()
			http.ServeContent(w, r, name, time.Time{}, f)
			return
		}
	}
	http.NotFound(w, r)
}

type targetKey struct{}

// dial connects to a request's target, or to the upstream proxy.
func (p *Proxy) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	if to, _ := ctx.Value(targetKey{}).(target); address == to.String() && to.named() {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error { return checkResolved(resolved) }
	}
	return dialer.DialContext(ctx, network, address)
}

// checkResolved keeps the owner of an allowed name from pointing it at this
// machine or at a cloud's metadata service.
func checkResolved(address string) error {
	to, err := netip.ParseAddrPort(address)
	if ip := to.Addr().Unmap(); err == nil && !ip.IsGlobalUnicast() {
		return fmt.Errorf("the name leads to the local address %s; use permissions.allow_ports", ip)
	}
	return err
}

// tunnel opens a stream to the target.
func (p *Proxy) tunnel(ctx context.Context, to target) (net.Conn, error) {
	via, err := p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: to.String()}})
	if err != nil {
		return nil, err
	} else if via == nil {
		return p.dial(ctx, "tcp", to.String())
	}
	hop, err := parseTarget(via)
	if err != nil || via.Scheme != "http" && via.Scheme != "https" {
		return nil, errors.New("HTTPS_PROXY must name an http or https proxy")
	}
	conn, err := p.dial(ctx, "tcp", hop.String())
	if err != nil {
		return nil, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: hop.host})
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: to.String()}, Host: to.String(), Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	_ = req.Write(conn) // a failure shows in the reading
	// Reading by the byte leaves the target's own first words in the stream.
	resp, err := http.ReadResponse(bufio.NewReader(oneByte{conn}), req) //nolint:bodyclose // the body is the tunnel
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", hop, resp.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

type oneByte struct{ io.Reader }

func (r oneByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:1]) }
