package web

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"hx/internal/base/text"
	"hx/internal/tool"
)

const maxURLs = 5

type fetchArgs struct {
	URLs []string `json:"urls"`
}

func (t *tavily) prepareFetch(env *tool.Env, args fetchArgs) (*tool.Call, error) {
	if len(args.URLs) == 0 || len(args.URLs) > maxURLs {
		return nil, fmt.Errorf("urls must hold 1 to %d addresses, not %d", maxURLs, len(args.URLs))
	}
	var urls, hosts []string
	for _, raw := range args.URLs {
		address, host, err := parseURL(raw)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(urls, address) {
			urls, hosts = append(urls, address), append(hosts, host)
		}
	}
	return &tool.Call{
		Title:    strings.Join(urls, " "),
		Effects:  tool.Effects{Remote: tool.RemoteRead, Hosts: hosts},
		Parallel: true,
		Run:      func(ctx context.Context) (tool.Result, error) { return t.fetch(ctx, urls, env.Cap) },
	}, nil
}

// parseURL returns the address to send and the host for rules to judge. It
// refuses what another parser might take for a different host.
func parseURL(raw string) (address, host string, err error) {
	if address = strings.TrimSpace(raw); !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return "", "", fmt.Errorf("%q is not an http or https address", text.Brief(raw, 200))
	}
	host = strings.TrimRight(strings.ToLower(u.Hostname()), ".")
	switch {
	case u.User != nil:
		return "", "", fmt.Errorf("the address at %s holds a login, which must not go to Tavily", host)
	case strings.ContainsFunc(host, func(r rune) bool { return r > '~' }):
		return "", "", fmt.Errorf("write the host %q in ASCII (punycode)", host)
	case !public(host):
		return "", "", fmt.Errorf("%s is not on the public web: use curl in Bash", host)
	}
	return u.String(), host, nil
}

func public(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsGlobalUnicast() && !ip.IsPrivate()
	}
	dot := strings.LastIndexByte(host, '.')
	return dot > 0 && !slices.Contains([]string{"localhost", "local", "internal"}, host[dot+1:])
}

func (t *tavily) fetch(ctx context.Context, urls []string, limit tool.Cap) (tool.Result, error) {
	request := struct {
		fetchArgs
		IncludeUsage bool `json:"include_usage"`
	}{fetchArgs{urls}, true}
	type page struct {
		URL, Error string
		Content    string `json:"raw_content"`
	}
	var reply struct {
		Results []page
		Failed  []page `json:"failed_results"`
		Usage   usage
	}
	if err := t.post(ctx, "/extract", request, &reply); err != nil {
		return tool.Result{}, err
	}
	// Pages come in any order, and under a new address after a redirect.
	slices.SortStableFunc(reply.Results, func(a, b page) int { return slices.Index(urls, a.URL) - slices.Index(urls, b.URL) })

	var failures strings.Builder
	for _, p := range reply.Failed {
		fmt.Fprintf(&failures, "Could not fetch %s: %s\n", p.URL, text.Brief(cmp.Or(p.Error, "no reason given"), 200))
	}
	if missing := len(urls) - len(reply.Results) - len(reply.Failed); missing > 0 {
		fmt.Fprintf(&failures, "Nothing came back for %s.\n", text.Count(missing, "address"))
	}
	// Each page gets its share, or the cap would drop the middle ones whole.
	const frameChars, frameLines = 100, 4 // around a page, and for the credits
	var out strings.Builder
	for _, p := range reply.Results {
		share := limit
		share.Chars = (limit.Chars-failures.Len())/len(reply.Results) - len(p.URL) - frameChars
		share.Lines = (limit.Lines-maxURLs)/len(reply.Results) - frameLines
		fmt.Fprintf(&out, "<page url=%q>\n%s\n</page>\n", p.URL, share.Apply(strings.TrimSpace(p.Content)))
	}
	result := charged(out.String()+failures.String(), text.Count(len(reply.Results), "page"), reply.Usage, min(len(reply.Results), 1))
	result.IsError = len(reply.Results) == 0
	return result, nil
}
