package httpx

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"

	"hx/internal/base/text"
)

type explained struct {
	message string
	cause   error
}

func (e *explained) Error() string { return e.message }
func (e *explained) Unwrap() error { return e.cause }

// Explain rewords an error from [Client] as one line with the host, the cause
// and the fix. The rest of the URL is left out, as it may hold a credential.
// The result wraps err; any other error is returned as it is.
func Explain(err error) error {
	if _, done := errors.AsType[*explained](err); done || errors.Is(err, context.Canceled) {
		return err
	}
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	host := "the server"
	if u, err := url.Parse(failed.URL); err == nil && u.Host != "" {
		host = u.Host
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		host += " through the proxy in HTTPS_PROXY or HTTP_PROXY"
	}
	return &explained{text.Inert(fmt.Sprintf("cannot reach %s: %s", host, cause(failed))), err}
}

func cause(failed *url.Error) string {
	err := failed.Err
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateCause(refused)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Sprintf("the name %s does not resolve; check the address and your network", dns.Name)
	}
	switch {
	case notTLS(err):
		return "it does not speak TLS; try http:// in its address"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused; check that it is running at that address"
	case failed.Timeout():
		return "timed out; check your network"
	case proxyWantsLogin(err):
		return "the proxy wants a login; set HTTPS_PROXY to http://USER:PASSWORD@HOST:PORT"
	}
	return err.Error()
}

func certificateCause(refused *tls.CertificateVerificationError) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](refused); ok && invalid.Reason == x509.Expired {
		return "its TLS certificate has expired or is not yet valid; check this machine's clock"
	}
	if mismatch, ok := errors.AsType[x509.HostnameError](refused); ok {
		return fmt.Sprintf("its TLS certificate is not for %s; check the address, or sign in to your network", mismatch.Host)
	}
	issuer := "an unknown authority"
	if chain := refused.UnverifiedCertificates; len(chain) > 0 {
		issuer = fmt.Sprintf("%q", chain[len(chain)-1].Issuer.String())
	}
	fix := "set " + bundleVariable + " to a PEM file with that authority's certificate"
	if err := CheckBundle(); err != nil {
		fix = err.Error()
	}
	return fmt.Sprintf("its TLS certificate, issued by %s, is not trusted; %s", issuer, fix)
}

func notTLS(err error) bool {
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	return garbled || errors.Is(err, http.ErrSchemeMismatch)
}

// net/http reports a refused CONNECT only by its status text.
func proxyWantsLogin(err error) bool {
	return err.Error() == http.StatusText(http.StatusProxyAuthRequired)
}

// Permanent reports whether an error from [Client] will recur until the user
// changes something, so that a retry is only a delay.
func Permanent(err error) bool {
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return false
	}
	_, refused := errors.AsType[*tls.CertificateVerificationError](err)
	return refused || notTLS(err) || proxyWantsLogin(failed.Err) || errors.Is(err, errRedirect)
}
