//go:build live

package provider

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"strings"
	"testing"
	"time"

	"hx/internal/auth"
	"hx/internal/config"
	"hx/internal/llm"
)

// TestLive calls the real service of each model in HX_LIVE_MODELS, with the
// user's own settings and credentials. It spends money.
func TestLive(t *testing.T) {
	ids := strings.Fields(os.Getenv("HX_LIVE_MODELS"))
	if len(ids) == 0 {
		t.Skip("HX_LIVE_MODELS names no model")
	}
	paths, err := config.Locate(t.TempDir())
	must(t, err)
	cfg, err := config.Load(paths, config.Flags{})
	must(t, err)
	router := NewRouter(cfg, auth.Open(paths.Home))
	router.RefreshIfStale(t.Context())
	for _, id := range ids {
		for name, check := range map[string]func(*trial, llm.Model){
			"wire format": liveText, "tools and reasoning": liveTools, "an image": liveImage, "cache": liveCache,
		} {
			t.Run(id+"/"+name, func(t *testing.T) {
				model, warning := router.Model(t.Context(), id)
				must(t, warning)
				tr := &trial{TB: t, router: router, request: firstRequest()}
				tr.request.Session = fmt.Sprint("live-", time.Now().UnixNano())
				tr.open(id)
				check(tr, model)
			})
		}
	}
}

// flawless is a step in which the service refuses nothing, not even what hx can work around.
func (tr *trial) flawless() *llm.Reply {
	reply := tr.step()
	for _, retry := range deltasOf[llm.Retry](tr.deltas) {
		if retry.Wait == 0 {
			tr.Errorf("refused: %s", retry.Cause)
		}
	}
	return reply
}

func liveText(tr *trial, _ llm.Model) {
	tr.request.Messages = []*llm.Message{llm.UserText("Without using a tool, answer with the one word: pong")}
	reply := tr.flawless()
	holds(tr, strings.ToLower(reply.Message.Text()), "pong")
	equal(tr, shown[llm.TextDelta](tr.deltas), reply.Message.Text())
	if u := reply.Usage; u.Estimated || u.Prompt() == 0 || u.Output == 0 {
		tr.Errorf("usage is %+v", u)
	}
}

func liveTools(tr *trial, model llm.Model) {
	tr.request.Effort = "high"
	tr.request.Messages = []*llm.Message{llm.UserText(
		"Work out the 12th prime number P and the 15th Fibonacci number F. Then run `echo P` and `echo F`, with their values, as two Bash calls.")}
	reply := tr.flawless()
	if len(calls(reply)) == 0 {
		tr.Fatalf("no call in %+v", reply.Message)
	}
	holds(tr, string(calls(reply)[0].Args), `"command"`, "echo")
	// Any effort may be asked of the user's own server, whether its model reasons or not.
	if model.Efforts != nil && tr.router.routeOf(model.ID).server == nil && len(llm.PartsOf[llm.Reasoning](reply.Message)) == 0 {
		tr.Error("no reasoning came, so none can be replayed")
	}
	tr.add(llm.UserText("<notice>\nGit branch: main\n</notice>"))
	tr.flawless()
}

// liveImage sends a picture as the result of a failed call, the form that most routes restrict.
func liveImage(tr *trial, model llm.Model) {
	if !model.Images {
		tr.Skip("the model takes no images")
	}
	var data bytes.Buffer
	must(tr, png.Encode(&data, image.NewPaletted(image.Rect(0, 0, 64, 64), color.Palette{color.RGBA{R: 255, A: 255}})))
	tr.request.Messages = []*llm.Message{llm.UserText("Call Bash once with `screenshot`, then name the colour of the picture, in English.")}
	reply, err := tr.stream()
	must(tr, err)
	results := &llm.Message{Role: llm.User}
	for _, call := range calls(reply) {
		results.Parts = append(results.Parts, llm.ToolResult{
			CallID: call.ID, Text: "The window closed, but here is the picture.", IsError: true,
			Images: []llm.Image{{MediaType: "image/png", Data: data.Bytes(), Width: 64, Height: 64}},
		})
	}
	tr.add(reply.Message, results)
	holds(tr, strings.ToLower(tr.flawless().Message.Text()), "red")
}

func liveCache(tr *trial, _ llm.Model) {
	// Well past every vendor's minimum, and new to its cache.
	for i := range 700 {
		tr.request.System += fmt.Sprintf("\nNote %d of %s: be brief.", i, tr.request.Session[len(tr.request.Session)-6:])
	}
	tr.flawless()
	// An automatic cache does not promise to hit at once.
	for range 3 {
		if tr.flawless().Usage.CacheRead > 0 {
			return
		}
	}
	if !strings.HasPrefix(tr.request.Messages[1].Model, ollama+"/") { // which does not count its hits
		tr.Error("three requests read nothing from the cache")
	}
}
