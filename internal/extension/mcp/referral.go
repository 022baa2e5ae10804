package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"hx/internal/base/httpx"
	"hx/internal/base/text"
)

// referredURL is answered by a referral, and so never reaches the network.
const referredURL = "https://referral.invalid/"

// A referral carries the requests of a sign-in, for a server whose OAuth metadata
// names another issuer than the address that it came from, as Atlassian's does.
// RFC 8414 forbids using such metadata. So only the issuer's name is taken, and
// the sign-in starts again as if the server had given that, which it is free to do.
type referral struct {
	resource oauthex.ProtectedResourceMetadata
	issuer   string
}

// authorize signs in to the server at address, whose refusal had this header.
func authorize(ctx context.Context, settings *sdkauth.AuthorizationCodeHandlerConfig, address string, header http.Header) error {
	r := &referral{resource: oauthex.ProtectedResourceMetadata{Resource: address}}
	settings.Client = &http.Client{Transport: r, CheckRedirect: httpx.Client().CheckRedirect}
	handler, err := sdkauth.NewAuthorizationCodeHandler(settings)
	if err != nil {
		return err
	}
	attempt := func() error {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, nil)
		if err != nil {
			return err
		}
		return handler.Authorize(ctx, req, &http.Response{StatusCode: http.StatusUnauthorized, Header: header, Body: http.NoBody})
	}
	if err := attempt(); err == nil || !strings.Contains(err.Error(), "does not match issuer URL") {
		return err
	}
	r.resource.AuthorizationServers = []string{r.issuer}
	header = http.Header{"Www-Authenticate": append([]string{`Bearer resource_metadata="` + referredURL + `"`}, header.Values("WWW-Authenticate")...)}
	return attempt()
}

func (r *referral) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.String() == referredURL {
		return &http.Response{
			StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}},
			Body: io.NopCloser(bytes.NewReader(text.JSON(r.resource))),
		}, nil
	}
	resp, err := httpx.Client().Transport.RoundTrip(req)
	if err != nil || req.Method != http.MethodGet || resp.StatusCode != http.StatusOK {
		return resp, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, text.MaxFile))
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))

	var metadata struct {
		Resource, Issuer string
		Scopes           []string `json:"scopes_supported"`
	}
	_ = json.Unmarshal(body, &metadata) // the SDK reports any fault in it
	r.issuer = cmp.Or(metadata.Issuer, r.issuer)
	if metadata.Resource != "" {
		r.resource.ScopesSupported = metadata.Scopes
	}
	return resp, nil
}
