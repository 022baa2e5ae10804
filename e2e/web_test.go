package e2e

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"image"
	"image/png"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

func TestWebTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("no tools"),
		call("WebSearch", `{"query":"marmots"}`),
		call("WebFetch", `{"urls":["https://good.example/a","https://bad.example/b"]}`),
		call("WebFetch", `{"urls":["https://good.example/a"]}`), say("done"))
	var calls atomic.Int32
	tavily := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		wantEqual(t, r.Header.Get("Authorization"), "Bearer tvly-saved")
		fmt.Fprint(rw, `{"results":[{"url":"https://good.example/a","content":"They whistle.","raw_content":"They hibernate."}],"usage":{"credits":1}}`)
	}))
	defer tavily.Close()
	w.env = append(w.env, "HX_TAVILY_BASE_URL="+tavily.URL)

	w.run("-p", "hi").ok()
	wantEqual(t, slices.Contains(w.request(0).Tools, "WebSearch"), false)

	w.saveKey("tvly-saved", "tavily").ok()
	w.run("-p", "look it up", "--mode", "bypass", "--deny", "WebFetch(domain:bad.example)").ok()
	wantContains(t, w.results(2), "They whistle.", "[1 credit]")
	wantContains(t, w.results(3), "bad.example")
	wantContains(t, w.results(4), "They hibernate.", "[1 credit]")
	wantEqual(t, calls.Load(), 2)
	w.interact("-c").send("/cost", enter).see("Tavily", "2 credits")
}

func TestPrivateCertificateAuthority(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("through"))
	model, _ := url.Parse(w.server.URL)
	gateway := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(model))
	gateway.Config.ErrorLog = log.New(io.Discard, "", 0)
	gateway.EnableHTTP2 = true
	gateway.StartTLS()
	defer gateway.Close()
	w.writeHome(map[string]string{"empty.pem": "", "root.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: gateway.Certificate().Raw}))})

	w.env = append(w.env, "HX_OPENROUTER_BASE_URL="+gateway.URL, "HX_CA_BUNDLE="+filepath.Join(w.home, "empty.pem"))
	said := w.run("-p", "hi").exits(1).stderr
	wantContains(t, said, "is not trusted", "empty.pem holds no certificate")
	wantEqual(t, strings.Count(said, "is not trusted"), 1)

	w.env = append(w.env, "HX_CA_BUNDLE="+filepath.Join(w.home, "root.pem"))
	wantContains(t, w.run("-p", "hi").ok().stdout, "through")
}

func TestProxyVariable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("through"))
	// Only the proxy, which is the model server itself, ever sees this name.
	w.env = append(w.env, "HTTP_PROXY="+w.server.URL, "HX_OPENROUTER_BASE_URL=http://model.invalid")
	wantContains(t, w.run("-p", "hi").ok().stdout, "through")
}

func TestAttachedImageIsFitted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, say("seen"))
	var wide bytes.Buffer
	if err := png.Encode(&wide, image.NewGray(image.Rect(0, 0, 4000, 20))); err != nil {
		t.Fatal(err)
	}
	w.write(map[string]string{"wide.png": wide.String(), "cut.png": wide.String()[:60]})
	w.run("-p", "look", "--image", "wide.png").ok()
	// The start of a PNG that is 2000 by 10 pixels.
	wantContains(t, string(w.request(0).Body), "iVBORw0KGgoAAAANSUhEUgAAB9AAAAAK")
	wantContains(t, w.run("-p", "look", "--image", "cut.png").exits(2).stderr, "cut.png cannot be read as an image")
}
