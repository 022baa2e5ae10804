// Package httpx is the HTTP client through which hx reaches every service.
package httpx

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"hx/internal/base/text"
	"hx/internal/base/version"
)

const bundleVariable = "HX_CA_BUNDLE"

var shared = sync.OnceValue(newClient)

// Client returns the process's client. It names itself as hx, obeys the usual
// proxy variables, and trusts the system's roots plus HX_CA_BUNDLE. It has no
// overall deadline, since a reply may stream for as long as it likes.
func Client() *http.Client { return shared() }

func newClient() *http.Client {
	return &http.Client{Transport: roundTripper{sync.OnceValue(newTransport)}, CheckRedirect: checkRedirect}
}

type roundTripper struct{ transport func() *http.Transport }

func (rt roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", version.UserAgent)
	return rt.transport().RoundTrip(req)
}

func (rt roundTripper) CloseIdleConnections() { rt.transport().CloseIdleConnections() }

func newTransport() *http.Transport {
	// A bad bundle must not cut hx off from the hosts that do not need it.
	// Explain names it if a certificate is then refused.
	roots, _ := loadRoots()
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 10, // the conversation, its subagents and a title
		// Without pings, retries would go down the same dead connection after a
		// laptop has slept or changed networks.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	}
}

// loadRoots returns nil without a bundle, which leaves the system's roots to be
// read at the first handshake.
func loadRoots() (*x509.CertPool, error) {
	path := os.Getenv(bundleVariable)
	if path == "" {
		return nil, nil
	}
	bundle, err := text.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", bundleVariable, err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(bundle)) {
		return nil, fmt.Errorf("%s: %s holds no certificate in PEM form", bundleVariable, path)
	}
	return roots, nil
}

// CheckBundle reports why the file that HX_CA_BUNDLE names cannot be used.
func CheckBundle() error {
	_, err := loadRoots()
	return err
}

var errRedirect = errors.New("redirect refused")

// checkRedirect keeps credentials at the origin that they were meant for. They
// may be in any header or in the body, and net/http guards only a few headers.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	switch {
	case len(via) >= 10:
		return fmt.Errorf("%w: there are too many in a row", errRedirect)
	case req.URL.Scheme == first.URL.Scheme && req.URL.Host == first.URL.Host:
		return nil
	case first.Method != http.MethodGet, first.URL.Scheme == "https" && req.URL.Scheme != "https":
		return fmt.Errorf("%w: it leads to %s://%s; if you trust that address, configure it directly",
			errRedirect, req.URL.Scheme, req.URL.Host)
	}
	req.Header = http.Header{"Accept": req.Header["Accept"]}
	return nil
}
