package wire

import (
	"bytes"
	"testing"

	"hx/internal/base/text"
	"hx/internal/llm"
)

func TestABodyOutlastsARewind(t *testing.T) {
	h := History{Encode: func(m *llm.Message, _ uint32) []byte { return text.JSON(m.Text()) }}
	body := func(messages ...*llm.Message) Body {
		h.Update(nil, messages)
		return h.Body(struct{ List []int }{[]int{}}, nil)
	}
	a, b, c := llm.UserText("a"), llm.UserText("b"), llm.UserText("c")
	for want, got := range map[string]Body{`"a","b"`: body(a, b), `"a","c"`: body(a, c), `"b"`: body(b), ``: body()} {
		if got := string(bytes.Join(got, nil)); got != `{"List":[`+want+`]}` {
			t.Errorf("got %s, want the list %s", got, want)
		}
	}
}
